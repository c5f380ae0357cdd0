#include <algorithm>
#include <cmath>

#include <tapegp/models/series/member_evidence.hpp>

namespace tapegp {

double MemberEvidence::forgetting(const TimeScales& scales) {
  // The memory is ten of the longest season, but enough to weigh members by, and short enough to adapt.
  constexpr double cycles = 10, fewest_rows = 40, most_rows = 400;
  return 1 - 1 / std::clamp(
                     scales.seasons.empty() ? cycles * scales.longest_unit : cycles * scales.seasons.back(),
                     fewest_rows, most_rows);
}

MemberEvidence::FadingSums::FadingSums(Arena& arena, double forgetting, Shape block)
    : earlier_(arena.zeros({1, block.cols, block.batch}, DType::f64)) {
  std::vector<double> of_block, of_earlier;
  for (Index j = 0; j < block.rows; ++j) {
    for (Index i = 0; i < block.rows; ++i)
      of_block.push_back(i < j ? 0 : i == j ? 1 : forgetting * of_block.back());
    of_earlier.push_back(forgetting * of_block[j]);
  }
  of_block_ = arena.copy_of(of_block, {block.rows, block.rows}, DType::f64);
  of_earlier_ = arena.copy_of(of_earlier, {block.rows, 1}, DType::f64);
}

Var MemberEvidence::FadingSums::within(Var block) const {
  Tape& tape = block.tape();
  return matmul(tape.constant(of_block_), block) + tape.constant(of_earlier_) * tape.constant(earlier_);
}

void MemberEvidence::FadingSums::add(Var block) {
  Tape& tape = block.tape();
  const Index last = block.rows() - 1;
  const Var own = matmul(tape.constant(of_block_.row_range(last, 1)), block);
  tape.backend().map(earlier_, Formula::multiply_add,
                     {earlier_, of_earlier_.row_range(last, 1), own.value()});
}

MemberEvidence::MemberEvidence(Tape& tape, const TimeScales& scales, Index rows, Index columns, Index members)
    : arena_(tape.backend()),
      squares_(arena_, forgetting(scales), {rows, columns, members}),
      log_sds_(arena_, forgetting(scales), {rows, 1, members}),
      rows_(arena_, forgetting(scales), {rows, 1}) {}

void MemberEvidence::observe(Var innovations, Var log_sds, std::vector<double> observed) {
  if (!has_started_) observed[0] = 0;  // its innovation is 0 too, as values are differences from it
  has_started_ = true;
  block_rows_ = innovations.tape().constant(column_major(observed, 1));
  block_squares_ = square(innovations);
  block_log_sds_ = log_sds * block_rows_;
}

MemberWeights MemberEvidence::weigh() const {
  constexpr double tiny = 1e-200;  // for a constant series
  const Var n = maximum(rows_.within(block_rows_), tiny);
  const Var noise = squares_.within(block_squares_) / n;
  const Var tempered =
      -temperature / 2 * n * log(noise + tiny) - temperature * log_sds_.within(block_log_sds_);
  const Var evidence = logsumexp(tempered, Per::entry);
  return {exp(tempered - evidence).read(), noise.read(), evidence.read(), n.read()};
}

void MemberEvidence::finish_block() {
  squares_.add(block_squares_);
  log_sds_.add(block_log_sds_);
  rows_.add(block_rows_);
}

}  // namespace tapegp
