#pragma once

#include <tapegp/conformal/cross_conformal.hpp>
#include <tapegp/tasks/fit/calibration.hpp>

namespace tapegp {

/// CV+, with each fold's model.
class CrossValidated final : public PerQueryConformal {
 public:
  /// The `whole` model gives the mean and sd.
  CrossValidated(Model whole, std::vector<Model> folds, CrossConformal conformal)
      : whole_(std::move(whole)), folds_(std::move(folds)), conformal_(std::move(conformal)) {}
  static std::shared_ptr<const PerQueryConformal> load(Archive archive, const Model& whole,
                                                       const LoadOptions& options);

  [[nodiscard]] std::vector<CalibratedPrediction> predict(MatrixView x,
                                                          std::span<const PredictOptions> requests,
                                                          int threads,
                                                          const StrataOfBoth& strata) const override;
  void save(Archive archive) const override;

 private:
  Model whole_;
  std::vector<Model> folds_;
  CrossConformal conformal_;
};

}  // namespace tapegp
