#include <algorithm>
#include <ranges>
#include <utility>

#include <tapegp/conformal/rolling_origins.hpp>
#include <tapegp/engine/interruption.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/series/structure.hpp>
#include <tapegp/tasks/forecast/lag_model.hpp>

namespace tapegp {
namespace {

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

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
    require<OptionError>((season == 1 || season >= 2) && season < 1e9,
                         "a season is {} rows long; it must be from 2 to a billion, or 1 for none", season);
  if (options.target_range) require_within(*options.target_range, series.y, {});
}

/// Calibrated ends lose no whole number by moving inwards. The model's own are of values before rounding.
Interval clamped_to_range(Interval ends, const TargetRange& range, bool is_calibrated) {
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
      rolling_[histories_.size() - 1] = {
          history.training_end, index_range(history.first_origin, history.end - history.first_origin)};
      out_.series.push_back(
          {.seasons = TimeScales(history.series.seasons, history.end - history.start).seasons,
           .outliers = history.outliers,
           .unit = history.reported_unit});
    }
  }

  Forecasts run() && {
    std::optional<LagModel> lags;
    if (LagModel::is_worth_trying(histories_, options_)) lags.emplace(histories_, rolling_, options_);
    std::vector<Series> series;
    for (const History& history : histories_) series.push_back(history.series);
    const auto progress = [this](double share) { report("structural model", share); };
    forecast_structurally(series, rolling_,
                          {options_.horizon, options_.online.alpha, options_.known, options_.device,
                           options_.threads, progress});
    if (lags) {
      out_.lag_use = lags->improve();
      if (out_.lag_use != LagUse::not_tried) calibrates_from_ = lags->settled_at();
      if (out_.lag_use == LagUse::used) out_.lags = lags->lags();
    }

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
        const OwnForecast& band = rolling_[i].at(place, step);
        // A series that ends early is forecast now, when every backtest has come due.
        const bool is_future = origin + 1 == history.end && !options_.backtest;
        const double made = is_future ? std::numeric_limits<double>::max() : history.time_of(origin);
        all.push_back({i,
                       made,
                       history.time_of(origin + step),
                       band.mean,
                       {band.lower, band.upper},
                       history.unit,
                       made >= calibrates_from_ ? given_[i].target(origin + step) : unknown,
                       history.is_intermittent ? 1 : 0});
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
    Index futures = 0, calibrated_futures = 0;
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
            clamped_to_range({ends.lower[next], ends.upper[next]}, range, ends.is_calibrated[next] != 0);
        f.mean.push_back(if_made + range.clamped(forecasts[next].mean));
        f.sd.push_back(if_made + (forecasts[next].own.upper - forecasts[next].own.lower) / (2 * z));
        f.lower.push_back(if_made + interval.lower);
        f.upper.push_back(if_made + interval.upper);
        f.y.push_back(if_made + given_[i].target(origin + step));
        f.calibrated += std::isnan(f.y.back()) ? 0 : ends.is_calibrated[next];
        f.naive.push_back(history.naive(origin));
        f.seasonal_naive.push_back(history.seasonal_naive(origin, step));
      }
      futures += 1;
      calibrated_futures += ends.is_calibrated[next - 1];
    }
    const IntervalSource if_calibrated =
        steers ? IntervalSource::steered_backtests : IntervalSource::backtests;
    out_.sources.push_back(2 * calibrated_futures > futures ? if_calibrated : IntervalSource::model);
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

bool lacks_inputs(const SeriesForecast& one, Index step) {
  return !one.backtest.empty() && std::isnan(one.backtest[step - 1].mean.back());
}

/// At a step where most futures are from the model without known inputs, the backtests must be of that one
/// too.
void measure_what_was_used(Forecasts& found, const Forecasts& plain) {
  const Index modelled =
      std::ranges::count_if(found.series, [](const auto& one) { return !one.backtest.empty(); });
  Index replaced = 0;
  for (Index step = 1; step <= std::ssize(found.sources); ++step) {
    if (2 * std::ranges::count_if(found.series, [&](const auto& one) { return lacks_inputs(one, step); }) <
        modelled)
      continue;
    for (const auto& [one, other] : std::views::zip(found.series, plain.series)) {
      if (!one.backtest.empty()) one.backtest[step - 1] = other.backtest[step - 1];
    }
    found.sources[step - 1] = plain.sources[step - 1];
    ++replaced;
  }
  if (replaced == std::ssize(found.sources))
    std::tie(found.lag_use, found.lags) = std::tie(plain.lag_use, plain.lags);
}

/// A step that lacks its known inputs is taken from a forecast that has none.
void fill_futures(std::span<const Series> series, const ForecastOptions& options, Forecasts& found) {
  ForecastOptions without_inputs = options;
  without_inputs.known.clear();
  without_inputs.keep_outliers = true;  // as the model with them does
  const TargetRange range = options.target_range.value_or(TargetRange());
  std::optional<Forecasts> plain;
  for (std::size_t i = 0; i < series.size(); ++i) {
    SeriesForecast& one = found.series[i];
    const double last = series[i].end() > 0 ? series[i].y[series[i].end() - 1] : unknown;
    for (Index k = 0; k < options.horizon && one.backtest.empty(); ++k)
      add_step(one.future, last, HUGE_VAL, {range.clamped(-HUGE_VAL), range.clamped(HUGE_VAL)},
               "too few values");
    for (const Forecast& own : one.backtest) {
      const bool is_plain = lacks_inputs(one, own.step);
      if (is_plain && !plain) plain = Forecaster(series, without_inputs).run();
      const Forecast& f = is_plain ? plain->series[i].backtest[own.step - 1] : own;
      add_step(one.future, f.mean.back(), f.sd.back(), {f.lower.back(), f.upper.back()},
               is_plain           ? lacks_known_inputs
               : f.sd.back() == 0 ? "no change so far"
                                  : "");
    }
  }
  if (plain) measure_what_was_used(found, *plain);
}

}  // namespace

void validate(const ForecastOptions& options) {
  require<OptionError>(options.horizon > 0 && options.horizon <= longest_horizon,
                       "the horizon is {}; it must lie from 1 to {}", options.horizon, longest_horizon);
  require<OptionError>(options.train_share > 0 && options.calibration_share > 0 &&
                           options.train_share + options.calibration_share <= 1,
                       "the shares that train and calibrate must be above 0, and at most 1 together");
  require<OptionError>(options.online.score != Score::quantile,
                       "a forecast takes the normalized, absolute or interval score");
  (void)OnlineConformal({options.online, {0}});  // checks its options before the long work
  for (const Index lag : options.lags)
    require<OptionError>(lag > 0, "a lag is {}; it must be at least 1", lag);
  if (const auto* const model = options.model && options.model->options ? &*options.model->options : nullptr)
    require<OptionError>(
        !model->transform && !model->target_range && !model->cycles,
        "a forecast learns its own scale and seasons, so it takes no `transform` or `cycles`");
  if (options.target_range) validate(*options.target_range);
}

Forecasts forecast(std::span<const Series> series, const ForecastOptions& options) {
  validate(options);
  require<OptionError>(series.size() == 1 || !options.steers.value_or(false),
                       "`online` and `step` steer one series, but there are {}", series.size());
  require(!series.empty(), "there is no series to forecast");
  Index most_values = 0;
  for (const Series& one : series) {
    require_sound(one, series[0].columns(), options);
    most_values = std::max(most_values, one.values());
  }
  require(most_values >= fewest_values_to_forecast, "too few rows: a forecast needs {} values, but {} {}",
          fewest_values_to_forecast, series.size() == 1 ? "there are" : "the longest series has",
          most_values);
  const Index most_rows = std::ranges::max(
      series | std::views::transform([](const Series& one) { return one.end() - one.start(); }));
  for (const double season : options.seasons)
    require<OptionError>(!TimeScales(std::array{season}, most_rows).seasons.empty(),
                         "`seasons` has one of {} rows, which {} rows cannot show", season, most_rows);
  Forecasts found = Forecaster(series, options).run();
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
  options.keep_outliers = model.keep_outliers;
  if (names_lag_model) options.model = candidate(model);
  return options;
}

}  // namespace tapegp
