#pragma once

#include <tapegp/autodiff/ops.hpp>
#include <tapegp/data/quantile_curve.hpp>

namespace tapegp {

/// The loss that the quantiles at a QuantileCurve's knots minimise, summed over those knots.
class PinballLoss {
 public:
  PinballLoss(Backend& backend, DType dtype);

  /// Each row's, from a row of quantiles and a column of targets.
  [[nodiscard]] Var operator()(Var quantiles, Var y) const;

  /// L / √E + √E, where E is the loss that the quantiles themselves expect. The true quantiles minimise this
  /// too, but rows count by the root of their spread, so the noisy ones do not take all the attention.
  [[nodiscard]] Var tempered(Var quantiles, Var y) const;

 private:
  Arena arena_;
  Tensor levels_, weights_, expectation_;
};

/// Its weighted mean, for quantiles that stand row after row.
double mean_pinball_loss(std::span<const double> quantiles, std::span<const double> y,
                         std::span<const double> weights);

/// The quantiles of targets of about unit spread. A gap with few rows in it is drawn towards the next one
/// inwards, and towards a normal's.
std::vector<double> smoothed_quantiles(std::vector<double> y);

}  // namespace tapegp
