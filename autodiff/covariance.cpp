// The fused op behind every stationary kernel.
#include <tapegp/autodiff/ops.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

Var scaled(Var points, Var scales) {
  require(scales.rows() == 1 && (scales.cols() == 1 || scales.cols() == points.cols()),
          "points with {} columns need one scale or a row of {}, not {}", points.cols(), points.cols(),
          scales.shape());
  return points / scales;
}

Var fused(Profile profile, Var amplitude, Var a, Var b, Part part, const Consumable& onto) {
  Tape& tape = a.tape();
  require(a.cols() == b.cols() && a.cols() > 0, "points of {} and {} need the same columns, and at least one",
          a.shape(), b.shape());
  require(amplitude.rows() == 1 && amplitude.cols() == 1, "the amplitude must be one number, not {}",
          amplitude.shape());
  Shape shape =
      broadcast(broadcast({a.rows(), 1, a.shape().batch}, {1, b.rows(), b.shape().batch}), amplitude.shape());
  if (onto.var()) {
    require(onto.var().rows() == shape.rows && onto.var().cols() == shape.cols,
            "a covariance of {} cannot be added to {}", shape, onto.var().shape());
    shape = broadcast(shape, onto.var().shape());
  }
  const Covariance k{profile, amplitude.value(), a.value(), b.value(), part};
  const Output y = onto.var() ? Output(onto.take(shape), true) : tape.allocate(shape);
  tape.backend().covariance(y, k);

  const auto adjoint = [=, &tape](const Tensor& g) {
    if (g.size() == 0) return;
    const auto like = [&](Var x) { return tape.allocate({x.rows(), x.cols(), shape.batch}); };
    const CovarianceGradient gradient{like(amplitude), like(a), like(b)};
    tape.backend().covariance_adjoint(gradient, k, g);
    amplitude.give_gradient(gradient.amplitude);
    a.give_gradient(gradient.a);
    b.give_gradient(gradient.b);
    onto.var().give_gradient(g);
  };
  return tape.record(y.tensor, {amplitude, a, b, onto.var()}, adjoint, Tape::Result::consumable);
}

}  // namespace

Var covariance(Profile profile, Var amplitude, Var scales, Var a, Var b, const Consumable& onto) {
  const Var scaled_a = scaled(a, scales);
  return fused(profile, amplitude, scaled_a, scaled(b, scales), Part::all, onto);
}

Var lower_covariance(Profile profile, Var amplitude, Var scales, Var a, const Consumable& onto) {
  const Var points = scaled(a, scales);
  return fused(profile, amplitude, points, points, Part::lower, onto);
}

}  // namespace tapegp
