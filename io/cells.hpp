// What one cell of a table means.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tapegp/data/text.hpp>

namespace tapegp {

/// A finite number, or else NaN. For the inner loop, which an optional slows.
inline double number_or_nan(std::string_view cell) {
  if (cell.size() > 1 && cell[0] == '+' && cell[1] != '-') cell.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
  // A number too small for a double is 0.
  const bool is_tiny = error == std::errc::result_out_of_range && cell.find('-', 1) != std::string_view::npos;
  const bool whole = (error == std::errc{} || is_tiny) && end == cell.data() + cell.size();
  return whole && std::isfinite(number) ? number : std::numeric_limits<double>::quiet_NaN();
}
/// Written with that decimal mark.
inline double number_or_nan(std::string_view cell, char decimal) {
  if (decimal == '.') return number_or_nan(cell);
  if (cell.ends_with(decimal) || cell.contains('.')) return std::numeric_limits<double>::quiet_NaN();
  std::string with_point(cell);
  std::ranges::replace(with_point, decimal, '.');
  return number_or_nan(with_point);
}
inline std::optional<double> number_in(std::string_view cell, char decimal = '.') {
  const double number = number_or_nan(cell, decimal);
  return std::isnan(number) ? std::nullopt : std::optional(number);
}

/// With either mark.
inline bool is_number(std::string_view cell) { return number_in(cell, '.') || number_in(cell, ','); }
/// Whether the mark in a number could as well separate thousands, as in 1,234.
bool might_group_thousands(std::string_view number);

/// Empty, NA, ? and the like.
bool always_means_missing(std::string_view cell);

/// Days since 1970 began, from a date in strptime's format, which a time of day may follow. With an empty
/// format, a time of day alone. A time with a zone is taken to UTC, unless it is to stay `local`.
std::optional<double> time_in(std::string_view cell, const std::string& format, bool local = false);
/// The same, from seconds.
double days_of(double seconds);
/// ISO 8601's date, with any time of day in whole seconds.
std::string iso_time(double seconds);
/// The usual formats, starting with ISO 8601's.
const std::vector<std::string>& date_formats();

}  // namespace tapegp
