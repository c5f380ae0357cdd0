// Products, solves and factorisations. The adjoints follow Giles (2008) and Murray (2016).
#include <numbers>

#include <tapegp/autodiff/ops.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

Shape product_shape(Shape a, Shape b) {
  require(a.cols == b.rows, "a matrix of {} cannot be multiplied by one of {}", a, b);
  return broadcast({a.rows, 1, a.batch}, {1, b.cols, b.batch});
}

Shape square_shape(Var x) {
  require(x.rows() == x.cols(), "a square matrix is needed, not {}", x.shape());
  return x.shape();
}

Triangular value_of(const Triangle& t) {
  const Triangular stored{t.matrix.value()};
  return t.transposed ? stored.t() : stored;
}

/// Adds scale · a b to the gradient of x.
void add_product(Var x, const Tensor& a, const Tensor& b, double scale = 1, Part part = Part::all) {
  if (!x.needs_gradient()) return;
  Tape& tape = x.tape();
  const Shape shape = product_shape(a.shape(), b.shape());
  if (shape == x.shape() && part == Part::all) return tape.backend().gemm(x.gradient(), a, b, scale);
  const Tensor product = tape.allocate(shape);
  tape.backend().gemm(product, a, b, scale, part);
  x.add_gradient(Formula::copy, {product}, part);
}

/// Adds scale · aᵀ b to the gradient of t.
void add_inner_product(const Triangle& t, const Tensor& a, const Tensor& b, double scale) {
  add_product(t.matrix, (t.transposed ? b : a).t(), t.transposed ? a : b, scale, Part::lower);
}

void halve_diagonal(Backend& backend, const Tensor& a) {
  backend.map(a.diagonal(), Formula::multiply, {a.diagonal(), 0.5});
}

}  // namespace

Var matmul(Var a, Var b) {
  Tape& tape = a.tape();
  const Tensor y = tape.allocate(product_shape(a.shape(), b.shape()));
  tape.backend().gemm(y, a.value(), b.value());
  const auto adjoint = [=](const Tensor& g) {
    add_product(a, g, b.value().t());
    add_product(b, a.value().t(), g);
  };
  return tape.record(y, {a, b}, adjoint, Tape::Result::consumable);
}

Var matmul(Var b, const Triangle& t) {
  Tape& tape = b.tape();
  const Tensor y = tape.map(product_shape(b.shape(), square_shape(t.matrix)), Formula::copy, {b.value()});
  tape.backend().trmm(y, value_of(t));
  return tape.record(y, {b, t.matrix}, [=, &tape](const Tensor& g) {
    add_inner_product(t, b.value(), g, 1);
    tape.backend().trmm(g, value_of(t).t());
    b.give_gradient(g);
  });
}

Var solve(const Consumable& b, const Triangle& t) {
  Tape& tape = b.var().tape();
  const Tensor y = b.take(product_shape(b.var().shape(), square_shape(t.matrix)));
  tape.backend().trsm(y, value_of(t));
  return tape.record(y, {b.var(), t.matrix}, [=, &tape](const Tensor& g) {
    tape.backend().trsm(g, value_of(t).t());
    add_inner_product(t, y, g, -1);
    b.var().give_gradient(g);
  });
}

Var matmul(const Triangle& t, Var b) {
  product_shape(square_shape(t.matrix), b.shape());
  return transpose(matmul(transpose(b), t.t()));
}

Var solve(const Triangle& t, Var b) {
  product_shape(square_shape(t.matrix), b.shape());
  return transpose(solve(transpose(b), t.t()));
}

// With Φ taking the lower triangle and halving the diagonal, K̄ = Φ(S + Sᵀ), where S = L⁻ᵀ Φ(Lᵀ L̄) L⁻¹.
Triangle cholesky(const Consumable& k) {
  Tape& tape = k.var().tape();
  Backend& backend = tape.backend();
  const Tensor l = k.take(square_shape(k.var()));
  backend.potrf(l, tape.failure());
  backend.map(l, Formula::copy, {l}, Part::lower);
  return lower(tape.record(l, {k.var()}, [=, &tape, &backend](const Tensor& g) {
    backend.trmm(g.t(), {l});
    backend.map(g, Formula::copy, {g}, Part::lower);
    halve_diagonal(backend, g);
    backend.trsm(g, {l});
    backend.trsm(g.t(), {l});
    const Tensor gradient = tape.map(g.shape(), Formula::add, {g, g.t()}, Part::lower);
    halve_diagonal(backend, gradient);
    k.var().give_gradient(gradient);
  }));
}

Var log_determinant(const Triangle& factor) { return sum(log(square(diagonal(factor.matrix))), Per::matrix); }

// With α = K⁻¹ r, the gradient is −α for r and ½(α αᵀ − K⁻¹) for K, whose entries below the diagonal count
// twice. One n x n buffer holds in turn K, its factor, its inverse and its gradient.
Var gaussian_log_density(const Consumable& k, const Term& noise, Var r) {
  Tape& tape = r.tape();
  Backend& backend = tape.backend();
  const Consumable noisy = add_diagonal(k, noise);
  const Index n = noisy.var().rows();
  require(r.rows() == n && r.cols() == 1, "a covariance of {} needs a column of {} residuals, not {}",
          noisy.var().shape(), n, r.shape());
  const Tensor l = noisy.take(broadcast(noisy.var().shape(), r.shape()));
  backend.potrf(l, tape.failure());
  const Tensor whitened = tape.map({n, 1, l.batch()}, Formula::copy, {r.value()});
  backend.trsm(whitened.t(), Triangular{l}.t());

  const Tensor density = tape.map({1, 1, l.batch()}, Formula::square, {whitened});
  const double constant = -0.5 * static_cast<double>(n) * std::log(2 * std::numbers::pi);
  backend.map(density, Formula::multiply_add, {density, -0.5, constant});
  backend.map(density, Formula::subtract, {density, tape.map(density.shape(), Formula::log, {l.diagonal()})});

  return tape.record(density, {noisy.var(), r}, [=, &backend](const Tensor& g) {
    const Tensor& alpha = whitened;
    backend.trsm(alpha.t(), {l});
    r.add_gradient(Formula::scaled_difference, {g, 0.0, 0.0, alpha});
    if (!noisy.var().needs_gradient()) return;
    backend.potri(l);
    backend.map(l, Formula::scaled_difference, {g, alpha, alpha.t(), l}, Part::lower);
    halve_diagonal(backend, l);
    noisy.var().give_gradient(l);
  });
}

}  // namespace tapegp
