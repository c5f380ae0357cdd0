// The one notion of score. It is (miss − band) / unit, where the miss is y − centre, its negative
// or its size; so an interval's ends are centre ± (band + q · unit).
#pragma once

#include <tapegp/conformal/interval_builder.hpp>
#include <tapegp/conformal/split_conformal.hpp>

namespace tapegp {

struct ScoreScale {
  /// `z` is the interval score's count of standard deviations.
  ScoreScale(Score score, double z, double spread)
      : band(score == Score::interval   ? z * spread
             : score == Score::quantile ? spread
                                        : 0),
        unit(score == Score::normalized ? spread : 1) {}

  [[nodiscard]] double score(double error, Tail tail = Tail::both) const {
    return ((tail == Tail::both ? std::abs(error) : tail == Tail::above ? error : -error) - band) / unit;
  }
  /// They may have crossed.
  [[nodiscard]] Interval ends(double centre, double q) const {
    return moved_out({centre - band, centre + band}, q * unit);
  }

  double band;
  double unit;
};

/// Predictions that have been checked, as centres and spreads.
class Bands {
 public:
  Bands(const Predicted& rows, Score score);

  [[nodiscard]] Index rows() const { return std::ssize(first_); }
  [[nodiscard]] bool has_spreads() const { return !second_.empty(); }
  [[nodiscard]] double centre(Index row) const {
    return score_ == Score::quantile ? first_[row] / 2 + second_[row] / 2 : first_[row];
  }
  [[nodiscard]] double spread(Index row) const {
    return score_ == Score::quantile ? second_[row] / 2 - first_[row] / 2 : has_spreads() ? second_[row] : 1;
  }
  [[nodiscard]] ScoreScale scale_of(Index row, double z) const { return {score_, z, spread(row)}; }
  [[nodiscard]] std::vector<double> errors(std::span<const double> y) const;

 private:
  Score score_;
  std::span<const double> first_, second_;  ///< the mean and sd, or the lower and upper
};

}  // namespace tapegp
