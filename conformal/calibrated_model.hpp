#pragma once

#include <tapegp/conformal/split.hpp>
#include <tapegp/conformal/split_conformal.hpp>
#include <tapegp/models/model.hpp>

namespace tapegp {

struct PredictOptions {
  double alpha = 0.1;  ///< the share of targets that may fall outside their interval
  int threads = 0;     ///< as in ModelOptions
};

/// mean, sd and latent_sd, with the conformal lower and upper.
struct CalibratedPrediction : Prediction, Intervals {};

/// A trained model with its calibration. It never changes, and any number of threads may predict from it.
class CalibratedModel {
 public:
  /// Calibrates on rows that `model` was not trained on.
  CalibratedModel(Model model, MatrixView x, std::span<const double> y, Score score = Score::normalized,
                  int threads = 0);

  /// With a calibration that was made for this model.
  CalibratedModel(Model model, SplitConformal calibration)
      : model_(std::move(model)), calibration_(std::move(calibration)) {}

  [[nodiscard]] CalibratedPrediction predict(MatrixView x, const PredictOptions& options = {}) const;
  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const SplitConformal& calibration() const { return calibration_; }

 private:
  Model model_;
  SplitConformal calibration_;
};

struct CalibrationOptions {
  double share = 0.25;  ///< of the rows, held out from training at random
  Score score = Score::normalized;
};

/// Splits the rows, trains on one part and calibrates on the other.
CalibratedModel fit(MatrixView x, std::span<const double> y, const ModelOptions& options = {},
                    const CalibrationOptions& calibration = {});
/// With a split of one's own, whose test rows are not used.
CalibratedModel fit(const Split& split, const ModelOptions& options = {}, Score score = Score::normalized);

}  // namespace tapegp
