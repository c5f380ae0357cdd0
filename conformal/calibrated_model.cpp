#include <algorithm>

#include <tapegp/conformal/calibrated_model.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/conditioned.hpp>

namespace tapegp {
namespace {

SplitConformal calibrate(const Model& model, MatrixView x, std::span<const double> y, Score score,
                         int threads) {
  require_labelled_rows(x, y, "calibration");
  const Prediction prediction = model.predict(x, threads);
  return {y, prediction.mean, prediction.sd, score};
}

/// A few thousand rows fix the coverage to within a point. More are of more use to training.
Split without_surplus(const Split& split, std::uint64_t seed) {
  const Index held = split.calibration.rows();
  const Index needed = std::clamp<Index>((split.train.rows() + held) / 16, 2000, 20'000);
  if (held <= needed) return {split.train, split.calibration};
  const std::vector<Index> order = Random(seed, Random::Purpose::split).permutation(held);
  Split moved{split.train, split.calibration.take(std::span(order).first(needed))};
  moved.train.append(split.calibration.take(std::span(order).subspan(needed)));
  return moved;
}

}  // namespace

std::vector<CalibratedPrediction> with_intervals(const Prediction& prediction,
                                                 const SplitConformal& calibration,
                                                 std::span<const double> alphas) {
  std::vector<CalibratedPrediction> out;
  for (const double alpha : alphas)
    out.push_back({prediction, calibration.intervals(prediction.mean, prediction.sd, alpha)});
  return out;
}

CalibratedModel::CalibratedModel(Model model, MatrixView x, std::span<const double> y, Score score,
                                 int threads)
    : model_(std::move(model)), calibration_(calibrate(model_, x, y, score, threads)) {}

CalibratedPrediction CalibratedModel::predict(MatrixView x, const PredictOptions& options) const {
  return std::move(predict_at(x, {&options.alpha, 1}, options.threads)[0]);
}

std::vector<CalibratedPrediction> CalibratedModel::predict_at(MatrixView x, std::span<const double> alphas,
                                                              int threads) const {
  std::ranges::for_each(alphas, require_alpha);
  if (const auto* const full = std::get_if<FullConformal>(&calibration_))
    return full->predict(x, alphas, threads);
  return with_intervals(model_.predict(x, threads), std::get<SplitConformal>(calibration_), alphas);
}

Index CalibratedModel::calibration_rows() const {
  const auto* const full = std::get_if<FullConformal>(&calibration_);
  return full != nullptr ? full->rows().rows() : std::get<SplitConformal>(calibration_).rows();
}

CalibratedModel fit(MatrixView x, std::span<const double> y, const ModelOptions& options,
                    const CalibrationOptions& calibration) {
  require_labelled_rows(x, y, "given");
  return fit(hold_out(dataset_of(x, y), calibration.share, options.seed), options, calibration);
}

CalibratedModel fit(const Split& split, const ModelOptions& options, const CalibrationOptions& calibration) {
  const bool normalized = calibration.score == Score::normalized;
  require<OptionError>(calibration.method != Conformal::full || (is_exact(options.model) && normalized),
                       "full conformal prediction needs gp or ne-gp, and the normalized score");
  require_labelled_rows(split.calibration.x(), split.calibration.y, "calibration");
  if (calibration.method == Conformal::full) {
    const auto all = static_cast<double>(split.train.rows() + split.calibration.rows());
    require_memory(open_backend(options.device, options.threads),
                   3 * all * all * static_cast<double>(size_of(options.dtype)), "full conformal prediction",
                   "use split conformal");
  }
  const bool thrifty = options.model == ModelKind::automatic && !calibration.method;
  const Split moved = thrifty ? without_surplus(split, options.seed) : Split();
  const Split& rows = thrifty ? moved : split;
  const Model model = train({rows.train.x(), rows.train.y, {}, rows.train.names}, options);
  if (calibration.method == Conformal::full || (thrifty && normalized && model.state().is_one_exact_gp())) {
    return {model, FullConformal(model, rows.calibration, options.threads)};
  }
  return {model, rows.calibration.x(), rows.calibration.y, calibration.score, options.threads};
}

}  // namespace tapegp
