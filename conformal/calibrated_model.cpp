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
  require<OptionError>(calibration.share > 0 && calibration.share < 1,
                       "the calibration share is {}; it must lie between 0 and 1", calibration.share);
  require_labelled_rows(x, y, "given");
  const auto held = static_cast<Index>(std::ceil(calibration.share * static_cast<double>(x.rows)));
  require(x.rows - held >= 2, "{} rows are too few: {} would calibrate, and training needs at least 2",
          x.rows, held);
  const std::vector<Index> order = Random(options.seed, Random::Purpose::split).permutation(x.rows);
  const Dataset held_out = take_rows(x, y, std::span(order).first(held));
  const Dataset training = take_rows(x, y, std::span(order).subspan(held));
  return {train(training.x(), training.y, options), held_out.x(), held_out.y, calibration.score,
          options.threads};
}

}  // namespace tapegp
