// How backtests fared, beside the naive forecasts.
#pragma once

#include <tapegp/tasks/forecast/forecast.hpp>

namespace tapegp {

/// Over the rows whose target is known.
struct ForecastMetrics : IntervalMetrics {
  Index rows = 0;
  Index calibrated = 0;  ///< those of them whose intervals came from earlier backtests
  double mean_absolute_error = 0;
  double naive_error = 0;
  double seasonal_naive_error = 0;
  bool is_short = false;  ///< whether the coverage is lower than chance would make it
  Index window = 0;
  double worst_coverage = 0;             ///< over any `window` rows in a row
  std::vector<double> rolling_coverage;  ///< of each such window
};

ForecastMetrics measure(const Forecast& forecast, double alpha, Index window = 500);

/// For each step. Of several series, errors and widths are in each one's `unit`.
std::vector<ForecastMetrics> measure(const Forecasts& forecasts, double alpha);
/// The rows, errors and coverage of all those steps together.
ForecastMetrics combined(std::span<const ForecastMetrics> steps);

}  // namespace tapegp
