// The one notion of score. It is (miss − band) / unit, where the miss is y − centre, its negative
// or its size; so an interval's ends are centre ± (band + q · unit).
#pragma once

#include <tapegp/conformal/interval_builder.hpp>
#include <tapegp/conformal/split_conformal.hpp>
#include <tapegp/data/quantile_curve.hpp>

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
  /// With curves, as they would be if each row were normal.
  [[nodiscard]] std::vector<double> errors(std::span<const double> y) const;

  [[nodiscard]] bool has_curves() const { return !curves_.empty(); }
  /// Such an error, from a target's distance above the centre, and back.
  [[nodiscard]] double straightened(Index row, double distance) const {
    return has_curves() ? spread(row) * QuantileCurve(curves_, row).score_of(distance / spread(row))
                        : distance;
  }
  [[nodiscard]] double bent(Index row, double error) const {
    return has_curves() ? spread(row) * QuantileCurve(curves_, row).at(error / spread(row)) : error;
  }
  /// The targets whose scores are at most q. The ends may have crossed.
  [[nodiscard]] Interval ends(Index row, Score score, double z, double q) const {
    return has_curves() ? curved_ends(row, q) : ScoreScale(score, z, spread(row)).ends(centre(row), q);
  }

 private:
  [[nodiscard]] Interval curved_ends(Index row, double q) const;

  Score score_;
  std::span<const double> first_, second_;  ///< the mean and sd, or the lower and upper
  std::span<const double> curves_;
  TargetRange range_;
};

}  // namespace tapegp
