// What the default model chooses among. Each keeps any option that its user has changed, and sets the rest.
#pragma once

#include <tapegp/models/model.hpp>

namespace tapegp {

/// A GP on rows in a random order, so that the last few are a fair sample.
struct GpCandidate {
  GpCandidate(Dataset shuffled, const ModelOptions& given);

  /// Trains it again without the gross outliers, if there are any, and returns those.
  std::vector<Outlier> set_outliers_aside(const ModelOptions& given);
  /// Whether it beats a constant. On few rows its many parameters can fit pure noise, and leave-one-out
  /// errors do not show that. So unless its likelihood leaves no doubt, it is fitted again for
  /// cross-validation.
  [[nodiscard]] bool finds_signal(const ModelOptions& given) const;

  /// The last rows, which `left_out` is of.
  [[nodiscard]] Observations judged() const { return rows.view().last(std::ssize(left_out.mean)); }
  [[nodiscard]] std::vector<double> errors() const { return residuals(judged().y, left_out.mean); }
  [[nodiscard]] std::vector<double> all_errors(int threads) const;

  Dataset rows;
  Model model;
  Prediction left_out;
};

Model train_network(const Observations& rows, Index width, Index steps, const ModelOptions& given);
/// A tree under a network, or the network alone if the leaves add little; with a local scale if one helps.
Model train_tree_candidate(const Observations& rows, const ModelOptions& given);
Model train_constant(const Observations& rows, const ModelOptions& given);

}  // namespace tapegp
