// Ops that pick entries out, or move them.
#include <algorithm>

#include <tapegp/autodiff/ops.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

/// x's gradient, for a term that covers only some of it.
Tensor gradient_so_far(Var x) {
  const Output gradient = x.gradient();
  if (!gradient.accumulate) x.tape().backend().map(gradient, Formula::copy, {0.0});
  return gradient.tensor;
}

/// The part of x that `view` picks out of a tensor.
template <class View>
Var part(Var x, const View& view) {
  return x.tape().record(view(x.value()), {x}, [=](const Tensor& g) {
    x.tape().backend().map({view(gradient_so_far(x)), true}, Formula::copy, {g});
  });
}

/// a in the top left corner, b from (row, col), and zeros elsewhere.
Var joined(Var a, Var b, Index row, Index col) {
  Tape& tape = a.tape();
  const Shape shape{std::max(a.rows(), row + b.rows()), std::max(a.cols(), col + b.cols()),
                    broadcast({1, 1, a.shape().batch}, {1, 1, b.shape().batch}).batch};
  const auto part_a = [=](const Tensor& t) { return t.block(0, 0, a.rows(), a.cols()); };
  const auto part_b = [=](const Tensor& t) { return t.block(row, col, b.rows(), b.cols()); };
  const bool gapless = a.rows() * a.cols() + b.rows() * b.cols() == shape.rows * shape.cols;
  const Tensor y = gapless ? tape.allocate(shape) : tape.map(shape, Formula::copy, {0.0});
  tape.backend().map(part_a(y), Formula::copy, {a.value()});
  tape.backend().map(part_b(y), Formula::copy, {b.value()});
  return tape.record(y, {a, b}, [=](const Tensor& g) {
    a.add_gradient(Formula::copy, {part_a(g)});
    b.add_gradient(Formula::copy, {part_b(g)});
  });
}

}  // namespace

Var stacked(Var a, Var b) { return joined(a, b, a.rows(), 0); }
Var side_by_side(Var a, Var b) { return joined(a, b, 0, a.cols()); }

Var transpose(Var x) {
  return x.tape().record(x.value().t(), {x}, [=](const Tensor& g) { x.give_gradient(g.t()); });
}

Var reshape(Var x, Shape shape) {
  require(std::min({shape.rows, shape.cols, shape.batch}) >= 0 && shape.size() == x.shape().size(),
          "{} cannot be reshaped to {}", x.shape(), shape);
  Tape& tape = x.tape();
  const auto reshaped = [&tape](const Tensor& from, Shape to) {
    const Tensor dense = tape.arena().allocate(from.shape(), tape.dtype());
    tape.backend().map(dense, Formula::copy, {from});
    return Tensor(dense.data(), dense.dtype(), to);
  };
  return tape.record(reshaped(x.value(), shape), {x},
                     [=](const Tensor& g) { x.give_gradient(reshaped(g, x.shape())); });
}

Var diagonal(Var x) {
  require(x.rows() == x.cols(), "diagonal needs a square matrix, not {}", x.shape());
  return part(x, [](const Tensor& t) { return t.diagonal(); });
}

Var block(Var x, Index row, Index col, Index rows, Index cols) {
  require(std::min({row, col, rows, cols}) >= 0 && row + rows <= x.rows() && col + cols <= x.cols(),
          "a block of {} x {} at ({}, {}) does not lie within {}", rows, cols, row, col, x.shape());
  return part(x, [=](const Tensor& t) { return t.block(row, col, rows, cols); });
}

Var tril(Var x) {
  return x.tape().record(x.tape().map(x.shape(), Formula::copy, {x.value()}, Part::lower), {x},
                         [=](const Tensor& g) { x.add_gradient(Formula::copy, {g}, Part::lower); });
}

Var add_diagonal(const Consumable& k, const Term& d) {
  Tape& tape = k.var().tape();
  const Index n = k.var().rows();
  const Shape added = d.var ? d.var.shape() : Shape{};
  require(k.var().cols() == n && added.cols == 1 && (added.rows == 1 || added.rows == n),
          "{} cannot be added to the diagonal of {}: give a square matrix, and a number or one per row",
          added, k.var().shape());
  const Tensor y = k.take(broadcast(k.var().shape(), added));
  tape.backend().map({y.diagonal(), true}, Formula::copy, {d.var ? Operand(d.var.value()) : d.constant});
  const auto adjoint = [=](const Tensor& g) {
    d.var.add_gradient(Formula::copy, {g.diagonal()});
    k.var().give_gradient(g);
  };
  return tape.record(y, {k.var(), d.var}, adjoint, Tape::Result::consumable);
}

RowIndices row_indices(Arena& arena, std::span<const Index> rows, Index batch) {
  require(batch > 0 && std::ssize(rows) % batch == 0, "{} row numbers do not make {} equal lists",
          rows.size(), batch);
  RowIndices result{arena.allocate({std::ssize(rows) / batch, 1, batch}, DType::i64)};
  for (const Index row : rows) {
    require(row >= 0, "the row number {} is negative", row);
    result.bound = std::max(result.bound, row + 1);
  }
  write_indices(arena.backend(), result.indices, rows);
  return result;
}

Var gather(Var x, const RowIndices& rows) {
  Tape& tape = x.tape();
  require(rows.bound <= x.rows(), "row {} cannot be gathered from {} rows", rows.bound - 1, x.rows());
  const Tensor y = tape.allocate(broadcast(rows.indices.shape(), {1, x.cols(), x.shape().batch}));
  tape.backend().gather(y, x.value(), rows.indices);
  return tape.record(y, {x}, [=, &tape](const Tensor& g) {
    tape.backend().scatter_add(gradient_so_far(x), g, rows.indices);
  });
}

}  // namespace tapegp
