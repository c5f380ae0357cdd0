// A committee gives the log of a Laplace scale for |y − mean| / sd.
#include <algorithm>
#include <numeric>

#include <tapegp/engine/order.hpp>
#include <tapegp/models/corrections/local_scale.hpp>

namespace tapegp {

LocalScale::LocalScale(MatrixView x, std::span<const double> y, std::span<const double> mean,
                       std::span<const double> sd, const CommitteeOptions& options)
    : LocalScale({{std::vector<Scaler>(x.cols + 2)}}, options) {
  require_labelled_rows(x, y, "scale");
  const std::vector<double> features = prediction_features(x, mean, sd)(0, x.rows);
  std::vector<double> errors;
  for (Index i = 0; i < x.rows; ++i) errors.push_back(std::abs(y[i] - mean[i]) / sd[i]);
  std::vector<double> scratch = errors;
  const double cap =
      3 * nth_smallest(scratch, x.rows * 9 / 10);  // an interval need not reach a gross outlier
  if (cap == 0) return;
  for (double& error : errors) error = std::min(error, cap);
  const double typical = std::reduce(errors.begin(), errors.end()) / static_cast<double>(x.rows);
  for (double& error : errors) error /= typical;
  const auto misfit = [](Var log_scale, Var error) { return log_scale + error * exp(-log_scale); };
  const double gain =
      log_scale_.learn(column_major(features, x.cols + 2), column_major(errors, 1), misfit, options.seed);
  // Below 1: the estimate is noisy, and intervals that vary less are narrower on average. Less so, the more
  // it gains.
  power_ = std::min(0.8, 0.5 + gain);
}

std::vector<double> LocalScale::factors(MatrixView x, std::span<const double> mean,
                                        std::span<const double> sd, int threads) const {
  std::vector<double> out = log_scale_.outputs(x.rows, x.cols + 2, prediction_features(x, mean, sd), threads);
  for (double& value : out) value = std::exp(power_ * value);
  return out;
}

}  // namespace tapegp
