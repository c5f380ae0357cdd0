#pragma once

#include <tapegp/conformal/cross_conformal.hpp>
#include <tapegp/conformal/held_out.hpp>
#include <tapegp/data/split.hpp>

namespace tapegp {

/// CV+, with each fold's model.
struct CrossValidated {
  std::vector<Model> models;
  CrossConformal conformal;
};

/// A trained model with its calibration. It never changes, and any number of threads may predict from it.
class CalibratedModel {
 public:
  /// The held-out scores can answer every query. Full conformal and CV+ make more of the rows, and answer in
  /// their place for plain new inputs.
  struct Calibration {
    HeldOut held_out;
    std::optional<FullConformal> full;
    std::optional<CrossValidated> cross;
    Conformal method = Conformal::split;
  };

  /// Calibrates by split conformal, on rows that `model` was not trained on.
  CalibratedModel(const Model& model, MatrixView x, std::span<const double> y,
                  Score score = Score::normalized, int threads = 0);
  /// With a calibration that was made for this model.
  CalibratedModel(Model model, Calibration calibration)
      : model_(std::move(model)), calibration_(std::move(calibration)) {}

  /// Give `groups` if the calibration rows had them.
  [[nodiscard]] CalibratedPrediction predict(MatrixView x, const PredictOptions& options = {},
                                             const Groups& groups = {}) const;
  /// One result for each request, in little more time than one. It uses the first one's threads.
  [[nodiscard]] std::vector<CalibratedPrediction> predict_each(MatrixView x,
                                                               std::span<const PredictOptions> requests,
                                                               const Groups& groups = {}) const;

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Calibration& calibration() const { return calibration_; }
  [[nodiscard]] Conformal method() const { return calibration_.method; }
  [[nodiscard]] Index calibration_rows() const { return calibration_.held_out.rows(); }
  [[nodiscard]] Promise promise() const { return calibration_.held_out.promise(); }

 private:
  /// By full conformal or CV+.
  [[nodiscard]] std::vector<CalibratedPrediction> predict_new_inputs(MatrixView x,
                                                                     std::span<const PredictOptions> requests,
                                                                     int threads) const;

  Model model_;
  Calibration calibration_;
};

}  // namespace tapegp
