// The weighted order statistic on which every conformal guarantee rests.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <tapegp/engine/order.hpp>
#include <tapegp/engine/tensor.hpp>

namespace tapegp {

/// Throws OptionError unless 0 < alpha < 1.
void require_alpha(double alpha);

/// k = ⌈(n + 1)(1 − α)⌉ for n scores. A new score is at most the k-th smallest with probability k / (n + 1).
Index conformal_rank(Index scores, double alpha);
/// Empty if that many scores give a finite quantile; otherwise a message that says how many are needed.
std::string calibration_shortfall(Index scores, double alpha, std::string_view unit = "rows");

/// The k-th smallest score, or infinity if k > n. It reorders them.
double conformal_quantile(std::span<double> scores, double alpha);

/// What a query weighs where each subject weighs 1. It is a shade less, as a subject's shares can add up to
/// that.
constexpr double weight_of_a_new_subject = 1 - 1e-9;

/// Calibration scores, from which any quantile or p-value can be read at once. The query counts as one more
/// score, of infinite size.
class ConformalQuantiles {
 public:
  /// With no weights, each is 1.
  explicit ConformalQuantiles(std::vector<double> scores = {}, std::span<const double> weights = {});

  /// The least score that has at most a share α of the weight above it.
  [[nodiscard]] double at(double alpha, double query_weight = 1) const;
  /// The share of the weight above a score. Ties, of which the query is one, count by `tie_share`.
  [[nodiscard]] double p_value(double score, double query_weight = 1, double tie_share = 1) const;
  /// An estimate with no guarantee, where `at` is infinite: the largest score of weight 1, stretched as far
  /// as a normal's quantiles differ between α and the share that it can vouch for. −∞ if there are none.
  [[nodiscard]] double beyond_largest(double alpha) const;
  [[nodiscard]] Index size() const { return scores_.size(); }

 private:
  OrderStatistics scores_;
  std::vector<double> weight_from_;  ///< each place on, in units of the heaviest; empty with no weights
  double heaviest_ = 1;
};

/// (Σw)² / Σw²: as many rows of equal weight would calibrate as precisely.
double effective_sample_size(std::span<const double> weights);

struct Interval {
  double lower;
  double upper;
};

/// The coverage that one calibration set gives varies by chance. For 9 sets in 10 it lies within this range.
Interval likely_coverage(Index scores, double alpha);
/// Likewise for the coverage that is measured on that many test rows.
Interval likely_coverage(Index scores, Index test_rows, double alpha);

/// z, such that a standard normal lies within ±z with probability 1 − α.
double normal_half_width(double alpha);

}  // namespace tapegp
