#include <numbers>

#include <tapegp/engine/order.hpp>
#include <tapegp/engine/special_functions.hpp>
#include <tapegp/models/corrections/pinball.hpp>

namespace tapegp {
namespace {

double level_of_knot(Index knot) { return normal_cdf(QuantileCurve::score_of_knot(knot)); }

/// A tail quantile's loss is as small as the normal density there. The root of that is made up for, and not
/// all, since it is noisy too.
double weight_of_knot(Index knot) {
  constexpr double furthest = 2;
  const double score = std::min(furthest, std::abs(QuantileCurve::score_of_knot(knot)));
  return std::exp(score * score / 4) / QuantileCurve::knots;
}

/// Since quantiles are in order, the loss that they expect is linear in them.
std::vector<double> expected_loss_of_each() {
  const std::vector<double> masses = QuantileCurve::masses();
  std::vector<double> slopes(QuantileCurve::knots);
  for (Index k = 0; k < QuantileCurve::knots; ++k) {
    for (Index target = 0; target < QuantileCurve::knots; ++target) {
      const double slope = weight_of_knot(k) * masses[target] * (level_of_knot(k) - (target < k ? 1 : 0));
      slopes[target] += slope;
      slopes[k] -= slope;
    }
  }
  return slopes;
}

}  // namespace

PinballLoss::PinballLoss(Backend& backend, DType dtype) : arena_(backend) {
  std::vector<double> levels, weights;
  for (Index knot = 0; knot < QuantileCurve::knots; ++knot) {
    levels.push_back(level_of_knot(knot));
    weights.push_back(weight_of_knot(knot));
  }
  levels_ = arena_.copy_of(levels, {1, QuantileCurve::knots}, dtype);
  weights_ = arena_.copy_of(weights, {QuantileCurve::knots}, dtype);
  expectation_ = arena_.copy_of(expected_loss_of_each(), {QuantileCurve::knots}, dtype);
}

Var PinballLoss::operator()(Var quantiles, Var y) const {
  Tape& tape = y.tape();
  const Var error = y - quantiles;
  return matmul(tape.constant(levels_) * error + relu(-error), tape.constant(weights_));
}

Var PinballLoss::tempered(Var quantiles, Var y) const {
  constexpr double least = 1e-4;  // above rounding
  const Var root = sqrt(matmul(quantiles, y.tape().constant(expectation_)) + least);
  return ((*this)(quantiles, y) / root + root) /
         std::numbers::sqrt2;  // so that its slope is about the plain loss's
}

double mean_pinball_loss(std::span<const double> quantiles, std::span<const double> y,
                         std::span<const double> weights) {
  const Parameters none(open_backend(Device::cpu, 1));
  Tape tape(none, Tape::Mode::prediction);
  const PinballLoss loss(none.backend(), none.dtype());
  const Var each =
      loss(tape.constant(row_major(quantiles, QuantileCurve::knots)), tape.constant(row_major(y, 1)));
  return mean(tape.constant(row_major(weights, 1)) * each).item();
}

std::vector<double> smoothed_quantiles(std::vector<double> y) {
  constexpr double prior_rows = 5;
  constexpr double least_gap = 0.01;  // between ties
  sort_ascending(y);
  const auto rows = static_cast<double>(y.size());
  const auto own = [&](Index knot) { return y[static_cast<std::size_t>(level_of_knot(knot) * rows)]; };
  std::vector<double> quantiles(QuantileCurve::knots, own(QuantileCurve::middle));
  for (const Index outwards : {-1, 1}) {
    double gap = QuantileCurve::step;
    for (Index inner = QuantileCurve::middle; inner > 0 && inner < QuantileCurve::knots - 1;
         inner += outwards) {
      const Index outer = inner + outwards;
      const double count = rows * std::abs(level_of_knot(outer) - level_of_knot(inner));
      const double expected =
          std::sqrt(gap * QuantileCurve::step);  // so that one jump does not set all the rest
      gap = std::max(least_gap,
                     std::lerp(expected, std::abs(own(outer) - own(inner)), count / (count + prior_rows)));
      quantiles[outer] = quantiles[inner] + static_cast<double>(outwards) * gap;
    }
  }
  return quantiles;
}

}  // namespace tapegp
