// CV+ (Barber, Candès, Ramdas and Tibshirani, 2021) on plain arrays: every row both trains and calibrates.
#pragma once

#include <tapegp/conformal/split_conformal.hpp>

namespace tapegp {

class CrossConformal {
 public:
  /// Each row as the model that did not see its fold predicts it. Its group is that fold. For the normalized
  /// and the absolute score.
  CrossConformal(std::span<const double> y, const Predicted& out_of_fold, Score score = Score::normalized)
      : CrossConformal(SplitConformal(y, out_of_fold, score).errors()) {}
  explicit CrossConformal(SplitConformal::Errors errors);

  /// From each fold's model's predictions of the queries. The coverage is usually about 1 − α; what is
  /// guaranteed is 1 − 2α − √(2 / rows). Groups and weights go in `strata`.
  [[nodiscard]] Intervals intervals(std::span<const Predicted> by_fold, const PredictOptions& options = {},
                                    const StrataOfBoth& strata = {}) const;
  [[nodiscard]] Index folds() const { return std::ssize(scores_); }
  [[nodiscard]] const SplitConformal::Errors& errors() const { return errors_; }

 private:
  SplitConformal::Errors errors_;
  std::vector<std::vector<double>> scores_;  ///< with their signs, fold by fold
  std::vector<Index> order_;                 ///< the rows that those are of
};

}  // namespace tapegp
