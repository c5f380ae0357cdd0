#pragma once

#include <tapegp/conformal/metrics.hpp>
#include <tapegp/engine/matrix.hpp>

namespace tapegp {

/// How the sets and probabilities of classes fared, on rows that come a few at a time.
class SetMetrics {
 public:
  /// A target that is NaN is passed over, and one below 0 is of an unknown class.
  void add(std::span<const double> y, MatrixView probabilities, std::span<const std::uint8_t> sets);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index unknown() const { return unknown_; }
  [[nodiscard]] double accuracy() const { return right_ / static_cast<double>(rows_); }
  /// Of the rows of known classes.
  [[nodiscard]] double log_loss() const { return surprise_ / static_cast<double>(rows_ - unknown_); }
  [[nodiscard]] double coverage() const { return covered_ / static_cast<double>(rows_); }
  [[nodiscard]] double size() const { return members_ / static_cast<double>(rows_); }
  [[nodiscard]] double empty() const { return empty_ / static_cast<double>(rows_); }
  /// A width is the mean size of their sets.
  [[nodiscard]] std::vector<Slice> by_class(std::span<const std::string> names) const;

 private:
  Index rows_ = 0, unknown_ = 0;
  double right_ = 0, surprise_ = 0, covered_ = 0, members_ = 0, empty_ = 0;
  std::vector<Slice> totals_;  ///< by class
};

/// Likewise, of several outputs.
class BoxMetrics {
 public:
  /// NaN is a missing target.
  void add(MatrixView y, std::span<const Intervals> of_outputs);

  /// Those that have every output.
  [[nodiscard]] Index rows() const { return rows_; }
  /// Of all their outputs together.
  [[nodiscard]] double coverage() const { return covered_ / static_cast<double>(rows_); }
  [[nodiscard]] std::vector<Slice> by_output(std::span<const std::string> names) const;

 private:
  Index rows_ = 0;
  double covered_ = 0;
  std::vector<RunningMetrics> each_;
};

}  // namespace tapegp
