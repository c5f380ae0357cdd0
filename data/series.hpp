// Evenly spaced values, and the seasons that they show.
#pragma once

#include <tapegp/engine/matrix.hpp>

namespace tapegp {

/// All but `y` is optional.
struct Series {
  std::vector<double> y;        ///< in time order, with NaN where a value is not known
  std::vector<double> inputs;   ///< a row for each of `y`, row after row
  std::vector<double> seasons;  ///< their lengths in rows, such as 7 and 365.25. With none, they are found
  /// Of each row, rising, which tells what several series knew of each other. With none, their last values
  /// are of one time.
  std::vector<double> times;

  [[nodiscard]] Index rows() const { return std::ssize(y); }
  /// The row of the first value.
  [[nodiscard]] Index start() const;
  /// One past the row of the last value.
  [[nodiscard]] Index end() const;
  [[nodiscard]] Index values() const;
  [[nodiscard]] Index columns() const { return y.empty() ? 0 : std::ssize(inputs) / rows(); }
  /// NaN beyond the last row.
  [[nodiscard]] double target(Index row) const;
  [[nodiscard]] double input(Index row, Index column) const;
};

/// Each gap takes the last value before it. Those at the start stay.
std::vector<double> carried_forward(std::span<const double> y);

/// The shortest lag at which the values repeat, and any multiple of it at which they repeat better.
std::vector<double> find_seasons(std::span<const double> y);

/// The rows of values that are too far from all before them to be believed. A second such value on the same
/// side is believed. No later value is looked at.
std::vector<Index> gross_outliers(std::span<const double> y);

}  // namespace tapegp
