#include <algorithm>

#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/corrections/quantile_heads.hpp>

namespace tapegp {

QuantileHeads::QuantileHeads(MatrixView x, std::span<const double> y, std::span<const double> mean,
                             std::span<const double> sd, double alpha, const CommitteeOptions& options)
    : QuantileHeads({{std::vector<Scaler>(x.cols + 2)}}, options) {
  require<OptionError>(alpha > 0 && alpha < 1, "alpha is {}; it must lie between 0 and 1", alpha);
  require_labelled_rows(x, y, "quantile heads'");
  const std::vector<double> features = prediction_features(x, mean, sd)(0, x.rows);
  std::vector<double> errors;
  for (Index i = 0; i < x.rows; ++i) errors.push_back((y[i] - mean[i]) / sd[i]);
  std::vector<double> scratch = errors;
  const auto tail = static_cast<Index>(alpha / 2 * static_cast<double>(x.rows));
  lower_ = nth_smallest(scratch, tail);
  upper_ = nth_smallest(scratch, x.rows - 1 - tail);
  if (unit() == 0) return;
  // Each head's target is how far out the row lies from that end. Beyond the heads' reach only its side
  // counts.
  std::vector<double> targets;
  for (const double error : errors) {
    for (const double beyond : {lower_ - error, error - upper_})
      targets.push_back(std::clamp(beyond / unit(), -5.0, 5.0));
  }
  const auto pinball = [alpha](Var outputs, Var beyond) {
    return sum(outputs + relu(beyond - outputs) / (alpha / 2), Per::row) / 4;
  };
  heads_.learn(column_major(features, x.cols + 2), row_major(targets, 2), pinball, options.seed, 300);
}

Band QuantileHeads::predict(MatrixView x, std::span<const double> mean, std::span<const double> sd,
                            int threads) const {
  const std::vector<double> beyond =
      heads_.outputs(x.rows, x.cols + 2, prediction_features(x, mean, sd), threads);
  Band out;
  for (Index i = 0; i < x.rows; ++i) {
    out.lower.push_back(mean[i] + sd[i] * (lower_ - unit() * beyond[i]));
    out.upper.push_back(mean[i] + sd[i] * (upper_ + unit() * beyond[x.rows + i]));
  }
  return out;
}

}  // namespace tapegp
