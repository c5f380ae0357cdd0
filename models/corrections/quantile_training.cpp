#include <numbers>

#include <tapegp/engine/order.hpp>
#include <tapegp/models/corrections/pinball.hpp>
#include <tapegp/models/corrections/quantile_training.hpp>

namespace tapegp {
namespace {

/// A normal's sd, from the mean distance to the median.
double spread_of(std::vector<double> y) {
  const double centre = median(y);
  double distance = 0;
  for (const double value : y) distance += std::abs(value - centre) / static_cast<double>(y.size());
  return distance > 0 ? distance * std::sqrt(std::numbers::pi / 2) : 1;
}

}  // namespace

CrossFittedNetwork train_quantile_network(MatrixView x, std::span<const double> y,
                                          std::span<const double> weights, const NetworkTraining& training,
                                          double detail_pace, const CommitteeOptions& where) {
  const double unit = spread_of({y.begin(), y.end()});
  const std::vector<double> in_units = standardise(row_major(y, 1), std::array{Scaler{0, unit}});
  const QuantileNetwork::Form form{training.hidden, Ramps::of(x, training.most_ramps), unit,
                                   smoothed_quantiles(in_units), detail_pace};
  FoldNetworks networks({form.hidden, form.ramps, QuantileHead::outputs}, where);
  const QuantileHead head(form.start, detail_pace, where, DType::f32);
  const PinballLoss pinball(networks.parameters().backend(), DType::f32);
  const auto loss = [&](Var quantiles, Var targets) { return pinball.tempered(quantiles, targets); };
  OutOfFold found = cross_fit(networks, {x, in_units, weights, std::cref(head), loss}, training, where.seed);
  for (double& value : found.predicted) value *= unit;
  return {std::make_shared<QuantileNetwork>(form, networks.weights(), where), std::move(found)};
}

}  // namespace tapegp
