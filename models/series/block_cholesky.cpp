#include <tapegp/data/dataset.hpp>
#include <tapegp/models/series/block_cholesky.hpp>

namespace tapegp {

BlockCholesky::BlockCholesky(Tape& tape, const Structure& structure, Index rows, Index horizon, Index columns)
    : tape_(tape), rows_(rows), arena_(tape.backend()) {
  const Index terms = structure.terms(), members = structure.members();
  const auto kept = [&](Var value) {
    const Tensor copy = arena_.allocate_padded(value.shape(), DType::f64);
    tape.backend().map(copy, Formula::copy, {value.value()});
    return copy;
  };
  variances_ = arena_.copy_of(structure.variances(), {1, terms, members}, DType::f64);
  const Var rates = tape.constant(arena_.copy_of(structure.rates(), {1, terms, members}, DType::f64));
  const Var ages = cumsum(tape.constant(1, {rows + horizon, 1})) - 1;
  decay_ = kept(exp(-ages * rates));
  growth_ = kept(tape.constant(variances_) * exp(block(ages, 0, 0, rows, 1) * rates));
  decay_over_block_ = kept(exp(-static_cast<double>(rows) * rates));
  sums_so_far_ = kept(transpose(tril(tape.constant(1, {rows, rows}))));
  explained_ = arena_.zeros({terms, terms, members}, DType::f64);
  weights_ = arena_.zeros({terms, columns, members}, DType::f64);
}

void BlockCholesky::condition(Var features, Var observed, Var y) {
  features_ = features;
  const auto own_rows = [&](Var x) { return block(x, 0, 0, rows_, x.cols()); };
  const Var seen = own_rows(features) * observed;
  const Var u = seen * own_rows(tape_.constant(decay_));
  const Var v = seen * tape_.constant(growth_) - matmul(u, tape_.constant(explained_));
  factor_ = cholesky(add_diagonal(matmul(u, transpose(v)), 1));
  gains_ = solve(factor_, v);
  // L⁻¹ (y − u w), in an order that passes over the many columns only twice.
  const Var inverse = solve(factor_, add_diagonal(tape_.constant(0, {rows_, rows_}), 1));
  innovations_ = matmul(inverse, y);
  tape_.backend().gemm({innovations_.value(), true}, matmul(inverse, u).value(), weights_, -1);
}

BlockCholesky::Outlook BlockCholesky::outlook() const {
  const Var u = features_ * tape_.constant(decay_);
  const Var loadings = matmul(u, transpose(gains_));
  const Var before = 1 + matmul(square(features_), transpose(tape_.constant(variances_))) -
                     sum(matmul(u, tape_.constant(explained_)) * u, Per::row);
  return {matmul(u, tape_.constant(weights_)), loadings,
          before - matmul(square(loadings), tape_.constant(sums_so_far_))};
}

void BlockCholesky::finish_block() {
  Backend& backend = tape_.backend();
  backend.gemm({explained_, true}, gains_.value().t(), gains_.value());
  backend.gemm({weights_, true}, gains_.value().t(), innovations_.value());
  backend.map(explained_, Formula::multiply, {explained_, decay_over_block_});
  for (const Tensor& carried : {explained_, weights_})
    backend.map(carried, Formula::multiply, {carried, decay_over_block_.t()});
}

}  // namespace tapegp
