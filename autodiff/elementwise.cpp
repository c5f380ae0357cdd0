// Arithmetic, functions of one value, reductions and dropout.
#include <cfloat>

#include <tapegp/autodiff/ops.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

Operand operand(const Term& term) { return term.var ? Operand(term.var.value()) : Operand(term.constant); }
Shape shape_of(const Term& term) { return term.var ? term.var.shape() : Shape{}; }

/// `adjoint` takes the gradient and the result.
template <class Adjoint>
Var binary(Formula formula, const Term& a, const Term& b, const Adjoint& adjoint) {
  Tape& tape = (a.var ? a : b).var.tape();
  const Tensor y = tape.map(broadcast(shape_of(a), shape_of(b)), formula, {operand(a), operand(b)});
  return tape.record(y, {a.var, b.var}, [=](const Tensor& g) { adjoint(g, y); });
}

/// formula(x), summed down to `shape`.
Var summed(Formula formula, Formula adjoint, Var x, Shape shape) {
  const Tensor y = x.tape().map(shape, formula, {x.value()});
  return x.tape().record(y, {x}, [=](const Tensor& g) { x.add_gradient(adjoint, {g, x.value(), y}); });
}

Var unary(Formula formula, Formula adjoint, Var x) { return summed(formula, adjoint, x, x.shape()); }

Shape reduced(Shape shape, Per per) {
  if (per == Per::all) return {};
  if (per == Per::entry) return {shape.rows, shape.cols};
  return {per == Per::row ? shape.rows : 1, per == Per::column ? shape.cols : 1, shape.batch};
}

/// The largest entries, down to `shape`. Backends only sum, so the upper half is folded onto the lower until
/// one is left.
Tensor largest(Tape& tape, const Tensor& x, Shape shape) {
  Tensor left = tape.map(x.shape(), Formula::copy, {x});
  const auto fold = [&](Index extent, Index wanted, Tensor (Tensor::*range)(Index, Index) const) {
    for (; extent > wanted; extent = ceil_div(extent, 2)) {
      const Tensor lower_half = (left.*range)(0, extent / 2);
      tape.backend().map(lower_half, Formula::maximum,
                         {lower_half, (left.*range)(ceil_div(extent, 2), extent / 2)});
      left = (left.*range)(0, ceil_div(extent, 2));
    }
  };
  fold(x.batch(), shape.batch, &Tensor::batch_range);
  fold(x.cols(), shape.cols, &Tensor::col_range);
  fold(x.rows(), shape.rows, &Tensor::row_range);
  return left;
}

bool drops(const Tape& tape, double rate) {
  require<OptionError>(rate >= 0 && rate < 1, "the dropout rate is {}; it must be at least 0 and below 1",
                       rate);
  return rate > 0 && tape.mode() == Tape::Mode::training;
}

}  // namespace

Term::Term(const Var& value) : var(value) {
  (void)value.tape();
}  // throws if unset, which must not pass for 0

Var operator+(const Term& a, const Term& b) {
  return binary(Formula::add, a, b, [=](const Tensor& g, const Tensor&) {
    b.var.add_gradient(Formula::copy, {g});
    a.var.give_gradient(g);
  });
}

Var operator-(const Term& a, const Term& b) {
  return binary(Formula::subtract, a, b, [=](const Tensor& g, const Tensor&) {
    b.var.add_gradient(Formula::negate, {g});
    a.var.give_gradient(g);
  });
}

Var operator*(const Term& a, const Term& b) {
  return binary(Formula::multiply, a, b, [=](const Tensor& g, const Tensor&) {
    a.var.add_gradient(Formula::multiply, {g, operand(b)});
    b.var.add_gradient(Formula::multiply, {g, operand(a)});
  });
}

Var operator/(const Term& a, const Term& b) {
  return binary(Formula::divide, a, b, [=](const Tensor& g, const Tensor& y) {
    a.var.add_gradient(Formula::divide, {g, operand(b)});
    b.var.add_gradient(Formula::divisor_adjoint, {g, operand(b), y});
  });
}

Var operator-(Var x) { return unary(Formula::negate, Formula::negate, x); }
Var square(Var x) { return unary(Formula::square, Formula::square_adjoint, x); }
Var sqrt(Var x) { return unary(Formula::sqrt, Formula::sqrt_adjoint, x); }
Var exp(Var x) { return unary(Formula::exp, Formula::exp_adjoint, x); }
Var log(Var x) { return unary(Formula::log, Formula::divide, x); }
Var log1p(Var x) { return unary(Formula::log1p, Formula::log1p_adjoint, x); }
Var sin(Var x) { return unary(Formula::sin, Formula::sin_adjoint, x); }
Var cos(Var x) { return unary(Formula::cos, Formula::cos_adjoint, x); }
Var tanh(Var x) { return unary(Formula::tanh, Formula::tanh_adjoint, x); }
Var sigmoid(Var x) { return unary(Formula::sigmoid, Formula::sigmoid_adjoint, x); }
Var softplus(Var x) { return unary(Formula::softplus, Formula::softplus_adjoint, x); }
Var silu(Var x) { return unary(Formula::silu, Formula::silu_adjoint, x); }
Var asinh(Var x) { return unary(Formula::asinh, Formula::asinh_adjoint, x); }
Var abs(Var x) { return unary(Formula::abs, Formula::abs_adjoint, x); }
Var relu(Var x) { return unary(Formula::relu, Formula::relu_adjoint, x); }

Var lgamma(Var x) { return unary(Formula::lgamma, Formula::lgamma_adjoint, x); }
Var erf(Var x) { return unary(Formula::erf, Formula::erf_adjoint, x); }
Var log_normal_cdf(Var x) { return unary(Formula::log_normal_cdf, Formula::log_normal_cdf_adjoint, x); }

Var pow(const Term& base, const Term& exponent) {
  return binary(Formula::pow, base, exponent, [=](const Tensor& g, const Tensor& y) {
    base.var.add_gradient(Formula::base_adjoint, {g, operand(base), operand(exponent)});
    exponent.var.add_gradient(Formula::exponent_adjoint, {g, operand(base), y});
  });
}

Var maximum(const Term& a, const Term& b) {
  return binary(Formula::maximum, a, b, [=](const Tensor& g, const Tensor&) {
    a.var.add_gradient(Formula::larger_adjoint, {g, operand(a), operand(b)});
    b.var.add_gradient(Formula::larger_adjoint, {g, operand(b), operand(a)});
  });
}

Var minimum(const Term& a, const Term& b) {
  return binary(Formula::minimum, a, b, [=](const Tensor& g, const Tensor&) {
    a.var.add_gradient(Formula::larger_adjoint, {g, operand(b), operand(a)});
    b.var.add_gradient(Formula::larger_adjoint, {g, operand(a), operand(b)});
  });
}

Var where(Var condition, const Term& a, const Term& b) {
  Tape& tape = condition.tape();
  const Tensor chooser = condition.value();
  const Shape shape = broadcast(condition.shape(), broadcast(shape_of(a), shape_of(b)));
  return tape.record(tape.map(shape, Formula::where, {chooser, operand(a), operand(b)}),
                     {condition, a.var, b.var}, [=](const Tensor& g) {
                       a.var.add_gradient(Formula::where, {chooser, g, 0.0});
                       b.var.add_gradient(Formula::where, {chooser, 0.0, g});
                     });
}

Var sum(Var x, Per per) { return summed(Formula::copy, Formula::copy, x, reduced(x.shape(), per)); }

Var mean(Var x, Per per) {
  require(x.shape().size() > 0, "the mean of an empty tensor is undefined");
  return sum(x, per) *
         (static_cast<double>(reduced(x.shape(), per).size()) / static_cast<double>(x.shape().size()));
}

Var sum_of_squares(Var x, Per per) {
  return summed(Formula::square, Formula::square_adjoint, x, reduced(x.shape(), per));
}

Var logsumexp(Var x, Per per) {
  require(x.shape().size() > 0, "the logsumexp of an empty tensor is undefined");
  Tape& tape = x.tape();
  // Any shift gives the same value, so it needs no gradient. An infinite one would give NaN.
  const double most = tape.dtype() == DType::f32 ? FLT_MAX : DBL_MAX;
  const Tensor top = largest(tape, x.value(), reduced(x.shape(), per));
  const Var shift = tape.constant(tape.map(top.shape(), Formula::clamp, {top, -most, most}));
  return shift + log(sum(exp(x - shift), per));
}

// Each pass doubles how many entries a sum holds (Hillis and Steele, 1986).
Var cumsum(Var x) {
  for (Index reach = 1; reach < x.rows(); reach *= 2)
    x = x + stacked(x.tape().constant(0, {reach, x.cols()}), block(x, 0, 0, x.rows() - reach, x.cols()));
  return x;
}

Var standard_normal(Tape& tape, Shape shape) {
  return tape.constant(tape.random(shape, {Distribution::Kind::normal}));
}

Var dropout(Var x, double rate) {
  Tape& tape = x.tape();
  return drops(tape, rate) ? x * tape.constant(tape.random(x.shape(), {Distribution::Kind::dropout, rate}))
                           : x;
}

Var linear_relu_dropout(Var x, Var weights, Var bias, double rate) {
  Tape& tape = x.tape();
  const Consumable product = matmul(x, weights);
  const Tensor y = product.take(broadcast(product.var().shape(), bias.shape()));
  const bool dropping = drops(tape, rate);
  const Operand mask = dropping ? Operand(tape.random(y.shape(), {Distribution::Kind::dropout, rate})) : 1.0;
  tape.backend().map(y, Formula::biased_relu, {y, bias.value(), mask});
  return tape.record(y, {product.var(), bias}, [=, &tape](const Tensor& g) {
    // Where y > 0 the unit was kept, so the mask need not be read again.
    tape.backend().map(g, Formula::biased_relu_adjoint, {g, y, dropping ? 1 / (1 - rate) : 1});
    bias.add_gradient(Formula::copy, {g});
    product.var().give_gradient(g);
  });
}

}  // namespace tapegp
