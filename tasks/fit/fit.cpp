#include <algorithm>
#include <utility>

#include <tapegp/data/keys.hpp>
#include <tapegp/data/partition.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>
#include <tapegp/models/inference/exact.hpp>
#include <tapegp/models/presets.hpp>
#include <tapegp/tasks/fit/cross_validated.hpp>
#include <tapegp/tasks/fit/fit.hpp>
#include <tapegp/tasks/fit/full_conformal.hpp>

namespace tapegp {
namespace {

/// An ordered class is not recalled, so every row trains.
Copies copies_among(const Dataset& rows, const ModelOptions& options) {
  Copies copies(rows, options.ranks);
  if (options.ordinal) copies.agree = false;
  return copies;
}

Model train_on(const Dataset& training, const Copies& copies, const ModelOptions& options) {
  const std::optional<Dataset> distinct = without_copies(training, copies, options.ranks);
  return train((distinct ? *distinct : training).view(), options);
}

Predictor predictor_of(const Model& model, int threads) {
  return [model, threads](MatrixView x) { return model.predict(x, threads); };
}

/// For stand-ins, whose rows every rank has.
Trainer refitter(ModelOptions options) {
  options.ranks = {};
  options.training.checkpoint = nullptr;
  return
      [options](const Dataset& rows) { return predictor_of(train(rows.view(), options), options.threads); };
}

/// The upper cells of a tree over the training inputs, in the model's metric if it has learnt one. Each can
/// expect a few hundred calibration rows. Counting those that it gets would break the guarantee.
std::shared_ptr<const Partition> regions_of(MatrixView training, const Model& model, const ScoredRows& scored,
                                            const CalibrationOptions& options) {
  const GaussianProcess& gp = model.component()->first_gp();
  const bool is_learnt = !gp.metric.empty() && !gp.regressor->has_network();  // else it is not of the inputs
  std::vector<double> metric;
  for (Index j = 0; j < training.cols; ++j) {
    const double scale = is_learnt ? gp.regressor->input_scalers()[j].scale : Scaler::of(training, j).scale;
    metric.push_back(scale == 0 ? 0 : (is_learnt ? gp.metric[j] : 1) / scale);
  }
  require_alpha(options.alpha);
  // Each should also expect a few misses, in each group and bin. Quantile heads spend half of the rows.
  constexpr double most_expected = 800;
  constexpr double fewest_expected = 250;
  constexpr double alpha_of_those = 0.02;
  const Index others = std::max<Index>(1, options.bins) *
                       std::max<Index>(1, std::ssize(distinct_keys(keys_of(scored.rows.groups))));
  const double share = std::max(1.0, alpha_of_those / options.alpha) *
                       (options.score == Score::quantile ? 2 : 1) * static_cast<double>(others) /
                       static_cast<double>(scored.held_out());
  const auto expecting = [&](double rows) {
    return static_cast<Index>(std::ceil(std::min(1.0, rows * share) * static_cast<double>(training.rows)));
  };
  return std::make_shared<Partition>(
      Partition::of(training, metric, expecting(most_expected), expecting(fewest_expected)));
}

/// Evenly spaced rows of every rank: all that regions and a shift need of the training inputs.
std::vector<double> sample_inputs(MatrixView own, const Ranks& ranks) {
  const Index step = ceil_div(ranks.total(own.rows), most_rows_for_neighbours);
  return ranks.gather(MatrixView{own.data, own.rows / step, own.cols, step * own.row_stride, own.col_stride});
}

/// A few thousand rows fix the coverage to within a point. More are of more use to training.
void move_surplus(Split& split, const ModelOptions& options) {
  const Index held = split.calibration.rows();
  const Index all_held = options.ranks.total(held);
  // A few hundred fix it to within two points, which is worth more than that on a small table.
  constexpr Index fewest = 300, enough = 2000, most = 20'000;
  constexpr Index rows_for_each_held = 8, on_large_tables = 16;
  const Index all_rows = options.ranks.total(split.train.rows()) + all_held;
  const Index wanted = std::max(std::clamp(all_rows / rows_for_each_held, fewest, enough),
                                std::min(all_rows / on_large_tables, most));
  const Index needed = ceil_div(held * wanted, all_held);
  if (held <= needed) return;
  const std::vector<Index> order = Random(options.seed, Random::Purpose::split).permutation(held);
  split.train.append(split.calibration.take(std::span(order).subspan(needed)));
  split.calibration = split.calibration.take(std::span(order).first(needed));
}

ScoredRows plain_rows(const ScoredRows& scored) {
  return scored.take(with_new_inputs(scored.kinds, scored.held_out()));
}

HeldOut calibrate(Scores scores, const Split& split, const Model& model, const ModelOptions& options,
                  const CalibrationOptions& calibration) {
  const bool by_regions = calibration.regions.value_or(false);
  const std::vector<double> sample = by_regions || calibration.shifted.cols > 0
                                         ? sample_inputs(split.train.x(), options.ranks)
                                         : std::vector<double>();
  const MatrixView training = row_major(sample, split.train.columns);
  const Expansion& expansion = model.component()->first_gp().regressor->expansion();
  const auto regions =
      by_regions ? regions_of(expansion(training).x(), model, scores.scored, calibration) : nullptr;
  return HeldOut::calibrate(std::move(scores.scored), std::move(scores.familiarity), split.is_random,
                            calibration, {options.device, options.threads, options.seed}, expansion, training,
                            regions);
}

bool stands_in_for_new_inputs(const Familiarity& familiarity) {
  return std::ranges::count(familiarity.refitted, familiarity::new_inputs) > 0;
}

/// Under full conformal the calibration rows inform each other, which flatters those that have a twin among
/// them.
bool has_few_twins(const Dataset& rows) {
  constexpr Index rows_for_each_twin = 10;
  return rows_for_each_twin * Sets(keys_of(rows.x())).rows_with_a_twin() <= rows.rows();
}

/// Beyond, a query takes too long, and the calibration rows are a small share.
constexpr Index most_rows_for_full_conformal = 2000;

/// The calibration rows inform a query through the GP, which misleads where the networks have found it far
/// off.
bool gains_by_full_conformal(const Model& model) {
  constexpr double least_loss = 0.875;  // of any candidate, over the GP's
  const ModelSummary& summary = model.summary();
  return summary.classes == 0 && FullConformal::suits(model) &&
         summary.rows <= most_rows_for_full_conformal &&
         std::ranges::all_of(summary.trials, [](const Trial& trial) { return trial.error >= least_loss; });
}

/// Where full conformal prediction would let the calibration rows inform a fit to each output by itself.
std::optional<Model> refit_of_outputs(const Split& split, const ModelOptions& options) {
  if (split.train.output_names.empty() || split.train.rows() > most_rows_for_full_conformal) return {};
  Dataset all = split.train;
  all.append(split.calibration);
  return train(all.view(), options);
}

/// `split` has every row for training.
CalibratedModel cross_validate(const Split& split, const ModelOptions& options,
                               const CalibrationOptions& calibration) {
  const Dataset& rows = split.train;
  const Copies copies = copies_among(rows, options);
  Familiarity familiarity{SeenInputs::learn(split, copies)};
  std::vector<Model> models;
  ScoredRows scored{rows.take({})};
  std::vector<Index> folds;
  for (Index fold = 0; fold < calibration.folds; ++fold) {
    const Split part = fold_out(rows, fold, calibration.folds, options.seed);
    const Copies within = copies_among(part.train, options);
    const Model& model = models.emplace_back(train_on(part.train, within, options));
    require<OptionError>(model.summary().classes == 0,
                         "CV+ gives intervals, not sets of classes; use split conformal");
    const ScoredRows own =
        ScoredRows::of(part.calibration, model.predict(part.calibration.x(), options.threads),
                       {familiarity.seen.relearnt(part.train, within)});
    folds.resize(folds.size() + plain_rows(own).rows.rows(), fold);
    scored.append(own);
  }
  const Model whole = train_on(rows, copies, options);
  scored.prediction.range = whole.summary().target_range;
  const ScoredRows plain = plain_rows(scored);
  add_stand_ins(scored, familiarity, split, predictor_of(whole, options.threads), refitter(options),
                calibration.alpha);
  const bool has_enough = !stands_in_for_new_inputs(familiarity) && !folds.empty() && folds.back() > 0;
  Calibration made{calibrate({std::move(familiarity), std::move(scored)}, split, whole, options, calibration),
                   Conformal::cross};
  if (has_enough) {
    models.erase(models.begin() + folds.back() + 1, models.end());
    const Predicted out_of_fold{.mean = plain.prediction.mean,
                                .sd = plain.prediction.sd,
                                .groups = {folds},
                                .curves = plain.prediction.curves,
                                .range = whole.summary().target_range};
    made.per_query = std::make_shared<CrossValidated>(
        whole, std::move(models), CrossConformal(plain.rows.y, out_of_fold, calibration.score));
  }
  return {whole, std::move(made)};
}

/// Whether the model is chosen from the rows, and its user has not said how they calibrate. Then it makes the
/// most of them.
bool has_free_hand(const Split& split, const ModelOptions& options, const CalibrationOptions& calibration) {
  return !preset_of(options).gp && split.is_random && !calibration.method && split.train.subjects.empty() &&
         split.train.groups.empty() && calibration.bins == 0 && calibration.regions != true &&
         calibration.shifted.cols == 0 && calibration.score != Score::quantile;
}

void require_new_subjects(const Split& split, const Ranks& ranks) {
  std::vector<Index> trained = ranks.gather(split.train.subjects);
  std::ranges::sort(trained);
  const auto is_known = [&](Index subject) {
    return subject >= 0 && std::ranges::binary_search(trained, subject);
  };
  require(
      !ranks.any(std::ranges::any_of(split.calibration.subjects, is_known)),
      "some calibration rows are of subjects that also train, so they cannot promise anything for a new one; "
      "calibrate on other subjects, or name no subject");
}

void require_possible(const Split& split, const ModelOptions& options,
                      const CalibrationOptions& calibration) {
  const Conformal method = calibration.method.value_or(Conformal::split);
  const bool normalized = calibration.score == Score::normalized;
  const std::optional<Specification> gp = preset_of(options).gp;
  require<OptionError>(
      split.train.view().has_one_number() ||
          (method == Conformal::split && normalized && calibration.bins == 0),
      "classes and several outputs are calibrated by split conformal, with a score of their own and no bins");
  require<OptionError>(method != Conformal::full ||
                           (gp && gp->inference(gp->sizes)->name() == ExactInference::key && normalized),
                       "full conformal prediction has a closed form only for an exact GP: it needs gp or "
                       "ne-gp, and the normalized score");
  require<OptionError>(method != Conformal::cross ||
                           (calibration.folds >= 2 && (normalized || calibration.score == Score::absolute)),
                       "CV+ needs at least 2 folds, and the normalized or the absolute score of an error");
  require<OptionError>(
      method != Conformal::cross || calibration.bins == 0,
      "under CV+ each fold's model would put rows in other bins; use groups, or split conformal");
  require<OptionError>(
      method != Conformal::cross || (calibration.regions != true && calibration.shifted.cols == 0),
      "under CV+ every row calibrates, which leaves none to learn regions or a shift from; use split "
      "conformal");
  require<OptionError>(method != Conformal::cross || !options.ordinal,
                       "CV+ gives intervals, not sets of classes; for an ordinal target use split conformal");
  require<OptionError>(!options.ordinal || normalized,
                       "ordinal targets have a score of their own; leave the score out");
  require<OptionError>(calibration.bins >= 0, "the count of bins cannot be negative");
  require<OptionError>(
      method != Conformal::full || split.calibration.subjects.empty(),
      "under full conformal prediction a subject's rows would inform each other; use split conformal or CV+");
  require_sound(split.train, "training");
  // Where whole subjects are held out, a rank may have none of them.
  if (split.calibration.rows() > 0 || options.ranks.alone()) require_sound(split.calibration, "calibration");
  require(split.calibration.columns == split.train.columns,
          "the calibration rows have {} inputs, but the training rows have {}", split.calibration.columns,
          split.train.columns);
  require(split.calibration.output_names.size() == split.train.output_names.size(),
          "the calibration rows and the training rows have different outputs");
  require(split.calibration.rows() == 0 || split.calibration.class_names == split.train.class_names,
          "the calibration rows need the training rows' list of classes, in the same order");
  if (!split.is_random) require_new_subjects(split, options.ranks);
  if (method != Conformal::full) return;
  const auto all = static_cast<double>(split.train.rows() + split.calibration.rows());
  require_memory(open_backend(options.device, options.threads),
                 3 * all * all * static_cast<double>(size_of(options.dtype)), "full conformal prediction",
                 "use split conformal");
}

}  // namespace

CalibratedModel fit(MatrixView x, std::span<const double> y, const ModelOptions& options,
                    const CalibrationOptions& calibration) {
  require_labelled_rows(x, y, "given");
  return fit(dataset_of(x, y), options, calibration);
}

CalibratedModel fit(const Dataset& rows, const ModelOptions& options, const CalibrationOptions& calibration) {
  require_sound(rows, "given");
  const std::optional<Dataset> once = without_pasting(rows, options.ranks);
  return fit(hold_out(once ? *once : rows, calibration.share, options.seed, options.ranks), options,
             calibration);
}

CalibratedModel fit(Split split, const ModelOptions& options, const CalibrationOptions& calibration) {
  require_possible(split, options, calibration);
  const Ranks& ranks = options.ranks;
  const bool automatic = !preset_of(options).gp;
  const bool few = ranks.total(split.train.rows() + split.calibration.rows()) <= most_rows_for_neighbours;
  if (!ranks.alone() &&
      (calibration.method.value_or(Conformal::split) != Conformal::split || (automatic && few))) {
    ModelOptions alone = options;  // these need every row in one place
    alone.ranks = {};
    for (Dataset* part : {&split.train, &split.calibration}) *part = gathered(std::move(*part), ranks);
    return fit(std::move(split), alone, calibration);
  }
  if (calibration.method == Conformal::cross) {
    split.train.append(std::exchange(split.calibration, split.train.take({})));
    return cross_validate(split, options, calibration);
  }
  const bool free_hand = has_free_hand(split, options, calibration);
  if (free_hand) move_surplus(split, options);

  const Copies copies = copies_among(split.train, options);
  const Model model = train_on(split.train, copies, options);
  Scores scores = Scores::of(split, copies, predictor_of(model, options.threads), refitter(options),
                             calibration.alpha, ranks);

  std::shared_ptr<const FullConformal> full;
  if (calibration.method == Conformal::full ||
      (free_hand && calibration.score == Score::normalized && gains_by_full_conformal(model))) {
    Dataset plain = plain_rows(scores.scored).rows;
    if (plain.rows() > 0 && !stands_in_for_new_inputs(scores.familiarity) &&
        (calibration.method || has_few_twins(plain)))
      full = std::make_shared<FullConformal>(model, std::move(plain), options.threads);
  }
  CalibrationOptions chosen = calibration;
  chosen.regions =
      calibration.regions.value_or(free_hand && ranks.total(split.train.rows()) > most_rows_for_neighbours);
  return {
      model,
      {calibrate(std::move(scores), split, model, options, chosen), full ? Conformal::full : Conformal::split,
       full, free_hand ? refit_of_outputs(split, options) : std::nullopt}};
}

}  // namespace tapegp
