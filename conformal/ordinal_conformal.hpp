// Conformal sets of ordered classes, from any model's probabilities.
#pragma once

#include <tapegp/conformal/score_pools.hpp>
#include <tapegp/engine/matrix.hpp>

namespace tapegp {

/// A set runs from the likeliest class, each way, until a class falls below a calibrated probability. So it
/// is never empty and has no gap.
class OrdinalConformal {
 public:
  /// All that calibration keeps.
  struct Scores {
    std::vector<double> classes;  ///< ascending
    std::vector<double> values;
    std::vector<Index> groups;
    std::vector<double> weights;
    std::vector<Index> kinds;
    Index stand_ins = 0;

    [[nodiscard]] Strata strata() const { return {{groups}, weights, kinds, stand_ins}; }
  };

  explicit OrdinalConformal(Scores scores);
  /// `probabilities` has a column for each class. A target that is no class counts as a miss.
  OrdinalConformal(std::span<const double> y, std::span<const double> classes, MatrixView probabilities,
                   const Strata& strata = {});

  /// `lower` and `upper` are each set's first and last class.
  [[nodiscard]] Intervals sets(MatrixView probabilities, double alpha, const Strata& strata = {}) const;
  [[nodiscard]] Index rows() const { return std::ssize(scores_.values) - scores_.stand_ins; }
  [[nodiscard]] const Scores& scores() const { return scores_; }

 private:
  Scores scores_;
  ScorePools pools_;
};

}  // namespace tapegp
