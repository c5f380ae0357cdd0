// The study: train, calibrate and test each model on each seed.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <tapegp/conformal/metrics.hpp>
#include <tapegp/conformal/set_metrics.hpp>
#include <tapegp/tasks/fit/fit.hpp>

namespace tapegp {

/// A row of the study's table.
struct Candidate {
  std::string name;
  /// For a model of your own, which the study calibrates by split conformal.
  std::function<Predictor(const Dataset& train, std::uint64_t seed)> train;
  std::optional<ModelOptions> options;  ///< or else, for one of tapegp's

  /// Whichever of those it has.
  [[nodiscard]] Predictor trained(const Dataset& rows, std::uint64_t seed) const;
};

/// One of tapegp's models. The study's seeds replace the options' own.
Candidate candidate(const ModelOptions& options);

/// What a report draws.
struct StudyDetails {
  struct Level {
    double nominal, raw, conformal;  ///< coverages
  };

  Dataset test;
  CalibratedPrediction prediction;
  std::vector<Level> levels;
  std::vector<double> curve_x;  ///< if there is one input: points across its range
  CalibratedPrediction curve;
};

struct StudyRun {
  std::string model;
  std::uint64_t seed = 0;
  Index rows = 0;  ///< in all
  Index train_rows = 0;
  Index calibration_rows = 0;
  Index test_rows = 0;
  double target_sd = 0;  ///< of the training rows
  double seconds = 0;    ///< to train, calibrate and test
  std::optional<ModelSummary> summary;
  Conformal method = Conformal::split;
  Promise promise;
  Metrics metrics;
  Interval chance{};  ///< where a sound method's coverage lies 9 times in 10, with this many rows
  std::vector<Slice> by_width;
  std::vector<Slice> by_group;  ///< or by region; with neither, by bins of the prediction
  std::optional<StudyDetails> details;
  // Of classes or of several outputs, `metrics` has only the coverage.
  std::optional<SetMetrics> sets;
  double log_loss_of_shares = 0;  ///< of the classes in the training rows, as a baseline
  std::vector<Slice> by_target;   ///< by class, or by output
  std::vector<double> rmse_of_outputs;
};

struct StudyOptions {
  std::vector<std::uint64_t> seeds = {42, 43, 44, 45, 46};
  double alpha = 0.1;
  Score score = Score::normalized;
  std::optional<Conformal> method;  ///< as in CalibrationOptions, for tapegp's models
  Index folds = 10;                 ///< likewise
  Index bins = 0;                   ///< as in CalibrationOptions
  std::optional<bool> regions;      ///< likewise
  bool details = false;             ///< whether to keep them, for each model's first seed
  int runs_at_once = 1;             ///< above 1, candidates and callbacks are called from that many threads
  std::function<void(const std::string& model, std::uint64_t seed)> on_start;  ///< called before each run
  std::optional<SetMethod> sets;                                               ///< as in PredictOptions
  std::optional<Cover> outputs;                                                ///< likewise

  [[nodiscard]] PredictOptions request(double level) const {
    return {.alpha = level, .sets = sets, .outputs = outputs};
  }
  [[nodiscard]] CalibrationOptions calibration() const {
    return {
        .score = score, .method = method, .folds = folds, .alpha = alpha, .bins = bins, .regions = regions};
  }
};

struct Study {
  double alpha = 0;
  Score score = Score::normalized;
  std::vector<StudyRun> runs;  ///< model by model, then seed by seed
};

/// Each seed splits the rows afresh, and every candidate gets the same splits.
Study run_study(MatrixView x, std::span<const double> y, const std::vector<Candidate>& candidates,
                const StudyOptions& options = {});
/// With a split for each seed.
Study run_study(const std::function<Split(std::uint64_t seed)>& split_for,
                const std::vector<Candidate>& candidates, const StudyOptions& options = {});
/// On one fixed split, where the seeds vary training alone.
Study run_study(const Split& split, const std::vector<Candidate>& candidates,
                const StudyOptions& options = {});

}  // namespace tapegp
