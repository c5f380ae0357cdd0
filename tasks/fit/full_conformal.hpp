#pragma once

#include <tapegp/tasks/fit/calibration.hpp>

namespace tapegp {

/// Full conformal prediction for an exact GP, in closed form. The calibration rows also inform the
/// prediction, and the guarantee is that of split conformal.
class FullConformal final : public PerQueryConformal {
 public:
  /// With rows that `model` was not trained on.
  /// Whether it rests on an exact GP.
  static bool suits(const Model& model);

  FullConformal(Model model, Dataset rows, int threads = 0);
  static std::shared_ptr<const PerQueryConformal> load(Archive archive, const Model& model,
                                                       const LoadOptions& options);

  [[nodiscard]] std::vector<CalibratedPrediction> predict(MatrixView x,
                                                          std::span<const PredictOptions> requests,
                                                          int threads,
                                                          const StrataOfBoth& strata) const override;
  void save(Archive archive) const override;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tapegp
