#include <cmath>

#include <tapegp/conformal/split_conformal.hpp>
#include <tapegp/engine/matrix.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

/// Every score is (|y − mean| − band) / unit, and every interval is mean ± (band + q · unit).
struct Ruler {
  Ruler(Score score, double z, std::span<const double> sd, std::size_t row)
      : band(score == Score::interval ? z * sd[row] : 0), unit(score == Score::normalized ? sd[row] : 1) {}

  double band;
  double unit;
};

void require_predictions(std::span<const double> mean, std::span<const double> sd, Score score) {
  require_finite(mean, "predicted means");
  if (score == Score::absolute && sd.empty()) return;
  require(sd.size() == mean.size(), "there are {} predicted means but {} standard deviations", mean.size(),
          sd.size());
  require_finite(sd, "predicted standard deviations");
  for (std::size_t i = 0; i < sd.size(); ++i) {
    require(sd[i] > 0 || (sd[i] == 0 && score != Score::normalized),
            "the predicted standard deviation of row {} is {}; it must be above 0", i + 1, sd[i]);
  }
}

std::vector<double> error_sizes(std::span<const double> y, std::span<const double> mean) {
  require(y.size() == mean.size(), "there are {} calibration targets but {} predicted means", y.size(),
          mean.size());
  require_finite(y, "calibration targets");
  require_finite(mean, "predicted means");
  std::vector<double> sizes;
  for (std::size_t i = 0; i < y.size(); ++i) sizes.push_back(std::abs(y[i] - mean[i]));
  return sizes;
}

Intervals around(std::span<const double> mean, std::span<const double> sd, Score score, double alpha,
                 double q) {
  require_predictions(mean, sd, score);
  const double z = normal_half_width(alpha);
  Intervals out{std::vector<double>(mean.size()), std::vector<double>(mean.size())};
  for (std::size_t i = 0; i < mean.size(); ++i) {
    const Ruler ruler(score, z, sd, i);
    const Interval interval = widen({mean[i] - ruler.band, mean[i] + ruler.band}, q * ruler.unit);
    out.lower[i] = interval.lower;
    out.upper[i] = interval.upper;
  }
  return out;
}

}  // namespace

Intervals gaussian_intervals(std::span<const double> mean, std::span<const double> sd, double alpha) {
  return around(mean, sd, Score::interval, alpha, 0);
}

SplitConformal::SplitConformal(std::span<const double> y, std::span<const double> mean,
                               std::span<const double> sd, Score score)
    : SplitConformal({score, error_sizes(y, mean), {sd.begin(), sd.end()}}) {}

SplitConformal::SplitConformal(Errors errors) : errors_(std::move(errors)) {
  require_predictions(errors_.sizes, errors_.sd, errors_.score);
  if (errors_.score != Score::interval) quantiles_ = score_rows(0);
}

ConformalQuantiles SplitConformal::score_rows(double z) const {
  std::vector<double> scores(errors_.sizes.size());
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const Ruler ruler(errors_.score, z, errors_.sd, i);
    scores[i] = (errors_.sizes[i] - ruler.band) / ruler.unit;
  }
  return ConformalQuantiles(std::move(scores));
}

double SplitConformal::quantile(double alpha) const {
  return quantiles_ ? quantiles_->at(alpha) : score_rows(normal_half_width(alpha)).at(alpha);
}

Intervals SplitConformal::intervals(std::span<const double> mean, std::span<const double> sd,
                                    double alpha) const {
  Intervals out = around(mean, sd, errors_.score, alpha, quantile(alpha));
  out.warning = calibration_shortfall(rows(), alpha);
  return out;
}

}  // namespace tapegp
