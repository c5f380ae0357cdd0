// Results as CSV, and as sentences.
#pragma once

#include <functional>

#include <tapegp/conformal/metrics.hpp>
#include <tapegp/conformal/promise.hpp>
#include <tapegp/io/table.hpp>

namespace tapegp {

using Write = std::function<void(std::string_view)>;

/// Columns of equal length, which must outlive it. NaN is written as an empty cell.
class ResultTable {
 public:
  /// The columns hold nothing for rows that are not data, but for those that are kept.
  explicit ResultTable(std::span<const NonData> non_data = {}) : non_data_(non_data) {}

  /// The column `flag`, which also says why a row is not data.
  void add_flags(std::span<const std::string> flags);
  void add(std::string name, std::span<const double> numbers, Index stride = 1);
  void add(std::string name, std::span<const std::string> text, Index stride = 1);
  void add(std::string name, std::span<const Index> counts);
  /// Its quantiles and exceedances, named as they were asked for.
  void add_distribution(const Intervals& intervals, const PredictOptions& asked);
  /// Columns that are copied from the input, row after row.
  void add_kept(std::span<const std::string> names, std::span<const std::string> cells);

  [[nodiscard]] std::string header() const;
  /// In pieces. The count includes the rows that are not data.
  void write_rows(Index rows, const Write& write) const;

 private:
  struct Field {
    std::string name;
    std::span<const double> numbers;
    std::span<const std::string> text;
    Index stride;
    std::span<const Index> counts;
    enum class Role : std::uint8_t { result, flag, kept } role = Role::result;
  };

  static void write_cell(const Field& field, Index row, std::string& text);

  std::vector<Field> fields_;
  std::span<const NonData> non_data_;
};

/// Lines on how the intervals fared on the rows whose target is not NaN; none if there are no such rows.
/// `calibration_rows` may be 0, where chance has no known range.
std::vector<std::string> describe_coverage(std::span<const double> y, const Intervals& intervals,
                                           const Groups& groups, double alpha, Index calibration_rows);

/// How far the coverage can stray by chance, or why it is unbounded.
std::string describe_precision(const Promise& promise, double alpha);
/// Lines on any subject that was found, and on which rows the promise is for.
std::vector<std::string> describe_scope(const Promise& promise);

}  // namespace tapegp
