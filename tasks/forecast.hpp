// Forecasts of an evenly spaced series, some steps ahead, with intervals that are calibrated as it goes.
#pragma once

#include <tapegp/conformal/online_conformal.hpp>
#include <tapegp/tasks/study.hpp>

namespace tapegp {

struct ForecastOptions {
  Index horizon = 1;        ///< each step up to it gets a model
  std::vector<Index> lags;  ///< in rows before the target; empty: chosen on the training rows
  /// The inputs whose values are known in advance, such as the hour. Of the others, a forecast sees the
  /// latest that were known when it was made.
  std::vector<Index> known;
  double train_share = 0.5;        ///< the first rows, which train
  double calibration_share = 0.1;  ///< the next, whose errors start the calibration
  OnlineOptions online;
  Candidate model = candidate({});
  std::uint64_t seed = 42;
};

/// The forecasts that were made one number of steps ahead: for `first_row` and each row after it, up to that
/// many beyond the last known target.
struct Forecast : Intervals {
  Index step = 0;
  Index first_row = 0;
  std::vector<double> mean, sd;
  std::vector<double> y;  ///< NaN where it is not known
  std::vector<Index> lags;
  OnlineConformal::State calibration;  ///< after the last known target

  /// Counted from 1.
  [[nodiscard]] std::vector<double> row_numbers() const;
};

/// Where each part of a series ends.
struct Timeline {
  Timeline(std::span<const double> y, const ForecastOptions& options);

  Index known, training, calibration;
};

/// One Forecast for each step. The rows are in time order, and a target that is not known is NaN. Forecasts
/// of known inputs reach only as far as the rows do.
std::vector<Forecast> forecast(MatrixView x, std::span<const double> y, const ForecastOptions& options = {});

/// Over the rows whose target is known.
struct ForecastMetrics : IntervalMetrics {
  Index rows = 0;
  double mean_absolute_error = 0;
  bool is_short = false;  ///< whether the coverage is lower than chance would make it
  Index window = 0;
  double worst_coverage = 0;             ///< over any `window` rows in a row
  std::vector<double> rolling_coverage;  ///< of each such window
};

ForecastMetrics measure(const Forecast& forecast, double alpha, Index window = 500);

/// Throws OptionError for options that speak of the target or the time, neither of which its models see.
void require_fit_to_forecast(const ModelOptions& model);

}  // namespace tapegp
