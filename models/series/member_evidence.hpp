// How well each member has forecast each series so far, one step ahead.
#pragma once

#include <tapegp/autodiff/ops.hpp>
#include <tapegp/models/series/structure.hpp>

namespace tapegp {

/// After each row of a block: batches of column-major matrices, with a column for each series.
struct MemberWeights {
  std::vector<double> weights;    ///< of each member, which add up to 1
  std::vector<double> noises;     ///< each member's variance of the noise
  std::vector<double> evidence;   ///< the logarithm of the sum of their tempered likelihoods
  std::vector<double> rows_seen;  ///< and not yet forgotten: one column for all
};

/// Each member's likelihood, with the size of the noise integrated out. Old rows are slowly forgotten, as
/// real series change their ways.
class MemberEvidence {
 public:
  /// The power of the likelihood. No member is the truth, so the full one would trust the best too much.
  static constexpr double temperature = 0.5;
  /// How much a row counts beside the next.
  static double forgetting(const TimeScales& scales);

  MemberEvidence(Tape& tape, const TimeScales& scales, Index rows, Index columns, Index members);

  /// The next block. A series' first row only sets its level.
  void observe(Var innovations, Var log_sds, std::vector<double> observed);
  [[nodiscard]] MemberWeights weigh() const;
  void finish_block();

 private:
  /// Running sums down the columns of a series of blocks, in which old rows fade.
  class FadingSums {
   public:
    FadingSums(Arena& arena, double forgetting, Shape block);
    /// After each row of the next block.
    [[nodiscard]] Var within(Var block) const;
    void add(Var block);

   private:
    Tensor of_block_, of_earlier_;  ///< what each row's sum takes of each
    Tensor earlier_;
  };

  Arena arena_;
  FadingSums squares_, log_sds_, rows_;
  Var block_squares_, block_log_sds_, block_rows_;
  bool has_started_ = false;
};

}  // namespace tapegp
