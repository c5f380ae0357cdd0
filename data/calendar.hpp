// The evenly spaced times that the dates of a series lie on.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

constexpr double days_in_a_year = 365.2425;

/// How far apart the rows are: whole months, or else a fixed length.
struct Spacing {
  /// Of rising times, at least two. Dates are in days since 1970.
  static Spacing of(std::span<const double> times, bool are_dates);

  /// Whether most of those times are one step after the last.
  [[nodiscard]] bool is_kept_by(std::span<const double> times) const;
  /// Such as "monthly".
  [[nodiscard]] std::string name() const;

  bool are_dates = false;
  int months = 0;
  double length = 1;  ///< in the times' own unit
};

struct Calendar {
  /// Through rising times, and `further` rows beyond them. Times of the week that never occur, such as
  /// weekends, get no rows. Throws InputError if the times are not evenly spaced.
  Calendar(std::span<const double> given, const Spacing& spacing, Index further);

  std::vector<Index> rows;      ///< of the given times
  std::vector<double> times;    ///< of every row
  std::vector<double> seasons;  ///< those of a day, a week and a year that hold two rows or more, in rows
};

/// NaN if there is no such date.
double days_since_1970(double year, double month, double day);
/// In those days, by ISO's numbering. NaN if the year has no such week.
double monday_of_week(double year, double week);
/// As 2024-01-31, or 2024-01-31 09:30:00.
std::string date_text(double days, bool with_time);

}  // namespace tapegp
