#pragma once

#include <tapegp/models/composites/transformed_target.hpp>
#include <tapegp/models/model.hpp>

namespace tapegp {

/// A coregionalised GP of the standardised outputs, taken back to their units. An output may also have a
/// model of its own; then their quantiles are blended.
class SeveralOutputs final : public Component {
 public:
  static constexpr std::string_view key = "several_outputs";

  struct Output {
    /// From the joint GP's prediction of it.
    [[nodiscard]] Prediction restored(Prediction p) const;

    TransformedTarget::Form form;
    Scaler scaler;  ///< on the form's scale
    std::optional<Model> own;
    double joint_weight = 1;
  };

  SeveralOutputs(SharedComponent joint, std::vector<Output> outputs);
  static SharedComponent load(Archive archive, const Loading& loading);

  [[nodiscard]] Prediction predict(MatrixView x, int threads) const override;
  void save(Archive archive) const override;
  [[nodiscard]] const GaussianProcess& first_gp() const override { return joint_->first_gp(); }

 private:
  SharedComponent joint_;
  std::vector<Output> outputs_;
};

}  // namespace tapegp
