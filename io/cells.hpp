// What one cell of a table means.
#pragma once

#include <fast_float/fast_float.h>

#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tapegp/data/text.hpp>

namespace tapegp {

/// A finite number, written with that decimal mark, or else NaN. For the inner loop, which an optional slows.
inline double number_or_nan(std::string_view cell, char decimal) {
  if (cell.size() > 1 && cell[0] == '+' && cell[1] != '-') cell.remove_prefix(1);
  double number = 0;
  const auto [end, error] =
      fast_float::from_chars_advanced(cell.data(), cell.data() + cell.size(), number,
                                      fast_float::parse_options(fast_float::chars_format::general, decimal));
  const bool whole = error == std::errc{} && end == cell.data() + cell.size() && cell.back() != ',';
  return whole && std::isfinite(number) ? number : std::numeric_limits<double>::quiet_NaN();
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
/// format, a time of day alone.
std::optional<double> time_in(std::string_view cell, const std::string& format);
/// The usual formats, starting with ISO 8601's.
const std::vector<std::string>& date_formats();

}  // namespace tapegp
