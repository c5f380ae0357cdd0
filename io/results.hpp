// Results as CSV, and as sentences.
#pragma once

#include <functional>

#include <tapegp/conformal/metrics.hpp>

namespace tapegp {

using Write = std::function<void(std::string_view)>;

/// Columns of equal length, which must outlive it. NaN is written as an empty cell.
class ResultTable {
 public:
  void add(std::string name, std::span<const double> numbers, Index stride = 1);
  void add(std::string name, std::span<const std::string> text, Index stride = 1);
  void add(std::string name, std::span<const Index> counts);
  /// Its quantiles and exceedances, named as they were asked for.
  void add_distribution(const Intervals& intervals, const PredictOptions& asked);
  /// Columns that are copied from the input, row after row.
  void add_kept(std::span<const std::string> names, std::span<const std::string> cells);

  [[nodiscard]] std::string header() const;
  /// In pieces.
  void write_rows(Index rows, const Write& write) const;

 private:
  struct Field {
    std::string name;
    std::span<const double> numbers;
    std::span<const std::string> text;
    Index stride;
    std::span<const Index> counts;
  };
  std::vector<Field> fields_;
};

/// Lines on how the intervals fared on the rows whose target is not NaN; none if there are no such rows.
/// `calibration_rows` may be 0, where chance has no known range.
std::vector<std::string> describe_coverage(std::span<const double> y, const Intervals& intervals,
                                           const Groups& groups, double alpha, Index calibration_rows);

/// The effective count of calibration rows, in the smallest group if there are groups.
Index rows_behind_promise(Index calibration_rows, const Strata& strata);
/// Lines on what that many calibration rows promise.
std::vector<std::string> describe_promise(Index calibration_rows, const Strata& strata, double alpha);

}  // namespace tapegp
