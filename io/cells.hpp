// Internal: what one cell of a table means.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tapegp {

/// Without spaces at either end, no-break ones included.
std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);

/// A finite number, written with that decimal mark.
std::optional<double> number_in(std::string_view cell, char decimal = '.');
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
