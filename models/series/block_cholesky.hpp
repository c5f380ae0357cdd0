// Exact conditioning of a Structure's members on series, a block of rows at a time, in linear time.
#pragma once

#include <tapegp/autodiff/ops.hpp>
#include <tapegp/models/series/structure.hpp>

namespace tapegp {

/// For s ≥ t the kernel is u(s) · v(t), so all that earlier blocks say of later rows passes through one small
/// matrix. The members are the batch, and series that share their features and gaps are columns.
class BlockCholesky {
 public:
  /// Each block has `rows`, and looks `horizon` rows beyond them.
  BlockCholesky(Tape& tape, const Structure& structure, Index rows, Index horizon, Index columns);

  /// `features` has the block's rows and those beyond. `observed` is a column of 1, with 0 for a gap, where
  /// `y` is 0 too. The results last until the tape rewinds.
  void condition(Var features, Var observed, Var y);

  /// Each row's error, given all rows before it, over its sd.
  [[nodiscard]] Var innovations() const { return innovations_; }
  /// The logarithm of that sd.
  [[nodiscard]] Var log_sds() const { return log(diagonal(factor_.matrix)); }

  /// Given the rows up to j, the mean of row i > j is mean[i] + Σ loadings[i, k] innovations[k], over k ≤ j.
  struct Outlook {
    Var mean;
    Var loadings;
    Var variances;  ///< [i, j]: of row i, with its noise, given the rows up to j
  };
  [[nodiscard]] Outlook outlook() const;

  /// Hands on what the block has shown to the next.
  void finish_block();

 private:
  Tape& tape_;
  Index rows_;
  Arena arena_;
  Tensor variances_, decay_, growth_, decay_over_block_, sums_so_far_;
  Tensor explained_;  ///< the part of the terms' covariance that earlier blocks account for
  Tensor weights_;    ///< the terms' posterior mean
  Var features_, gains_, innovations_;
  Triangle factor_;
};

}  // namespace tapegp
