// Training on a transformed target.
#pragma once

#include <tapegp/models/model.hpp>

namespace tapegp {

/// The options' transform; a `learnt` one is that on which a quick GP best predicts the rows that it leaves
/// out.
TargetScale choose_scale(const Observations& rows, Transform transform, const ModelOptions& options);

/// The same rows, with their targets and any known noise on that scale.
class OnScale {
 public:
  /// The rows must outlive it.
  OnScale(const Observations& rows, const TargetScale& scale);

  [[nodiscard]] Observations view() const;

 private:
  Observations rows_;
  std::vector<double> y_, noise_variances_;
};

/// For a part of a model, whose targets are already on their scale.
ModelOptions without_target_options(ModelOptions options);

/// Takes their targets from the scale back to the table's units.
void restore_outliers(ModelSummary& summary, const TargetScale& scale);

/// A named model of the transformed target.
Model train_transformed(const Observations& rows, const ModelOptions& given);

}  // namespace tapegp
