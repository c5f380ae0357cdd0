#include <atomic>
#include <chrono>
#include <future>
#include <set>

#include <tapegp/data/copies.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/data/scaler.hpp>
#include <tapegp/engine/interruption.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/tasks/fit/held_out.hpp>
#include <tapegp/tasks/study.hpp>

namespace tapegp {
namespace {

double target_sd(const Dataset& rows) { return Scaler::of(row_major(rows.y, 1)).scale; }

/// A subject's rows count as one.
Index independent_rows(const Dataset& rows, Index count) {
  return rows.subjects.empty() ? count : std::ssize(distinct_keys(keys_of(rows.subjects)));
}

void require_usable(const Split& split, double alpha) {
  const std::string shortfall =
      calibration_shortfall(independent_rows(split.calibration, split.calibration.rows()), alpha,
                            split.calibration.subjects.empty() ? "rows" : "subjects");
  require(shortfall.empty(),
          "too few rows: {} (a study calibrates on a fifth of a table); add rows or raise alpha", shortfall);
  require(split.train.rows() >= 2, "too few rows: training needs at least 2, but has {}", split.train.rows());
  for (const auto& [part, name] :
       {std::pair(&split.train, "training"), {&split.calibration, "calibration"}, {&split.test, "test"}}) {
    require(part->columns == split.train.columns, "the {} rows have {} inputs, but the training rows have {}",
            name, part->columns, split.train.columns);
    require_sound(*part, name);
  }
  require(target_sd(split.train) > 0,
          "the target is {} in every training row, so there is nothing to predict", split.train.y[0]);
}

using Calibrated =
    std::function<std::vector<CalibratedPrediction>(const Dataset&, std::vector<PredictOptions>)>;

/// Also notes in `run` how the model was made.
Calibrated train_and_calibrate(const Split& split, const Candidate& candidate, const StudyOptions& study,
                               StudyRun& run) {
  if (candidate.options) {
    ModelOptions options = *candidate.options;
    options.seed = run.seed;
    const CalibratedModel model =
        fit(Split{split.train, split.calibration, {}, split.is_random}, options, study.calibration());
    run.summary = model.model().summary();
    run.method = model.method();
    run.promise = model.promise();
    run.calibration_rows = model.calibration_rows();
    run.train_rows = run.rows - run.test_rows - (run.method == Conformal::cross ? 0 : run.calibration_rows);
    return [model, threads = options.threads](const Dataset& rows, std::vector<PredictOptions> requests) {
      for (PredictOptions& request : requests) request.threads = threads;
      return model.predict_each(rows.x(), requests, {rows.groups, rows.group_names});
    };
  }
  const ScoredModel model(
      split, [&](const Dataset& rows) { return candidate.trained(rows, run.seed); }, study.alpha);
  const HeldOut held = HeldOut::calibrate(model.scored, model.familiarity, split.is_random,
                                          study.calibration(), {.seed = run.seed});
  run.promise = held.promise();
  run.calibration_rows = held.scoring->rows();
  return [held, predict = model.predict](const Dataset& rows, const std::vector<PredictOptions>& requests) {
    Prediction p = predict(rows.x());
    const RowStrata strata = held.strata_of(p, rows.x(), {rows.groups, rows.group_names}, 0);
    return held.around(p, rows.x(), strata, requests, 0);
  };
}

SetMetrics measure_sets(const Dataset& test, const CalibratedPrediction& p) {
  SetMetrics metrics;
  metrics.add(test.y, row_major(p.probabilities, std::ssize(p.classes)), p.sets);
  return metrics;
}

BoxMetrics measure_boxes(const Dataset& test, const CalibratedPrediction& p) {
  BoxMetrics metrics;
  metrics.add(test.output_matrix(), p.by_output);
  return metrics;
}

/// Where each output is covered by itself, the mean of theirs.
double coverage_of(const Dataset& test, const CalibratedPrediction& p, const PredictOptions& asked) {
  if (p.has_labels) return measure_sets(test, p).coverage();
  if (p.outputs.empty()) return measure(test.y, p, asked.alpha).coverage;
  const BoxMetrics boxes = measure_boxes(test, p);
  if (asked.outputs != Cover::each) return boxes.coverage();
  double total = 0;
  for (const Slice& slice : boxes.by_output({})) total += slice.metrics.coverage;
  return total / static_cast<double>(p.outputs.size());
}

void measure_classes(const Split& split, const CalibratedPrediction& p, StudyRun& run) {
  run.by_target = run.sets.emplace(measure_sets(split.test, p)).by_class(split.train.class_names);
  const std::vector<double> shares = shares_of_classes(split.train, std::ssize(p.classes));
  SetMetrics baseline;
  baseline.add(split.test.y, {shares.data(), split.test.rows(), std::ssize(shares), 0, 1}, p.sets);
  run.log_loss_of_shares = baseline.log_loss();
}

void measure_outputs(const Dataset& test, const CalibratedPrediction& p, StudyRun& run) {
  run.by_target = measure_boxes(test, p).by_output(test.output_names);
  for (Index k = 0; const Prediction& output : p.outputs)
    run.rmse_of_outputs.push_back(rmse_where_present(test.output_matrix().column(k++), output.mean));
}

StudyDetails details_of(const Calibrated& predict, const Split& split, CalibratedPrediction prediction,
                        const StudyOptions& study) {
  const bool is_one_number = !prediction.has_labels && prediction.outputs.empty();
  StudyDetails details{split.test, std::move(prediction)};
  std::vector<PredictOptions> requests;
  for (const double level : {0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02})
    requests.push_back(study.request(level));
  for (std::size_t i = 0; const CalibratedPrediction& p : predict(split.test, requests)) {
    const PredictOptions& asked = requests[i++];
    if (!p.warning.empty()) continue;
    const double raw =
        is_one_number
            ? measure(split.test.y, gaussian_intervals(p.mean, p.sd, asked.alpha), asked.alpha).coverage
            : 0;
    details.levels.push_back({1 - asked.alpha, raw, coverage_of(split.test, p, asked)});
  }
  if (split.test.columns > 1 || !split.test.groups.empty() || !is_one_number) return details;
  constexpr int points = 600;
  const Extent train = Extent::of(split.train.x());
  const Extent test = Extent::of(split.test.x());
  for (int i = 0; i <= points; ++i)
    details.curve_x.push_back(std::lerp(std::min(train.lowest, test.lowest),
                                        std::max(train.highest, test.highest), 1.0 * i / points));
  details.curve = predict({.inputs = details.curve_x, .columns = 1}, {study.request(study.alpha)})[0];
  return details;
}

std::vector<Slice> group_slices(const Dataset& test, const CalibratedPrediction& p, double alpha) {
  if (!p.region.empty()) return measure_by_group(test.y, p, {p.region}, alpha);
  if (!test.groups.empty()) return measure_by_group(test.y, p, {test.groups, test.group_names}, alpha);
  const Bins bins = Bins::of(p.mean, std::min<Index>(5, test.rows()));
  return measure_by_group(test.y, p, {bins.codes(p.mean), bins.names()}, alpha);
}

StudyRun run_once(const Split& split, const Candidate& candidate, std::uint64_t seed,
                  const StudyOptions& options) try {
  if (options.on_start) options.on_start(candidate.name, seed);
  const auto start = std::chrono::steady_clock::now();
  StudyRun run{.model = candidate.name,
               .seed = seed,
               .rows = split.train.rows() + split.calibration.rows() + split.test.rows(),
               .train_rows = split.train.rows(),
               .calibration_rows = split.calibration.rows(),
               .test_rows = split.test.rows(),
               .target_sd = target_sd(split.train)};
  const Calibrated predict = train_and_calibrate(split, candidate, options, run);
  const CalibratedPrediction test = predict(split.test, {options.request(options.alpha)})[0];
  run.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  run.chance = likely_coverage(
      independent_rows(split.calibration, run.promise.rows),
      independent_rows(split.test, test.outputs.empty()
                                       ? run.test_rows
                                       : std::max<Index>(1, measure_boxes(split.test, test).rows())),
      options.alpha);
  if (test.has_labels || !test.outputs.empty()) {
    test.has_labels ? measure_classes(split, test, run) : measure_outputs(split.test, test, run);
    run.metrics.conformal.coverage = coverage_of(split.test, test, options.request(options.alpha));
  } else {
    run.metrics = measure(split.test.y, test.mean, test.sd, test, options.alpha);
    run.by_width = measure_by_width(split.test.y, test, options.alpha);
    run.by_group = group_slices(split.test, test, options.alpha);
  }
  if (options.details && seed == options.seeds[0]) run.details = details_of(predict, split, test, options);
  return run;
} catch (const InputError& error) {
  throw InputError(fmt::format("{}, seed {}: {}", candidate.name, seed, error.what()));
}

}  // namespace

Study run_study(const std::function<Split(std::uint64_t)>& split_for,
                const std::vector<Candidate>& candidates, const StudyOptions& options) {
  require<OptionError>(!candidates.empty() && !options.seeds.empty(),
                       "a study needs at least one model and one seed");
  std::set<std::uint64_t> seeds;
  for (const std::uint64_t seed : options.seeds) {
    require<OptionError>(seeds.insert(seed).second, "the seed {} is given twice", seed);
    require_usable(split_for(seed), options.alpha);
  }
  std::set<std::string> names;
  for (const Candidate& candidate : candidates) {
    require<OptionError>(names.insert(candidate.name).second,
                         "two of the study's models are named '{}'; give each its own name", candidate.name);
    require<OptionError>(candidate.train || candidate.options, "the model '{}' has no train function",
                         candidate.name);
    if (!candidate.options) continue;
    const Dataset rows = split_for(options.seeds[0]).train;
    require_trainable(rows.rows(), rows.columns, *candidate.options);
  }
  const std::size_t count = candidates.size() * seeds.size();
  Study study{options.alpha, options.score, std::vector<StudyRun>(count)};
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> has_failed = false;
  const auto take_runs = [&] {
    try {
      for (std::size_t i = next++; i < count && !has_failed; i = next++) {
        const std::uint64_t seed = options.seeds[i % seeds.size()];
        study.runs[i] = run_once(split_for(seed), candidates[i / seeds.size()], seed, options);
      }
    } catch (...) {
      has_failed = true;
      throw;
    }
  };
  // Once one thread has failed or been interrupted, the others give up their runs.
  const auto help = [&] {
    struct GivenUp {};
    const Interruption interruption([&] {
      if (has_failed) throw GivenUp();
    });
    try {
      take_runs();
    } catch (const GivenUp&) {
      return;
    }
  };
  std::vector<std::future<void>> helpers;
  while (std::ssize(helpers) + 1 < options.runs_at_once && helpers.size() + 1 < count)
    helpers.push_back(std::async(std::launch::async, help));
  take_runs();
  for (auto& helper : helpers) helper.get();
  return study;
}

Predictor Candidate::trained(const Dataset& rows, std::uint64_t seed) const {
  require<OptionError>(train || options, "the model '{}' has no train function", name);
  if (!options) return train(rows, seed);
  ModelOptions seeded = *options;
  seeded.seed = seed;
  return [model = tapegp::train(rows.view(), seeded), threads = seeded.threads](MatrixView x) {
    return model.predict(x, threads);
  };
}

Candidate candidate(const ModelOptions& options) {
  return {.name = std::string(name_of(options.model)), .options = options};
}

Study run_study(MatrixView x, std::span<const double> y, const std::vector<Candidate>& candidates,
                const StudyOptions& options) {
  require_labelled_rows(x, y, "given");
  const Dataset given = dataset_of(x, y);
  const Dataset rows = without_pasting(given).value_or(given);
  return run_study([&](std::uint64_t seed) { return split_rows(rows, seed); }, candidates, options);
}

Study run_study(const Split& split, const std::vector<Candidate>& candidates, const StudyOptions& options) {
  return run_study([&](std::uint64_t) { return split; }, candidates, options);
}

}  // namespace tapegp
