#include <tapegp/conformal/calibrated_model.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

SplitConformal calibrate(const Model& model, MatrixView x, std::span<const double> y, Score score,
                         int threads) {
  require_labelled_rows(x, y, "calibration");
  const Prediction prediction = model.predict(x, threads);
  return {y, prediction.mean, prediction.sd, score};
}

}  // namespace

CalibratedModel::CalibratedModel(Model model, MatrixView x, std::span<const double> y, Score score,
                                 int threads)
    : model_(std::move(model)), calibration_(calibrate(model_, x, y, score, threads)) {}

CalibratedPrediction CalibratedModel::predict(MatrixView x, const PredictOptions& options) const {
  require_alpha(options.alpha);
  Prediction prediction = model_.predict(x, options.threads);
  Intervals intervals = calibration_.intervals(prediction.mean, prediction.sd, options.alpha);
  return {std::move(prediction), std::move(intervals)};
}

CalibratedModel fit(MatrixView x, std::span<const double> y, const ModelOptions& options,
                    const CalibrationOptions& calibration) {
  require_labelled_rows(x, y, "given");
  return fit(hold_out(dataset_of(x, y), calibration.share, options.seed), options, calibration.score);
}

CalibratedModel fit(const Split& split, const ModelOptions& options, Score score) {
  return {train({split.train.x(), split.train.y, {}, split.train.names}, options), split.calibration.x(),
          split.calibration.y, score, options.threads};
}

}  // namespace tapegp
