#include <algorithm>

#include <tapegp/conformal/ruler.hpp>
#include <tapegp/engine/matrix.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {

Bands::Bands(const Predicted& rows, Score score) : centre(rows.mean), score_(score) {
  if (score == Score::quantile) {
    require(rows.lower.size() == rows.upper.size() && rows.lower.size() >= rows.mean.size(),
            "the quantile score needs a lower and an upper prediction for each row; there are {} and {}",
            rows.lower.size(), rows.upper.size());
    require_finite(rows.lower, "lower predictions");
    require_finite(rows.upper, "upper predictions");
    middles_ = filled(std::ssize(rows.lower));
    half_widths_ = filled(std::ssize(rows.lower));
    for (std::size_t i = 0; i < middles_.size(); ++i) {
      middles_[i] = rows.upper[i] / 2 + rows.lower[i] / 2;
      half_widths_[i] = rows.upper[i] / 2 - rows.lower[i] / 2;
    }
    centre = middles_;
    spread = half_widths_;
    return;
  }
  require(rows.lower.size() <= centre.size(), "predictions of lower and upper alone need the quantile score");
  require_finite(centre, "predicted means");
  if (score == Score::absolute && rows.sd.empty()) return;
  spread = rows.sd;
  require(spread.size() == centre.size(), "there are {} predicted means but {} standard deviations",
          centre.size(), spread.size());
  const double least = score == Score::normalized ? std::numeric_limits<double>::denorm_min() : 0;
  const auto bad = std::ranges::find_if_not(spread, [&](double sd) { return sd >= least && sd < HUGE_VAL; });
  if (bad == spread.end()) return;
  throw InputError(
      fmt::format("the predicted standard deviation of row {} is {}; it must be finite, and above 0",
                  bad - spread.begin() + 1, *bad));
}

std::vector<double> Bands::errors(std::span<const double> y) const {
  require(y.size() == centre.size(), "there are {} targets but {} predictions", y.size(), centre.size());
  require_finite(y, "calibration targets");
  std::vector<double> values = filled(rows());
  std::ranges::transform(y, centre, values.begin(), std::minus());
  return values;
}

std::vector<double> scores_of(std::span<const double> y, const Predicted& rows, Score score, double alpha) {
  const Bands bands(rows, score);
  const double z = normal_half_width(alpha);
  std::vector<double> scores = bands.errors(y);
  for (Index i = 0; i < bands.rows(); ++i) scores[i] = bands.ruler(i, z).score(scores[i]);
  return scores;
}

Intervals gaussian_intervals(std::span<const double> mean, std::span<const double> sd, double alpha) {
  const Bands bands({mean, sd}, Score::interval);
  const double z = normal_half_width(alpha);
  Intervals out;
  for (Index i = 0; i < bands.rows(); ++i) {
    const Interval ends = bands.ruler(i, z).ends(mean[i], 0);
    out.lower.push_back(ends.lower);
    out.upper.push_back(ends.upper);
  }
  return out;
}

}  // namespace tapegp
