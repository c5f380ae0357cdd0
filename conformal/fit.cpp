#include <algorithm>
#include <utility>

#include <tapegp/conformal/fit.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/conditioned.hpp>

namespace tapegp {
namespace {

/// Class probabilities cannot be recalled, so there every row trains.
Copies copies_among(const Dataset& rows, const ModelOptions& options) {
  Copies copies(rows, options.ranks);
  if (options.ordinal) copies.agree = false;
  return copies;
}

Model train_on(const Dataset& training, const Copies& copies, const ModelOptions& options) {
  const std::optional<Dataset> distinct = without_copies(training, copies, options.ranks);
  return train(observations_of(distinct ? *distinct : training), options);
}

Predictor predictor_of(const Model& model, int threads) {
  return [model, threads](MatrixView x) { return model.predict(x, threads); };
}

/// For stand-ins, whose rows every rank has.
Trainer refitter(ModelOptions options) {
  options.ranks = {};
  options.training.checkpoint = nullptr;
  return [options](const Dataset& rows) {
    return predictor_of(train(observations_of(rows), options), options.threads);
  };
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

/// Evenly spaced rows of every rank: all that regions and a shift need of the training inputs.
std::vector<double> sample_inputs(MatrixView own, const Ranks& ranks) {
  const Index step = ceil_div(ranks.total(own.rows), most_rows_for_neighbours);
  return ranks.gather(MatrixView{own.data, own.rows / step, own.cols, step * own.row_stride, own.col_stride});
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

/// The held-out rows with plain new inputs.
ScoredRows with_new_inputs(const ScoredRows& scored) {
  return scored.take(places_where(scored.held_out(), [&](Index i) {
    return scored.kinds.empty() || scored.kinds[i] == familiarity::new_inputs;
  }));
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
    const ScoredRows own =
        ScoredRows::of(part.calibration, model.predict(part.calibration.x(), options.threads),
                       {familiarity.seen.relearnt(part.train, within)});
    folds.resize(folds.size() + with_new_inputs(own).rows.rows(), fold);
    scored.append(own);
  }
  const Model whole = train_on(rows, copies, options);
  const ScoredRows plain = with_new_inputs(scored);
  add_stand_ins(scored, familiarity, split, predictor_of(whole, options.threads), refitter(options),
                calibration.alpha);
  CalibratedModel::Calibration made{
      HeldOut::calibrate(std::move(scored), std::move(familiarity), {}, calibration, {}),
      {},
      {},
      Conformal::cross};
  made.held_out.is_random = split.is_random;
  if (!stands_in_for_new_inputs(made.held_out.familiarity) && !folds.empty() && folds.back() > 0) {
    models.erase(models.begin() + folds.back() + 1, models.end());
    const Predicted out_of_fold{.mean = plain.prediction.mean,
                                .sd = plain.prediction.sd,
                                .groups = {folds},
                                .weights = plain.weights};
    made.cross = {std::move(models), {plain.rows.y, out_of_fold, calibration.score}};
  }
  return {whole, std::move(made)};
}

/// Whether it asks for what split conformal alone can do.
bool needs_split(const Split& split, const ModelOptions& options, const CalibrationOptions& calibration) {
  return !split.calibration.groups.empty() || calibration.bins != 0 || calibration.shifted.cols > 0 ||
         calibration.score == Score::quantile || options.ordinal || calibration.regions == true;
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
  require<OptionError>(
      method != Conformal::full || split.calibration.subjects.empty(),
      "under full conformal prediction a subject's rows would inform each other; use split conformal or CV+");
  require_sound(split.train, "training");
  // Where whole subjects are held out, a rank may have none of them.
  if (split.calibration.rows() > 0 || options.ranks.alone()) require_sound(split.calibration, "calibration");
  require(split.calibration.columns == split.train.columns,
          "the calibration rows have {} inputs, but the training rows have {}", split.calibration.columns,
          split.train.columns);
  if (!split.is_random) require_new_subjects(split, options.ranks);
  if (method != Conformal::full) return;
  const auto all = static_cast<double>(split.train.rows() + split.calibration.rows());
  require_memory(open_backend(options.device, options.threads),
                 3 * all * all * static_cast<double>(size_of(options.dtype)), "full conformal prediction",
                 "use split conformal");
}

}  // namespace

ScoredModel::ScoredModel(const Split& split, const Trainer& train, double alpha) {
  const Copies copies(split.train);
  predict = train(without_copies(split.train, copies).value_or(split.train));
  familiarity.seen = SeenInputs::learn(split, copies);
  scored = ScoredRows::of(split.calibration, predict(split.calibration.x()), familiarity);
  add_stand_ins(scored, familiarity, split, predict, train, alpha);
}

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
  const bool automatic = options.model == ModelKind::automatic && !options.ordinal;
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
  // The default model makes the most of its rows, unless its user has chosen how they calibrate.
  const bool has_free_hand = automatic && split.is_random && !calibration.method &&
                             split.train.subjects.empty() && !needs_split(split, options, calibration);
  if (has_free_hand) move_surplus(split, options);

  const Copies copies = copies_among(split.train, options);
  const Model model = train_on(split.train, copies, options);
  const Predictor predict = predictor_of(model, options.threads);
  Familiarity familiarity{SeenInputs::learn(split, copies, ranks)};
  // The ranks each predict their own rows, and then all calibrate on everyone's.
  Prediction held = gathered(predict(split.calibration.x()), ranks);
  ScoredRows scored = ScoredRows::of(gathered(split.calibration, ranks), std::move(held), familiarity);
  add_stand_ins(scored, familiarity, split, predict, refitter(options), calibration.alpha, ranks);

  std::optional<FullConformal> full;
  if (calibration.method == Conformal::full ||
      (has_free_hand && calibration.score == Score::normalized && model.state().is_one_exact_gp())) {
    Dataset plain = with_new_inputs(scored).rows;
    if (plain.rows() > 0 && !stands_in_for_new_inputs(familiarity) &&
        (calibration.method || has_few_twins(plain)))
      full.emplace(model, std::move(plain), options.threads);
  }
  const bool by_regions = calibration.regions.value_or(has_free_hand && ranks.total(split.train.rows()) >
                                                                            most_rows_for_neighbours);
  const std::vector<double> sample = by_regions || calibration.shifted.cols > 0
                                         ? sample_inputs(split.train.x(), ranks)
                                         : std::vector<double>();
  const MatrixView training = row_major(sample, split.train.columns);
  const auto regions = by_regions ? regions_of(training, model, scored.held_out(), calibration) : nullptr;
  HeldOut held_out = HeldOut::calibrate(std::move(scored), std::move(familiarity), training, calibration,
                                        {options.device, options.threads, options.seed}, regions);
  held_out.is_random = split.is_random;
  return {model, {std::move(held_out), full, {}, full ? Conformal::full : Conformal::split}};
}

}  // namespace tapegp
