// Sums, taken in a fixed order.
#include <algorithm>

#include <tapegp/cuda/calls.hpp>
#include <tapegp/cuda/kernels.hpp>
#include <tapegp/engine/operands.hpp>

namespace tapegp::cuda {

// A long sum is shared among threads, whose partial sums are then summed in the same way.
void map(Call call, const Output& out, Formula formula, const Operands& operands, Part part) {
  constexpr Index terms_per_thread = 32;
  const Shape domain = map_domain(out.tensor, operands);
  Shape shape = out.tensor.shape();
  if (shape.size() == 0) return;
  const Index terms = domain.size() / shape.size();
  if (terms <= terms_per_thread)
    return kernels::map(call.context.stream, out, formula, operands, part, domain, {});

  const kernels::Shares shares{ceil_div(terms, terms_per_thread), shape.rows < domain.rows   ? &Shape::rows
                                                                  : shape.cols < domain.cols ? &Shape::cols
                                                                                             : &Shape::batch};
  shape.*shares.axis = shares.count;
  const Arena::Scope scope(call.scratch);
  const Tensor partial = call.scratch.allocate(shape, out.tensor.dtype());
  kernels::map(call.context.stream, partial, formula, operands, part, domain, shares);
  map(call, out, Formula::copy, {partial});
}

// With W = 2 · amplitude · gradient ∘ slope, the gradient for the point aᵢ is Σⱼ Wᵢⱼ (aᵢ − bⱼ), and likewise
// for bⱼ. W exists for a panel of columns at a time.
void covariance_adjoint(Call call, const CovarianceGradient& out, const Covariance& k,
                        const Tensor& gradient) {
  const Index n = gradient.rows();
  const Index m = gradient.cols();
  const Index batch = gradient.batch();
  const Index width = std::min(m, std::clamp<Index>((Index{1} << 25) / (n * batch), 32, 2048));
  const Tensor panel = call.scratch.allocate({n, width, batch}, gradient.dtype());
  const Tensor terms = call.scratch.allocate(kernels::covariance_tiles(panel.shape()), gradient.dtype());
  const Tensor row_sums = call.scratch.allocate({n, 1, batch}, gradient.dtype());
  const Tensor column_sums = call.scratch.allocate({m, 1, batch}, gradient.dtype());

  for (Index col = 0; col < m; col += width) {
    const Index cols = std::min(width, m - col);
    const Index row =
        k.part == Part::lower ? std::min(col, n) : 0;  // so the diagonal starts at the panel's corner
    const Index rows = n - row;
    const Tensor a = k.a.row_range(row, rows);
    const Tensor b = k.b.row_range(col, cols);
    const Tensor w = panel.block(0, 0, rows, cols);
    const Shape tiles = kernels::covariance_tiles(w.shape());
    const Tensor own_terms = terms.block(0, 0, tiles.rows, tiles.cols);
    kernels::covariance_weights(call.context.stream, w, own_terms, {k.profile, k.amplitude, a, b, k.part},
                                gradient.block(row, col, rows, cols));

    const bool accumulate = col > 0;
    map(call, {out.amplitude, accumulate}, Formula::copy, {own_terms});
    if (is_rough(k.profile)) {
      for (Index d = 0; d < a.cols(); ++d) {
        const Tensor from = a.col_range(d, 1);
        const Tensor to = b.col_range(d, 1).t();
        map(call, {out.a.block(row, d, rows, 1), accumulate}, Formula::scaled_difference, {w, from, 1.0, to});
        map(call, out.b.block(col, d, cols, 1).t(), Formula::scaled_difference, {w, to, 1.0, from});
      }
      continue;
    }
    map(call, {row_sums.row_range(row, rows), accumulate}, Formula::copy, {w});
    map(call, column_sums.row_range(col, cols).t(), Formula::copy, {w});
    gemm(call, {out.a.row_range(row, rows), accumulate}, w, b);
    gemm(call, out.b.row_range(col, cols), w.t(), a);
  }
  if (is_rough(k.profile)) return;
  map(call, out.a, Formula::scaled_difference, {1.0, k.a, row_sums, out.a});
  map(call, out.b, Formula::scaled_difference, {1.0, k.b, column_sums, out.b});
}

}  // namespace tapegp::cuda
