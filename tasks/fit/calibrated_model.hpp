#pragma once

#include <tapegp/conformal/promise.hpp>
#include <tapegp/models/model.hpp>
#include <tapegp/tasks/fit/calibration_options.hpp>

namespace tapegp {

/// mean, sd and latent_sd, with the conformal lower and upper.
struct CalibratedPrediction : Prediction, Intervals {
  std::vector<Index> region;  ///< each query's, from 0, if it is calibrated by regions
};

struct Calibration;

/// A trained model with its calibration. It never changes, and any number of threads may predict from it.
class CalibratedModel {
 public:
  /// Calibrates by split conformal, on rows that `model` was not trained on.
  CalibratedModel(const Model& model, MatrixView x, std::span<const double> y,
                  Score score = Score::normalized, int threads = 0);

  /// Give `groups` if the calibration rows had them.
  [[nodiscard]] CalibratedPrediction predict(MatrixView x, const PredictOptions& options = {},
                                             const Groups& groups = {}) const;
  /// One result for each request, in little more time than one. It uses the first one's threads.
  [[nodiscard]] std::vector<CalibratedPrediction> predict_each(MatrixView x,
                                                               std::span<const PredictOptions> requests,
                                                               const Groups& groups = {}) const;

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] Conformal method() const;
  [[nodiscard]] Index calibration_rows() const;
  [[nodiscard]] Promise promise() const;

  // For the library's own use.

  CalibratedModel(Model model, Calibration calibration);
  [[nodiscard]] const Calibration& calibration() const { return *calibration_; }

 private:
  Model model_;
  std::shared_ptr<const Calibration> calibration_;
};

}  // namespace tapegp
