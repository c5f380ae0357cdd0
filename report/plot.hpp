// One chart, as SVG. A mark's style is a CSS class of the page.
#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

namespace tapegp {

/// For HTML and SVG alike.
std::string escaped(std::string_view text);

struct Axis {
  std::string label;
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();
  std::vector<std::string> names;  ///< if any: shown at 0, 1, 2 and so on, in place of numbers
  bool is_of_dates = false;        ///< in days since 1970

  /// Widens it to hold those values that are finite.
  Axis& hold(std::span<const double> values);
};

class Plot {
 public:
  using Values = std::span<const double>;

  Plot(Axis x, Axis y, int width);

  void line(Values x, Values y, std::string_view style);
  void band(Values x, Values lower, Values upper, std::string_view style);
  void points(Values x, Values y, std::string_view style, double radius);
  void bar(double from, double to, double value, std::string_view style);
  /// Adds an entry to the legend.
  void key(std::string_view style, std::string_view text, bool round = false);

  [[nodiscard]] std::string svg() const;
  [[nodiscard]] int width() const { return width_; }

 private:
  [[nodiscard]] double across(double x) const;
  [[nodiscard]] double down(double y) const;
  [[nodiscard]] std::string path(Values x, Values y, bool backwards = false) const;

  Axis x_, y_;
  int width_;
  std::string marks_, keys_;
  double keys_end_;  // NOLINT(*-default-member-init): the margin is not known here
};

}  // namespace tapegp
