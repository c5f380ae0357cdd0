// Internal: the one notion of score. It is (miss − band) / unit, where the miss is y − centre, its negative
// or its size; so an interval's ends are centre ± (band + q · unit).
#pragma once

#include <tapegp/conformal/answers.hpp>
#include <tapegp/conformal/split_conformal.hpp>

namespace tapegp {

struct Ruler {
  /// `z` is the interval score's count of standard deviations.
  Ruler(Score score, double z, double spread)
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
  Bands(const Bands&) = delete;
  Bands& operator=(const Bands&) = delete;
  ~Bands() = default;

  [[nodiscard]] Index rows() const { return std::ssize(centre); }
  [[nodiscard]] Ruler ruler(Index row, double z) const {
    return {score_, z, spread.empty() ? 0 : spread[row]};
  }
  [[nodiscard]] std::vector<double> errors(std::span<const double> y) const;

  std::span<const double> centre, spread;

 private:
  Score score_;
  std::vector<double> middles_, half_widths_;
};

}  // namespace tapegp
