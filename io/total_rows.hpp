// The rows in which a spreadsheet sums up the others.
#pragma once

#include <tapegp/io/table_source.hpp>

namespace tapegp {

constexpr const char* sums_up_the_rest = "seems to sum up the other rows; remove that line";

/// Throws if one of the last rows of the file's block has a label such as Total, which no other row has.
void refuse_total_row(const TableSource& file);
/// The places in the block of queries that start with such a label, unless it is a category that training
/// knew. `positions` are those of the inputs in this file.
std::vector<std::size_t> rows_labelled_as_totals(const TableSource& file, const Columns& columns,
                                                 std::span<const std::size_t> positions);

/// For a total with no label.
class RunningTotal {
 public:
  /// NaN is passed over.
  void add(double value);
  [[nodiscard]] bool is_matched_by(double value) const;
  [[nodiscard]] double sum() const { return sum_; }

 private:
  Index count_ = 0;
  double sum_ = 0;
  double largest_ = 0;
};

/// Whether a row's target, which is its last value, sums up the earlier ones, and each input is blank or does
/// so too.
bool sums_up(std::span<const RunningTotal> earlier, std::span<const double> values, const Columns& columns);

}  // namespace tapegp
