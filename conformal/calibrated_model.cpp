#include <algorithm>

#include <tapegp/conformal/calibrated_model.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/conditioned.hpp>

namespace tapegp {
namespace {

Model train_on(const Dataset& rows, const ModelOptions& options) {
  return train({rows.x(), rows.y, {}, rows.names}, options);
}

HeldOut calibrate(const Model& model, const Dataset& rows, MatrixView training,
                  const CalibrationOptions& options, int threads, std::uint64_t seed) {
  require_labelled_rows(rows.x(), rows.y, "calibration");
  return HeldOut::calibrate(rows, model.predict(rows.x(), threads), training, options,
                            {model.summary().device, threads, seed});
}

/// A few thousand rows fix the coverage to within a point. More are of more use to training.
void move_surplus(Split& split, std::uint64_t seed) {
  const Index held = split.calibration.rows();
  const Index needed = std::clamp<Index>((split.train.rows() + held) / 16, 2000, 20'000);
  if (held <= needed) return;
  const std::vector<Index> order = Random(seed, Random::Purpose::split).permutation(held);
  split.train.append(split.calibration.take(std::span(order).subspan(needed)));
  split.calibration = split.calibration.take(std::span(order).first(needed));
}

CalibratedModel cross_validate(const Dataset& rows, const ModelOptions& options,
                               const CalibrationOptions& calibration) {
  std::vector<Model> models;
  std::vector<double> y, mean, sd;
  std::vector<Index> folds;
  for (Index fold = 0; fold < calibration.folds; ++fold) {
    const Split split = fold_out(rows, fold, calibration.folds, options.seed);
    const Prediction p =
        models.emplace_back(train_on(split.train, options)).predict(split.calibration.x(), options.threads);
    y.insert(y.end(), split.calibration.y.begin(), split.calibration.y.end());
    mean.insert(mean.end(), p.mean.begin(), p.mean.end());
    sd.insert(sd.end(), p.sd.begin(), p.sd.end());
    folds.resize(y.size(), fold);
  }
  return {train_on(rows, options),
          CrossValidated{models, {y, {.mean = mean, .sd = sd, .groups = {folds}}, calibration.score}}};
}

/// Whether it asks for what split conformal alone can do.
bool needs_split(const Split& split, const ModelOptions& options, const CalibrationOptions& calibration) {
  return !split.calibration.groups.empty() || calibration.bins != 0 || calibration.shifted.cols > 0 ||
         calibration.score == Score::quantile || options.ordinal;
}

void require_possible(const Split& split, const ModelOptions& options,
                      const CalibrationOptions& calibration) {
  const Conformal method = calibration.method.value_or(Conformal::split);
  const bool normalized = calibration.score == Score::normalized;
  require<OptionError>(
      method == Conformal::split || !needs_split(split, options, calibration),
      "groups, bins, a shift, the quantile score and ordinal targets need split conformal, not {}",
      name_of(method));
  require<OptionError>(method != Conformal::full || (is_exact(options.model) && normalized),
                       "full conformal prediction needs gp or ne-gp, and the normalized score");
  require<OptionError>(
      method != Conformal::cross || (calibration.folds >= 2 && calibration.score != Score::interval),
      "CV+ needs at least 2 folds, and the normalized or the absolute score");
  require<OptionError>(!options.ordinal || normalized,
                       "ordinal targets have a score of their own; leave the score out");
  require<OptionError>(calibration.bins >= 0 && (calibration.bins == 0 || split.calibration.groups.empty()),
                       "the count of bins cannot be negative, or be given with groups");
  require_labelled_rows(split.calibration.x(), split.calibration.y, "calibration");
  if (method != Conformal::full) return;
  const auto all = static_cast<double>(split.train.rows() + split.calibration.rows());
  require_memory(open_backend(options.device, options.threads),
                 3 * all * all * static_cast<double>(size_of(options.dtype)), "full conformal prediction",
                 "use split conformal");
}

}  // namespace

CalibratedModel::CalibratedModel(const Model& model, MatrixView x, std::span<const double> y, Score score,
                                 int threads)
    : CalibratedModel(
          model, calibrate(model, dataset_of(x, y), {}, {.score = score}, threads, ModelOptions().seed)) {}

CalibratedPrediction CalibratedModel::predict(MatrixView x, const PredictOptions& options,
                                              const Groups& groups) const {
  return std::move(predict_each(x, {&options, 1}, groups)[0]);
}

std::vector<CalibratedPrediction> CalibratedModel::predict_each(MatrixView x,
                                                                std::span<const PredictOptions> requests,
                                                                const Groups& groups) const {
  for (const PredictOptions& request : requests) validate(request);
  const int threads = requests.empty() ? 0 : requests[0].threads;
  if (const auto* const held = std::get_if<HeldOut>(&calibration_))
    return held->around(model_.predict(x, threads), x, groups, requests, threads);
  require(groups.codes.empty(), "the queries have groups, but the calibration rows had none");
  if (const auto* const full = std::get_if<FullConformal>(&calibration_))
    return full->predict(x, requests, threads);
  const auto& cross = std::get<CrossValidated>(calibration_);
  std::vector<Prediction> each;
  std::vector<Predicted> by_fold;
  for (const Model& model : cross.models) each.push_back(model.predict(x, threads));
  for (const Prediction& p : each) by_fold.push_back({p.mean, p.sd});
  const Prediction whole = model_.predict(x, threads);
  std::vector<CalibratedPrediction> out;
  for (const PredictOptions& request : requests)
    out.push_back({whole, cross.conformal.intervals(by_fold, request)});
  return out;
}

Index CalibratedModel::calibration_rows() const {
  if (const auto* const held = std::get_if<HeldOut>(&calibration_)) return held->rows();
  if (const auto* const full = std::get_if<FullConformal>(&calibration_)) return full->rows().rows();
  return std::ssize(std::get<CrossValidated>(calibration_).conformal.errors().values);
}

Strata CalibratedModel::strata() const {
  const auto* const held = std::get_if<HeldOut>(&calibration_);
  return held != nullptr ? held->strata() : Strata();
}

CalibratedModel fit(MatrixView x, std::span<const double> y, const ModelOptions& options,
                    const CalibrationOptions& calibration) {
  require_labelled_rows(x, y, "given");
  return fit(dataset_of(x, y), options, calibration);
}

CalibratedModel fit(const Dataset& rows, const ModelOptions& options, const CalibrationOptions& calibration) {
  require_labelled_rows(rows.x(), rows.y, "given");
  require(rows.groups.empty() || rows.groups.size() == rows.y.size(),
          "there are {} rows, but {} have a group", rows.y.size(), rows.groups.size());
  return fit(hold_out(rows, calibration.share, options.seed), options, calibration);
}

CalibratedModel fit(Split split, const ModelOptions& options, const CalibrationOptions& calibration) {
  require_possible(split, options, calibration);
  if (calibration.method == Conformal::cross) {
    split.train.append(split.calibration);
    return cross_validate(split.train, options, calibration);
  }
  const bool thrifty = options.model == ModelKind::automatic && !calibration.method &&
                       !needs_split(split, options, calibration);
  if (thrifty) move_surplus(split, options.seed);
  const Model model = train_on(split.train, options);
  if (calibration.method == Conformal::full ||
      (thrifty && calibration.score == Score::normalized && model.state().is_one_exact_gp()))
    return {model, FullConformal(model, std::move(split.calibration), options.threads)};
  return {model,
          calibrate(model, split.calibration, split.train.x(), calibration, options.threads, options.seed)};
}

}  // namespace tapegp
