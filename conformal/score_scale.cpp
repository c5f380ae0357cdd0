#include <algorithm>

#include <tapegp/conformal/score_scale.hpp>
#include <tapegp/engine/matrix.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {

Bands::Bands(const Predicted& rows, Score score)
    : score_(score),
      first_(score == Score::quantile ? rows.lower : rows.mean),
      second_(score == Score::quantile ? rows.upper : rows.sd),
      curves_(score == Score::normalized ? rows.curves : std::span<const double>()),
      range_(rows.range) {
  require_curves(curves_, std::ssize(first_));
  if (score == Score::quantile) {
    require(first_.size() == second_.size() && first_.size() >= rows.mean.size(),
            "the quantile score needs a lower and an upper prediction for each row; there are {} and {}",
            first_.size(), second_.size());
    require_finite(first_, "lower predictions");
    require_finite(second_, "upper predictions");
    return;
  }
  require(rows.lower.size() <= first_.size(), "predictions of lower and upper alone need the quantile score");
  require_finite(first_, "predicted means");
  if (score == Score::absolute && second_.empty()) return;
  require(second_.size() == first_.size(), "there are {} predicted means but {} standard deviations",
          first_.size(), second_.size());
  const double least = score == Score::normalized ? std::numeric_limits<double>::denorm_min() : 0;
  const auto bad = std::ranges::find_if_not(second_, [&](double sd) { return sd >= least && sd < HUGE_VAL; });
  if (bad == second_.end()) return;
  throw InputError(
      fmt::format("the predicted standard deviation of row {} is {}; it must be finite, and above 0",
                  bad - second_.begin() + 1, *bad));
}

std::vector<double> Bands::errors(std::span<const double> y) const {
  require(std::ssize(y) == rows(), "there are {} calibration targets but {} predictions", y.size(), rows());
  require_finite(y, "calibration targets");
  std::vector<double> values = copied(y);
  for (Index i = 0; i < rows(); ++i) values[i] -= centre(i);
  Random random(0, Random::Purpose::ties);
  for (Index i = 0; i < rows() && has_curves(); ++i)
    values[i] =
        spread(i) * QuantileCurve(curves_, i).score_of_target(y[i], centre(i), spread(i), range_, random);
  return values;
}

Interval Bands::curved_ends(Index row, double q) const {
  constexpr double rounding = 1e-12;  // of a score, on its way along a curve and back
  const double reach = (q + rounding * (1 + std::abs(q))) * spread(row);
  return {moved_out({centre(row), centre(row)}, -bent(row, -reach)).lower,
          moved_out({centre(row), centre(row)}, bent(row, reach)).upper};
}

std::vector<double> scores_of(std::span<const double> y, const Predicted& rows, Score score, double alpha) {
  const Bands bands(rows, score);
  const double z = normal_half_width(alpha);
  std::vector<double> scores = bands.errors(y);
  for (Index i = 0; i < bands.rows(); ++i) scores[i] = bands.scale_of(i, z).score(scores[i]);
  return scores;
}

Intervals gaussian_intervals(std::span<const double> mean, std::span<const double> sd, double alpha) {
  const Bands bands({mean, sd}, Score::interval);
  const double z = normal_half_width(alpha);
  Intervals out;
  for (Index i = 0; i < bands.rows(); ++i) {
    const Interval ends = bands.scale_of(i, z).ends(mean[i], 0);
    out.lower.push_back(ends.lower);
    out.upper.push_back(ends.upper);
  }
  return out;
}

}  // namespace tapegp
