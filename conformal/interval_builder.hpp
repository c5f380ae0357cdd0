// Breaks a request into conformal quantiles, and gathers them.
#pragma once

#include <atomic>
#include <memory>

#include <tapegp/conformal/range_rule.hpp>
#include <tapegp/conformal/score_pools.hpp>

namespace tapegp {

/// For one query, how far from its centre a target ties with each calibration row's score.
struct Ties {
  explicit Ties(Index rows) : below(rows), above(rows), signed_scores(rows) {}

  double centre = 0;
  double rounding = 0;  ///< the relative error that the ties may have
  std::vector<double> below, above;
  std::vector<double> signed_scores;  ///< likewise, upwards, if scores keep their sign
  std::vector<double> weights;        ///< empty if all are 1
  double query_weight = 1;
  TargetRange range;
  std::span<const TargetRange::Side> sides;  ///< as `sides_of` gives them

  /// It may reorder the scores.
  [[nodiscard]] double quantile(std::vector<double>& scores, double alpha) const;
  [[nodiscard]] RangedQuantile ranged_quantile(std::vector<double>& scores, Tail tail, double alpha) const;
  /// Rows of another group than the query's weigh nothing.
  void weigh(const StrataOfBoth& strata, Index query);
};

class IntervalBuilder {
 public:
  /// One conformal quantile, and the columns that its ends go to. One of those is null, except for both
  /// tails.
  struct Bound {
    Tail tail;
    double alpha;
    double* lower;
    double* upper;
    bool is_end = true;  ///< of the interval, and no quantile
  };

  IntervalBuilder(const PredictOptions& request, Index rows);
  IntervalBuilder(IntervalBuilder&&) = default;  // a copy's bounds would point to the original's columns
  IntervalBuilder& operator=(IntervalBuilder&&) = default;
  ~IntervalBuilder() = default;

  [[nodiscard]] std::span<const Bound> bounds() const { return bounds_; }
  /// All of one row, for a method whose scores depend on the query. It reorders the ties.
  void fill(Index row, Ties& ties);
  void uncross(Index row) {
    const Interval ends = uncrossed({out.lower[row], out.upper[row]});
    out.lower[row] = ends.lower;
    out.upper[row] = ends.upper;
  }
  /// Any thread may call this.
  void note_lifted_range() { lifted_->store(true); }
  /// Afterwards, if there is no other warning.
  void warn_of_lifted_range() {
    if (out.warning.empty() && lifted_->load()) out.warning = lifted_range_warning;
  }
  /// The result of `fill`, with any warning.
  Intervals finish(Index calibration_rows) &&;

  Intervals out;

 private:
  std::vector<Bound> bounds_;
  std::vector<double> thresholds_;
  std::unique_ptr<std::atomic<bool>> lifted_ = std::make_unique<std::atomic<bool>>();
};

}  // namespace tapegp
