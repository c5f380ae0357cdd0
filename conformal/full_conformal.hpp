#pragma once

#include <tapegp/conformal/split_conformal.hpp>
#include <tapegp/models/model.hpp>

namespace tapegp {

/// mean, sd and latent_sd, with the conformal lower and upper.
struct CalibratedPrediction : Prediction, Intervals {
  std::vector<Index> region;  ///< each query's, from 0, if it is calibrated by regions
};

/// Full conformal prediction for an exact GP, in closed form. The calibration rows also inform the
/// prediction, and the guarantee is that of split conformal.
class FullConformal {
 public:
  /// With rows that `model` was not trained on.
  FullConformal(Model model, Dataset rows, int threads = 0);

  /// One result for each request.
  [[nodiscard]] std::vector<CalibratedPrediction> predict(MatrixView x,
                                                          std::span<const PredictOptions> requests,
                                                          int threads = 0) const;
  [[nodiscard]] const Dataset& rows() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tapegp
