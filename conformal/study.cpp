#include <atomic>
#include <chrono>
#include <future>
#include <set>

#include <tapegp/conformal/study.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/scaler.hpp>

namespace tapegp {
namespace {

double target_sd(const Dataset& rows) { return Scaler::of(row_major(rows.y, 1)).scale; }

void require_usable(const Split& split, double alpha) {
  const std::string shortfall = calibration_shortfall(split.calibration.rows(), alpha);
  require(shortfall.empty(),
          "too few rows: {} (a study calibrates on a fifth of a table); add rows or raise alpha", shortfall);
  require(split.train.rows() >= 2, "too few rows: training needs at least 2, but has {}", split.train.rows());
  for (const auto& [part, name] :
       {std::pair(&split.train, "training"), {&split.calibration, "calibration"}, {&split.test, "test"}}) {
    require(part->columns == split.train.columns, "the {} rows have {} inputs, but the training rows have {}",
            name, part->columns, split.train.columns);
    require_labelled_rows(part->x(), part->y, name);
  }
  require(target_sd(split.train) > 0,
          "the target is {} in every training row, so there is nothing to predict", split.train.y[0]);
}

StudyRun run_once(const Split& split, const Candidate& candidate, std::uint64_t seed,
                  const StudyOptions& options) try {
  if (options.on_start) options.on_start(candidate.name, seed);
  const auto start = std::chrono::steady_clock::now();
  const Predictor predictor = candidate.train(split.train, seed);
  const Prediction held_out = predictor.predict(split.calibration.x());
  const SplitConformal calibration(split.calibration.y, held_out.mean, held_out.sd, options.score);
  const Prediction test = predictor.predict(split.test.x());
  const Intervals intervals = calibration.intervals(test.mean, test.sd, options.alpha);
  return {.model = candidate.name,
          .seed = seed,
          .train_rows = split.train.rows(),
          .calibration_rows = split.calibration.rows(),
          .test_rows = split.test.rows(),
          .target_sd = target_sd(split.train),
          .seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
          .summary = predictor.summary,
          .metrics = measure(split.test.y, test.mean, test.sd, intervals, options.alpha)};
} catch (const InputError& error) {
  throw InputError(fmt::format("{}, seed {}: {}", candidate.name, seed, error.what()));
}

Study run_all(const std::function<Split(std::uint64_t)>& split_for, const std::vector<Candidate>& candidates,
              const StudyOptions& options) {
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
    require<OptionError>(candidate.train != nullptr, "the model '{}' has no train function", candidate.name);
    if (candidate.check) candidate.check(split_for(options.seeds[0]).train);
  }
  const std::size_t count = candidates.size() * seeds.size();
  Study study{options.alpha, options.score, std::vector<StudyRun>(count)};
  std::atomic<std::size_t> next = 0;
  const auto take_runs = [&] {
    for (std::size_t i = next++; i < count; i = next++) {
      const std::uint64_t seed = options.seeds[i % seeds.size()];
      study.runs[i] = run_once(split_for(seed), candidates[i / seeds.size()], seed, options);
    }
  };
  std::vector<std::future<void>> helpers;
  while (std::ssize(helpers) + 1 < options.runs_at_once && helpers.size() + 1 < count)
    helpers.push_back(std::async(std::launch::async, take_runs));
  take_runs();
  for (auto& helper : helpers) helper.get();
  return study;
}

}  // namespace

Split split_rows(MatrixView x, std::span<const double> y, std::uint64_t seed) {
  require_labelled_rows(x, y, "given");
  require(x.rows >= 3, "too few rows: {} cannot be split in three", x.rows);
  const std::vector<Index> shuffled = Random(seed, Random::Purpose::split).permutation(x.rows);
  const std::span order(shuffled);
  const Index fifth = ceil_div(x.rows, 5);
  return {take_rows(x, y, order.subspan(2 * fifth)), take_rows(x, y, order.subspan(fifth, fifth)),
          take_rows(x, y, order.first(fifth))};
}

Candidate candidate(const ModelOptions& options) {
  const auto train_one = [options](const Dataset& rows, std::uint64_t seed) {
    ModelOptions seeded = options;
    seeded.seed = seed;
    const Model model = train(rows.x(), rows.y, seeded);
    return Predictor{[model, threads = options.threads](MatrixView x) { return model.predict(x, threads); },
                     model.summary()};
  };
  return {std::string(name_of(options.model)), train_one,
          [options](const Dataset& rows) { require_trainable(rows.rows(), rows.columns, options); }};
}

Study run_study(MatrixView x, std::span<const double> y, const std::vector<Candidate>& candidates,
                const StudyOptions& options) {
  return run_all([&](std::uint64_t seed) { return split_rows(x, y, seed); }, candidates, options);
}

Study run_study(const Split& split, const std::vector<Candidate>& candidates, const StudyOptions& options) {
  return run_all([&](std::uint64_t) { return split; }, candidates, options);
}

}  // namespace tapegp
