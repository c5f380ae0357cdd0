#include <algorithm>
#include <utility>

#include <tapegp/conformal/rolling_origins.hpp>
#include <tapegp/engine/interruption.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/series/structure.hpp>
#include <tapegp/tasks/forecast/lag_model.hpp>

namespace tapegp {
namespace {

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

void validate(const ForecastOptions& options, Index series) {
  require<OptionError>(options.horizon > 0 && options.horizon <= longest_horizon,
                       "the horizon is {}; it must lie from 1 to {}", options.horizon, longest_horizon);
  require<OptionError>(options.train_share > 0 && options.calibration_share > 0 &&
                           options.train_share + options.calibration_share <= 1,
                       "the shares that train and calibrate must be above 0, and at most 1 together");
  require<OptionError>(options.online.score != Score::quantile,
                       "a forecast takes the normalized, absolute or interval score");
  (void)OnlineConformal({options.online, {0}});  // checks its options before the long work
  require<OptionError>(series == 1 || !options.steers.value_or(false),
                       "`online` and `step` steer one series, but there are {}", series);
  for (const Index lag : options.lags)
    require<OptionError>(lag > 0, "a lag is {}; it must be at least 1", lag);
  if (const auto* const model = options.model && options.model->options ? &*options.model->options : nullptr)
    require<OptionError>(
        !model->transform && !model->target_range && !model->cycles,
        "a forecast learns its own scale and seasons, so it takes no `transform` or `cycles`");
  if (options.target_range) validate(*options.target_range);
}

void require_sound(const Series& series, Index columns, const ForecastOptions& options) {
  constexpr std::size_t most_seasons = 4;
  require(std::ssize(series.inputs) == series.rows() * columns,
          "a series has {} targets but {} values of inputs, where each row needs {}", series.rows(),
          series.inputs.size(), columns);
  require(series.times.empty() ||
              (std::ssize(series.times) >= series.rows() &&
               std::ranges::adjacent_find(series.times, std::not_fn(std::less())) == series.times.end()),
          "a series needs a time for each row, each later than the one before");
  const auto is_infinite = [](double value) { return std::isinf(value); };
  require(std::ranges::none_of(series.y, is_infinite), "a target is infinite");
  require(std::ranges::none_of(series.inputs, is_infinite), "an input is infinite");
  for (const Index j : options.known)
    require<OptionError>(j >= 0 && j < columns, "there is no input {} among {}", j, columns);
  const std::vector<double>& seasons = options.seasons.empty() ? series.seasons : options.seasons;
  require<OptionError>(seasons.size() <= most_seasons, "there are {} seasons; give at most {}",
                       seasons.size(), most_seasons);
  for (const double season : seasons)
    require<OptionError>(season >= 2 && season < 1e9,
                         "a season is {} rows long; it must be from 2 to a billion", season);
  if (options.target_range) require_within(*options.target_range, series.y, {});
}

/// Calibrated ends lose no whole number by moving inwards. The model's own are of values before rounding.
Interval possible(Interval ends, const TargetRange& range, bool is_calibrated) {
  const Interval inwards{std::ceil(ends.lower) + 0.0, std::floor(ends.upper) + 0.0};
  if (range.is_whole && is_calibrated && inwards.lower <= inwards.upper) ends = inwards;
  return {range.nearest(ends.lower), range.nearest(ends.upper)};
}

/// From series to their backtests, whose last origin is the present.
class Forecaster {
 public:
  Forecaster(std::span<const Series> series, const ForecastOptions& options)
      : given_(series), options_(options), rolling_(series.size()) {
    for (const Series& one : series) {
      const History& history = histories_.emplace_back(one, std::ssize(series), options);
      rolling_[histories_.size() - 1].origins =
          index_range(history.first_origin, history.end - history.first_origin);
      out_.series.push_back(
          {.seasons = TimeScales(history.series.seasons, history.end - history.start).seasons,
           .outliers = history.outliers,
           .unit = history.unit});
    }
  }

  Forecasts run(bool may_try_lags) && {
    std::optional<LagModel> lags;
    if (may_try_lags && LagModel::is_worth_trying(histories_, options_))
      lags.emplace(histories_, rolling_, options_);
    std::vector<Series> series;
    for (const History& history : histories_) series.push_back(history.series);
    const auto progress = [this](double share) { report("structural model", share); };
    forecast_structurally(series, rolling_,
                          {options_.horizon, options_.online.alpha, options_.known, options_.device,
                           options_.threads, progress});
    if (lags) out_.lag_use = lags->improve();
    if (out_.lag_use != LagUse::not_tried) calibrates_from_ = lags->settled_at();
    if (out_.lag_use == LagUse::used) out_.lags = lags->lags();

    for (Index step = 1; step <= options_.horizon; ++step) {
      Interruption::poll();
      calibrate(step);
      report("calibration", static_cast<double>(step) / static_cast<double>(options_.horizon));
    }
    return std::move(out_);
  }

 private:
  void report(std::string_view stage, double share) const {
    if (options_.progress) options_.progress(stage, share);
  }

  [[nodiscard]] std::vector<Issued> issued(Index step) const {
    std::vector<Issued> all;
    for (Index i = 0; i < std::ssize(histories_); ++i) {
      const History& history = histories_[i];
      for (Index origin = history.first_origin; origin < history.end; ++origin) {
        const Index place = std::ssize(rolling_[i].origins) - (history.end - origin);
        const OwnForecast& band = rolling_[i].bands[place * options_.horizon + step - 1];
        // A series that ends early is forecast now, when every backtest has come due.
        const bool is_future = origin + 1 == history.end && !options_.backtest;
        const double made = is_future ? std::numeric_limits<double>::max() : history.time_of(origin);
        all.push_back({i,
                       made,
                       history.time_of(origin + step),
                       band.mean,
                       {band.lower, band.upper},
                       history.unit,
                       made >= calibrates_from_ ? given_[i].target(origin + step) : unknown});
      }
    }
    return all;
  }

  void calibrate(Index step) {
    // Misses come in runs as long as the step. With fewer such runs, steering only adds noise.
    constexpr Index fewest_runs_to_steer = 300;
    const std::vector<Issued> forecasts = issued(step);
    const bool steers =
        options_.steers.value_or(given_.size() == 1 && std::ssize(forecasts) >= fewest_runs_to_steer * step);
    const RollingIntervals ends = calibrate_on_origins(forecasts, {options_.online, steers, step});
    const double z = normal_half_width(options_.online.alpha);
    IntervalSource& source = out_.sources.emplace_back();
    for (Index i = 0, next = 0; i < std::ssize(histories_); ++i) {
      const History& history = histories_[i];
      if (history.is_too_short()) continue;
      Forecast& f = out_.series[i].backtest.emplace_back(
          Forecast{.step = step, .first_row = history.first_shown + step});
      f.warning = ends.warning;
      next += history.first_shown - history.first_origin;
      for (Index origin = history.first_shown; origin < history.end; ++origin, ++next) {
        const auto is_missing = [&](Index j) { return std::isnan(history.series.input(origin + step, j)); };
        const double if_made = std::ranges::any_of(options_.known, is_missing) ? unknown : 0;
        TargetRange range = history.range_at(origin);
        if (options_.target_range)
          range = {options_.target_range->lowest, options_.target_range->highest, range.is_whole};
        const Interval interval =
            possible({ends.lower[next], ends.upper[next]}, range, ends.is_calibrated[next] != 0);
        f.mean.push_back(if_made + range.clamped(forecasts[next].mean));
        f.sd.push_back(if_made + (forecasts[next].own.upper - forecasts[next].own.lower) / (2 * z));
        f.lower.push_back(if_made + interval.lower);
        f.upper.push_back(if_made + interval.upper);
        f.y.push_back(if_made + given_[i].target(origin + step));
        f.naive.push_back(history.naive(origin));
        f.seasonal_naive.push_back(history.seasonal_naive(origin, step));
      }
      if (ends.is_calibrated[next - 1] != 0)
        source = steers ? IntervalSource::steered_backtests : IntervalSource::backtests;
    }
  }

  std::span<const Series> given_;
  const ForecastOptions& options_;
  std::vector<History> histories_;
  std::vector<RollingForecasts> rolling_;
  double calibrates_from_ = -HUGE_VAL;
  Forecasts out_;
};

void add_step(Future& future, double mean, double sd, Interval ends, std::string_view flag) {
  future.mean.push_back(mean);
  future.sd.push_back(sd);
  future.lower.push_back(ends.lower);
  future.upper.push_back(ends.upper);
  future.flags.emplace_back(flag);
}

/// A step that lacks its known inputs is taken from a forecast that has none.
void fill_futures(std::span<const Series> series, const ForecastOptions& options, Forecasts& found) {
  ForecastOptions without_inputs = options;
  without_inputs.known.clear();
  std::optional<Forecasts> plain;
  for (std::size_t i = 0; i < series.size(); ++i) {
    SeriesForecast& one = found.series[i];
    const double last = series[i].end() > 0 ? series[i].y[series[i].end() - 1] : unknown;
    for (Index k = 0; k < options.horizon && one.backtest.empty(); ++k)
      add_step(one.future, last, HUGE_VAL, {-HUGE_VAL, HUGE_VAL}, "too few values");
    for (const Forecast& own : one.backtest) {
      const bool lacks_inputs = std::isnan(own.mean.back());
      if (lacks_inputs && !plain) plain = Forecaster(series, without_inputs).run(false);
      const Forecast& f = lacks_inputs ? plain->series[i].backtest[own.step - 1] : own;
      add_step(one.future, f.mean.back(), f.sd.back(), {f.lower.back(), f.upper.back()},
               lacks_inputs       ? lacks_known_inputs
               : f.sd.back() == 0 ? "no change so far"
                                  : "");
    }
  }
}

}  // namespace

Forecasts forecast(std::span<const Series> series, const ForecastOptions& options) {
  validate(options, std::ssize(series));
  require(!series.empty(), "there is no series to forecast");
  Index most_values = 0;
  for (const Series& one : series) {
    require_sound(one, series[0].columns(), options);
    most_values = std::max(most_values, one.values());
  }
  require(most_values >= fewest_values_to_forecast, "too few rows: a forecast needs {} values, but {} {}",
          fewest_values_to_forecast, series.size() == 1 ? "there are" : "the longest series has",
          most_values);
  Forecasts found = Forecaster(series, options).run(true);
  if (!options.backtest) fill_futures(series, options, found);
  return found;
}

std::vector<Forecast> forecast(MatrixView x, std::span<const double> y, const ForecastOptions& options) {
  require(x.cols == 0 || x.rows == std::ssize(y), "the inputs have {} rows, but there are {} targets", x.rows,
          y.size());
  const Series series{{y.begin(), y.end()}, x.cols == 0 ? std::vector<double>() : rows_of(x)};
  ForecastOptions backtest = options;
  backtest.backtest = true;
  return forecast({&series, 1}, backtest).series[0].backtest;
}

ForecastOptions with_model_options(ForecastOptions options, ModelOptions model, bool names_lag_model) {
  options.target_range = std::exchange(model.target_range, {});
  options.device = model.device;
  options.threads = model.threads;
  options.seed = model.seed;
  if (names_lag_model) options.model = candidate(model);
  return options;
}

}  // namespace tapegp
