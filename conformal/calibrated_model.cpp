#include <algorithm>

#include <tapegp/conformal/calibrated_model.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/conditioned.hpp>

namespace tapegp {
namespace {

Model train_on(const Dataset& rows, const ModelOptions& options) {
  return train({rows.x(), rows.y, {}, rows.names}, options);
}

/// The upper cells of a tree over the training inputs, in the model's metric if it has learnt one. Each can
/// expect a few hundred calibration rows. Counting those that it gets would break the guarantee.
std::shared_ptr<const Partition> regions_of(MatrixView training, const Model& model, Index calibration_rows,
                                            const CalibrationOptions& options) {
  const Conditioned& gp = *model.state().members[0].gp;
  std::vector<double> metric;
  for (Index j = 0; j < training.cols; ++j) {
    const double scale =
        gp.metric.empty() ? Scaler::of(training, j).scale : gp.regressor->input_scalers()[j].scale;
    metric.push_back(scale == 0 ? 0 : (gp.metric.empty() ? 1 : gp.metric[j]) / scale);
  }
  require_alpha(options.alpha);
  // Each should also expect a few misses. Quantile heads spend half of the rows.
  const double share = std::max(1.0, 0.02 / options.alpha) * (options.score == Score::quantile ? 2 : 1) /
                       static_cast<double>(calibration_rows);
  const auto expecting = [&](double rows) {
    return static_cast<Index>(std::ceil(std::min(1.0, rows * share) * static_cast<double>(training.rows)));
  };
  return std::make_shared<Partition>(Partition::of(training, metric, expecting(800), expecting(250)));
}

HeldOut calibrate(const Model& model, MatrixView x, std::span<const double> y, Score score, int threads) {
  require_labelled_rows(x, y, "calibration");
  return HeldOut::calibrate(dataset_of(x, y), model.predict(x, threads), {}, {.score = score},
                            {model.summary().device, threads});
}

/// The ranks each predict their own rows, and then all calibrate on everyone's.
HeldOut calibrate(const Model& model, Split split, const ModelOptions& options,
                  const CalibrationOptions& calibration, bool by_regions) {
  const Ranks& ranks = options.ranks;
  const Prediction p = gathered(model.predict(split.calibration.x(), options.threads), ranks);
  const Dataset rows = ranks.gather(std::move(split.calibration));
  const MatrixView own = split.train.x();
  const Index step = ceil_div(ranks.total(own.rows), most_rows_for_neighbours);
  const std::vector<double> sample =
      ranks.gather(MatrixView{own.data, own.rows / step, own.cols, step * own.row_stride, own.col_stride});
  const MatrixView training = row_major(sample, own.cols);
  return HeldOut::calibrate(rows, p, training, calibration, {options.device, options.threads, options.seed},
                            by_regions ? regions_of(training, model, rows.rows(), calibration) : nullptr);
}

/// A few thousand rows fix the coverage to within a point. More are of more use to training.
void move_surplus(Split& split, const ModelOptions& options) {
  const Index held = split.calibration.rows();
  const Index all_held = options.ranks.total(held);
  const Index needed = ceil_div(
      held * std::clamp<Index>((options.ranks.total(split.train.rows()) + all_held) / 16, 2000, 20'000),
      all_held);
  if (held <= needed) return;
  const std::vector<Index> order = Random(options.seed, Random::Purpose::split).permutation(held);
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
         calibration.score == Score::quantile || options.ordinal || calibration.regions == true;
}

void require_possible(const Split& split, const ModelOptions& options,
                      const CalibrationOptions& calibration) {
  const Conformal method = calibration.method.value_or(Conformal::split);
  const bool normalized = calibration.score == Score::normalized;
  require<OptionError>(
      method == Conformal::split || !needs_split(split, options, calibration),
      "groups, bins, regions, a shift, the quantile score and ordinal targets need split conformal, not {}",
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
  require<OptionError>(
      calibration.regions != true || (calibration.bins == 0 && split.calibration.groups.empty()),
      "regions cannot be given with groups or bins");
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
    : CalibratedModel(model, calibrate(model, x, y, score, threads)) {}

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
  const Ranks& ranks = options.ranks;
  const bool automatic = options.model == ModelKind::automatic && !options.ordinal;
  const bool few = ranks.total(split.train.rows() + split.calibration.rows()) <= most_rows_for_neighbours;
  if (!ranks.alone() &&
      (calibration.method.value_or(Conformal::split) != Conformal::split || (automatic && few))) {
    ModelOptions alone = options;  // these need every row in one place
    alone.ranks = {};
    return fit({ranks.gather(std::move(split.train)), ranks.gather(std::move(split.calibration))}, alone,
               calibration);
  }
  if (calibration.method == Conformal::cross) {
    split.train.append(split.calibration);
    return cross_validate(split.train, options, calibration);
  }
  const bool thrifty = automatic && !calibration.method && !needs_split(split, options, calibration);
  if (thrifty) move_surplus(split, options);
  const Model model = train_on(split.train, options);
  if (calibration.method == Conformal::full ||
      (thrifty && calibration.score == Score::normalized && model.state().is_one_exact_gp()))
    return {model, FullConformal(model, std::move(split.calibration), options.threads)};
  const bool by_regions =
      calibration.regions.value_or(thrifty && ranks.total(split.train.rows()) > most_rows_for_neighbours);
  return {model, calibrate(model, std::move(split), options, calibration, by_regions)};
}

}  // namespace tapegp
