// The parts of a self-contained HTML page.
#pragma once

#include <tapegp/report/plot.hpp>

namespace tapegp {

// The widths of figures, in pixels.
constexpr int wide = 1040;
constexpr int half = 508;
constexpr int small = 330;

/// All but `body`, which is HTML, is escaped.
std::string page(std::string_view title, std::string_view introduction, std::span<const std::string> notes,
                 std::string_view body);
std::string figure(const Plot& plot, std::string_view title, std::string_view caption);
std::string list_of(std::span<const std::string> notes);
/// The first row holds the headings.
std::string table_of(const std::vector<std::vector<std::string>>& rows);

}  // namespace tapegp
