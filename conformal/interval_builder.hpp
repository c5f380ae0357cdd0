// Breaks a request into conformal quantiles, and gathers them.
#pragma once

#include <tapegp/conformal/score_pools.hpp>
#include <tapegp/data/target_range.hpp>

namespace tapegp {

/// Which misses a score counts.
enum class Tail : std::uint8_t { both, below, above };

/// The score of a target outside its range. It stands for infinity, which is kept for too few scores.
constexpr double score_out_of_range = std::numeric_limits<double>::max();
/// Each target's side of the range, or nothing if all are within.
std::vector<Index> sides_of(std::span<const double> y, const TargetRange& range);
/// Gives that score to the rows on a side that the tail counts.
void score_sides(std::span<const Index> sides, Tail tail, std::span<double> scores);
/// An end stays infinite where there are too few scores, since those would have to vouch for the range too.
inline double kept_in(const TargetRange& range, double end) {
  return std::isinf(end) ? end : range.nearest(end);
}
/// The chance of a target above a threshold, from an estimate that ignores the range.
inline double chance_within(const TargetRange& range, double threshold, double estimate) {
  return threshold < range.lowest ? 1 : threshold >= range.highest ? 0 : estimate;
}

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
  std::span<const Index> sides;  ///< as `sides_of` gives them

  /// It may reorder the scores.
  [[nodiscard]] double quantile(std::vector<double>& scores, double alpha) const;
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
  /// The result of `fill`, with any warning.
  Intervals finish(Index calibration_rows) &&;

  Intervals out;

 private:
  std::vector<Bound> bounds_;
  std::vector<double> thresholds_;
};

}  // namespace tapegp
