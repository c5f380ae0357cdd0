// How a calibration keeps its intervals to a target's range, and when it gives that up.
#pragma once

#include <vector>

#include <tapegp/conformal/quantile.hpp>
#include <tapegp/data/target_range.hpp>

namespace tapegp {

/// Which misses a score counts.
enum class Tail : std::uint8_t { both, below, above };

using RangeSides = std::vector<TargetRange::Side>;

/// The score of a target outside its range. It stands for infinity, which is kept for too few scores.
constexpr double score_out_of_range = std::numeric_limits<double>::max();

/// Each target's side of the range, or nothing if all are within.
RangeSides sides_of(std::span<const double> y, const TargetRange& range);
/// Gives that score to the rows on a side that the tail counts.
void score_sides(std::span<const TargetRange::Side> sides, Tail tail, std::span<double> scores);

/// A conformal quantile, and whether the range still holds for it.
struct RangedQuantile {
  /// `held` and `at_half_alpha` are quantiles of scores in which a target outside the range counts as
  /// infinite, and `plain` one of the scores as they are.
  ///
  /// The range is lifted once such targets take half of α, well before `held` has no bound. Lifted only then,
  /// a query outside it would be missed just when the others' intervals had stopped paying for that.
  static RangedQuantile of(double held, double at_half_alpha, double plain) {
    const bool is_bounded = held < score_out_of_range;
    return {is_bounded ? held : plain, is_bounded && at_half_alpha != score_out_of_range};
  }

  /// Lifted ends still take in the values that they would be moved to, since the scores of ties count on
  /// that.
  [[nodiscard]] Interval kept_to(const TargetRange& range, Interval ends) const {
    const Interval moved{range.nearest(ends.lower), range.nearest(ends.upper)};
    return holds ? moved : Interval{std::min(ends.lower, moved.lower), std::max(ends.upper, moved.upper)};
  }
  [[nodiscard]] bool is_lifted() const { return !holds && std::isfinite(value); }

  double value;
  bool holds;
};

constexpr std::string_view lifted_range_warning =
    "too many calibration targets lie outside the target's range, so some intervals do not keep to it";

/// The chance of a target above a threshold, from an estimate that ignores the range.
inline double chance_within(const TargetRange& range, double threshold, double estimate) {
  return threshold < range.lowest ? 1 : threshold >= range.highest ? 0 : estimate;
}

}  // namespace tapegp
