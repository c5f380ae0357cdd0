#include <tapegp/autodiff/ops.hpp>
#include <tapegp/data/linear_fit.hpp>

namespace tapegp {

LinearFit::LinearFit(MatrixView x, std::span<const double> y, Index fitted, double ridge)
    : slopes(x.cols), errors(y.begin(), y.end()) {
  const Parameters none;
  Tape tape(none, open_backend(Device::cpu, 1), Tape::Mode::prediction);
  const Var a = tape.constant(x.row_range(0, fitted));
  const Triangle l = cholesky(add_diagonal(matmul(transpose(a), a), ridge * static_cast<double>(fitted)));
  const Var found =
      solve(l.t(), solve(l, matmul(transpose(a), tape.constant(row_major(y.first(fitted), 1)))));
  if (tape.failed()) return;
  slopes = found.read();
  for (Index j = 0; j < x.cols; ++j) {
    for (Index i = 0; i < x.rows; ++i) errors[i] -= slopes[j] * x(i, j);
  }
}

}  // namespace tapegp
