#include <algorithm>
#include <array>
#include <cmath>

#include <tapegp/io/cells.hpp>
#include <tapegp/io/total_rows.hpp>

namespace tapegp {
namespace {

constexpr double rounding = 1e-3;        // of a sum as it is shown
constexpr std::size_t closing_rows = 3;  // such as a sum, a mean and a count

std::string label_of(std::string_view cell) {
  constexpr std::size_t longest = 64;
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return cell.size() <= longest ? lower_case(as_seen(cell)) : "";
}

/// These can stand anywhere in a table.
bool says_total(std::string_view label) {
  constexpr std::array<std::string_view, 3> labels{"total", "totals", "subtotal"};
  return std::ranges::count(labels, label) > 0 || label.ends_with(" total");
}

/// These are also grades and names, so they count only near the end, and only if no other row has them.
bool closes_the_table(const Records& block, const Records::Row& row, std::size_t column) {
  constexpr std::array<std::string_view, 3> labels{"sum", "mean", "average"};
  const auto label = [&](const Records::Row& any) { return label_of(block.cell(any, column)); };
  return (says_total(label(row)) || std::ranges::count(labels, label(row)) > 0) &&
         std::ranges::count(block.rows, label(row), label) == 1;
}

}  // namespace

void refuse_total_row(const TableSource& file) {
  const Records& block = file.block();
  for (const Records::Row& row : std::span(block.rows).last(std::min(closing_rows, block.rows.size()))) {
    for (std::size_t j = 0; j < std::min(row.cells, file.layout().names.size()); ++j) {
      if (closes_the_table(block, row, j)) file.fail(row, j, sums_up_the_rest);
    }
  }
}

std::vector<std::size_t> rows_labelled_as_totals(const TableSource& file, const Columns& columns,
                                                 std::span<const std::size_t> positions) {
  const Records& block = file.block();
  std::vector<std::size_t> places;
  std::size_t rows_after = 0;
  for (std::size_t place = block.rows.size(); place-- > 0;) {
    const Records::Row& row = block.rows[place];
    if (row.cells == 0) continue;
    std::size_t first = 0;
    while (block.cell(row, first).empty()) ++first;
    const std::string_view cell = block.cell(row, first);
    const bool near_the_end = rows_after++ < closing_rows;
    if (is_number(cell)) continue;
    const std::string label = label_of(cell);
    if (!says_total(label) && !(near_the_end && closes_the_table(block, row, first))) continue;
    const auto input = std::ranges::find(positions, first);
    const bool is_category =
        input != positions.end() && columns.inputs[input - positions.begin()].kind == ColumnKind::category;
    if (is_category && label == "total" && rows_after > 1) continue;  // a name, among other rows
    if (input == positions.end() ||
        std::ranges::count(columns.inputs[input - positions.begin()].categories, label, label_of) == 0)
      places.push_back(place);
  }
  std::ranges::reverse(places);
  return places;
}

bool sums_up(std::span<const RunningTotal> earlier, std::span<const double> values, const Columns& columns) {
  if (columns.target.kind == ColumnKind::category) return false;
  for (std::size_t j = 0; j < columns.inputs.size(); ++j) {
    const bool is_other = columns.inputs[j].kind == ColumnKind::number
                              ? std::abs(values[j] - earlier[j].sum()) > rounding * std::abs(values[j])
                              : values[j] >= 0;  // a known category, or a date
    if (is_other) return false;
  }
  return earlier.back().is_matched_by(values.back());
}

void RunningTotal::add(double value) {
  if (std::isnan(value)) return;
  ++count_;
  sum_ += value;
  largest_ = std::max(largest_, std::abs(value));
}

bool RunningTotal::is_matched_by(double value) const {
  constexpr Index fewest_rows = 4;
  return count_ >= fewest_rows && std::abs(value) > 2 * largest_ &&
         std::abs(value - sum_) <= rounding * std::abs(value);
}

}  // namespace tapegp
