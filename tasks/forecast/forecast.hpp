// Forecasts of evenly spaced series, with intervals that are calibrated on backtests.
#pragma once

#include <tapegp/conformal/online_conformal.hpp>
#include <tapegp/data/series.hpp>
#include <tapegp/tasks/study.hpp>

namespace tapegp {

struct ForecastOptions {
  Index horizon = 1;
  /// Of the lag model, in rows before the target. Empty: chosen on the training rows.
  std::vector<Index> lags;
  /// The inputs whose values are known in advance, such as a holiday. Of the others, the lag model sees the
  /// latest that were known when a forecast was made.
  std::vector<Index> known;
  double train_share = 0.5;        ///< the first rows, from which no backtest starts
  double calibration_share = 0.1;  ///< the next, whose backtests only start the calibration
  OnlineOptions online;
  /// The lag model. With this or `lags` it is always used; else it is tried on long series, and kept if it
  /// wins.
  std::optional<Candidate> model;
  std::uint64_t seed = 42;
  std::vector<double> seasons;  ///< lengths in rows, in place of each series' own; 1 for none
  /// Unset: at least 0, and whole, for as long as a series has been.
  std::optional<TargetRange> target_range;
  bool keep_outliers = false;
  /// Whether misses steer the intervals, by `online`. Unset: only for one series with very many backtests.
  std::optional<bool> steers;
  /// Whether that is all that is wanted, which spares the work that only the future needs.
  bool backtest = false;
  Device device = Device::cpu;
  int threads = 0;
  std::function<void(std::string_view stage, double share)> progress;  ///< any thread may call it
};

constexpr Index longest_horizon = 10'000;
constexpr Index fewest_values_to_forecast = 8;

/// The forecasts that were made one number of steps ahead: for `first_row` and each row after it, up to that
/// many beyond the last known target. They are NaN for a row that lacks its known inputs.
struct Forecast : Intervals {
  Index step = 0;
  Index first_row = 0;
  Index calibrated = 0;  ///< of those whose target is known, how many had intervals from earlier backtests
  std::vector<double> mean, sd;
  std::vector<double> y;                      ///< NaN where it is not known
  std::vector<double> naive, seasonal_naive;  ///< the last known value, and that of whole seasons earlier
};

constexpr std::string_view lacks_known_inputs = "known inputs missing";

/// For each step beyond the last known target.
struct Future : Intervals {
  std::vector<double> mean, sd;
  std::vector<std::string> flags;  ///< empty, or why a step is less sure than its interval says
};

struct SeriesForecast {
  Future future;
  std::vector<Forecast> backtest;  ///< for each step; none if the series is too short
  std::vector<double> seasons;     ///< that the model had
  std::vector<Index> outliers;     ///< rows that it took for gaps
  double unit = 1;                 ///< the mean error of the seasonal naive forecast, on the training rows
};

enum class LagUse : std::uint8_t { not_tried, lost, used };
/// Where the intervals of one step of the future come from, for most series.
enum class IntervalSource : std::uint8_t { model, backtests, steered_backtests };

struct Forecasts {
  std::vector<SeriesForecast> series;
  std::vector<IntervalSource> sources;  ///< for each step
  LagUse lag_use = LagUse::not_tried;
  std::vector<Index> lags;
};

/// Throws OptionError if they cannot be honoured, whatever the series.
void validate(const ForecastOptions& options);

/// Each series has a model of all its history, and their backtests calibrate together.
Forecasts forecast(std::span<const Series> series, const ForecastOptions& options);

/// The backtest of one series, for each step. `x` has any inputs.
std::vector<Forecast> forecast(MatrixView x, std::span<const double> y, const ForecastOptions& options = {});

/// With a lag model's device, threads, seed, range and care for outliers.
ForecastOptions with_model_options(ForecastOptions options, ModelOptions model, bool names_lag_model);

}  // namespace tapegp
