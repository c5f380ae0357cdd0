// The order statistic on which every conformal guarantee rests.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

/// Throws OptionError unless 0 < alpha < 1.
void require_alpha(double alpha);

/// k = ⌈(n + 1)(1 − α)⌉ for n scores. A new score is at most the k-th smallest with probability k / (n + 1).
Index conformal_rank(Index scores, double alpha);
/// Empty if that many scores give a finite quantile; otherwise a message that says how many are needed.
std::string calibration_shortfall(Index scores, double alpha);

/// The k-th smallest score, or infinity if k > n. It reorders them.
double conformal_quantile(std::span<double> scores, double alpha);

/// Calibration scores, from which any level's quantile can be read at once.
class ConformalQuantiles {
 public:
  explicit ConformalQuantiles(std::vector<double> scores);

  /// The k-th smallest score, or infinity if k > n.
  [[nodiscard]] double at(double alpha) const;

 private:
  std::vector<double> sorted_;
};

struct Interval {
  double lower;
  double upper;
};

/// The coverage that one calibration set gives varies by chance. For 9 sets in 10 it lies within this range.
Interval likely_coverage(Index scores, double alpha);

/// Moves both ends out by `margin`, which may be negative or infinite. Ends that would cross meet in the
/// middle.
Interval widen(Interval interval, double margin);

/// z, such that a standard normal lies within ±z with probability 1 − α.
double normal_half_width(double alpha);

}  // namespace tapegp
