#pragma once

#include <tapegp/conformal/cross_conformal.hpp>
#include <tapegp/conformal/held_out.hpp>
#include <tapegp/conformal/split.hpp>

namespace tapegp {

/// CV+, with each fold's model.
struct CrossValidated {
  std::vector<Model> models;
  CrossConformal conformal;
};

/// A trained model with its calibration. It never changes, and any number of threads may predict from it.
class CalibratedModel {
 public:
  using Calibration = std::variant<HeldOut, FullConformal, CrossValidated>;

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
  [[nodiscard]] Conformal method() const { return static_cast<Conformal>(calibration_.index()); }
  [[nodiscard]] Index calibration_rows() const;
  /// The groups and weights of the calibration rows, if they have any.
  [[nodiscard]] Strata strata() const;

 private:
  Model model_;
  Calibration calibration_;
};

/// Splits the rows, trains on one part and calibrates on the other.
CalibratedModel fit(MatrixView x, std::span<const double> y, const ModelOptions& options = {},
                    const CalibrationOptions& calibration = {});
/// The same; if the rows have groups, the coverage holds within each.
CalibratedModel fit(const Dataset& rows, const ModelOptions& options = {},
                    const CalibrationOptions& calibration = {});
/// With a split of one's own, whose test rows are not used.
CalibratedModel fit(Split split, const ModelOptions& options = {},
                    const CalibrationOptions& calibration = {});

}  // namespace tapegp
