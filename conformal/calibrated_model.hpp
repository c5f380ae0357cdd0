#pragma once

#include <variant>

#include <tapegp/conformal/full_conformal.hpp>
#include <tapegp/conformal/split.hpp>

namespace tapegp {

struct PredictOptions {
  double alpha = 0.1;  ///< the share of targets that may fall outside their interval
  int threads = 0;     ///< as in ModelOptions
};

/// `full` is for exact GPs and the normalized score.
enum class Conformal : std::uint8_t { split, full };
constexpr std::array<std::string_view, 2> conformal_names{"split", "full"};

constexpr std::string_view name_of(Conformal method) {
  return conformal_names.at(static_cast<std::size_t>(method));
}

struct CalibrationOptions {
  double share = 0.25;  ///< of the rows, held out from training at random
  Score score = Score::normalized;
  /// Unset it is `split`, except that the default model makes the most of its calibration rows: it trains on
  /// those beyond a few thousand, and takes `full` where it can.
  std::optional<Conformal> method;
};

/// A trained model with its calibration. It never changes, and any number of threads may predict from it.
class CalibratedModel {
 public:
  using Calibration = std::variant<SplitConformal, FullConformal>;

  /// Calibrates by split conformal, on rows that `model` was not trained on.
  CalibratedModel(Model model, MatrixView x, std::span<const double> y, Score score = Score::normalized,
                  int threads = 0);
  /// With a calibration that was made for this model.
  CalibratedModel(Model model, Calibration calibration)
      : model_(std::move(model)), calibration_(std::move(calibration)) {}

  [[nodiscard]] CalibratedPrediction predict(MatrixView x, const PredictOptions& options = {}) const;
  /// One result for each α, in little more time than one.
  [[nodiscard]] std::vector<CalibratedPrediction> predict_at(MatrixView x, std::span<const double> alphas,
                                                             int threads = 0) const;

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Calibration& calibration() const { return calibration_; }
  [[nodiscard]] Conformal method() const { return static_cast<Conformal>(calibration_.index()); }
  [[nodiscard]] Index calibration_rows() const;

 private:
  Model model_;
  Calibration calibration_;
};

/// Splits the rows, trains on one part and calibrates on the other.
CalibratedModel fit(MatrixView x, std::span<const double> y, const ModelOptions& options = {},
                    const CalibrationOptions& calibration = {});
/// With a split of one's own, whose test rows are not used.
CalibratedModel fit(const Split& split, const ModelOptions& options = {},
                    const CalibrationOptions& calibration = {});

/// Split conformal intervals around any prediction, one result for each α.
std::vector<CalibratedPrediction> with_intervals(const Prediction& prediction,
                                                 const SplitConformal& calibration,
                                                 std::span<const double> alphas);

}  // namespace tapegp
