// The probability of a target above a threshold, where many targets share values. Errors then have
// no one shape: on a row whose target is often 0, a whole share of them lies just at minus the mean.
#pragma once

#include <tapegp/conformal/score_pools.hpp>

namespace tapegp {

/// Whether many share values, as counts, grades and mostly zero amounts do.
bool are_tied(std::span<const double> targets);

class TiedTargets {
 public:
  /// With none, it changes nothing.
  explicit TiedTargets(std::span<const double> targets);

  /// A threshold that the same targets exceed, halfway between two steps of theirs: the continuity
  /// correction.
  [[nodiscard]] double between_values(double threshold) const;
  /// Whether one value is so common that no such correction will do.
  [[nodiscard]] bool has_common_value() const { return has_common_value_; }

 private:
  std::vector<double> values_;  ///< each once, ascending
  bool on_a_grid_ = false;
  double step_ = 0;  ///< the least gap between two values
  bool has_common_value_ = false;
};

/// For one threshold, its score on each calibration row, and whether that row's target exceeded it.
struct Exceedances {
  /// The chance for each query, by isotonic regression on the rows like it. With no such rows it is left as
  /// it is.
  void estimate(std::span<const double> query_scores, const Strata& queries, std::span<double> chances) const;

  std::vector<double> scores, happened;
  Strata strata;
};

/// Estimates that were made apart can cross; a higher threshold's is lowered to the one before.
void make_decreasing(std::span<const double> thresholds, std::span<std::vector<double>> chances);

}  // namespace tapegp
