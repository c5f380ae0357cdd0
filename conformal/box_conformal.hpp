// Conformal intervals that cover several outputs together.
#pragma once

#include <tapegp/conformal/split_conformal.hpp>
#include <tapegp/engine/matrix.hpp>

namespace tapegp {

/// An output's score is how far out its predictive distribution must be taken, as a normal score, to reach
/// its target. A row's is the largest of those. So the outputs share α by what their errors really have in
/// common, where Bonferroni's rule assumes the worst.
class BoxConformal {
 public:
  /// All that calibration keeps.
  struct Scores {
    std::vector<std::vector<double>> of_outputs;  ///< below 0 where a row lacks the output
    std::vector<Index> groups;
    std::vector<double> weights;
    std::vector<Index> kinds;
    Index stand_ins = 0;

    [[nodiscard]] Strata strata() const { return {{groups}, weights, kinds, stand_ins}; }
  };

  explicit BoxConformal(Scores scores);
  /// `y` has a column for each output, with NaN where one is missing. Each prediction has a mean and an sd,
  /// and may have curves and a range.
  BoxConformal(MatrixView y, std::span<const Predicted> outputs, const Strata& strata = {});

  /// It fills `by_output`.
  [[nodiscard]] Intervals intervals(std::span<const Predicted> outputs, const PredictOptions& options = {},
                                    const Strata& strata = {}) const;

  [[nodiscard]] Index rows() const { return std::ssize(scores_.of_outputs[0]) - scores_.stand_ins; }
  /// The rows that have every output, which alone calibrate a box.
  [[nodiscard]] std::vector<Index> complete_rows() const;
  [[nodiscard]] const Scores& scores() const { return scores_; }

 private:
  /// None where no held-out row has the scores.
  using Pools = std::optional<ScorePools>;
  [[nodiscard]] Pools pools_of(const std::vector<double>& scores) const;
  [[nodiscard]] std::vector<double> largest_scores() const;

  Scores scores_;
  Pools together_;
  std::vector<Pools> each_;
};

}  // namespace tapegp
