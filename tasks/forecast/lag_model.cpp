#include <algorithm>

#include <tapegp/data/lags.hpp>
#include <tapegp/engine/interruption.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/default/network_alone.hpp>
#include <tapegp/tasks/forecast/lag_model.hpp>

namespace tapegp {
namespace {

constexpr Index fewest_cases = 10;

/// The time by which that share of all values was known.
double time_at_share(std::span<const History> histories, double share) {
  std::vector<double> times;
  for (const History& history : histories) {
    for (Index row = history.start; row < history.end; ++row) times.push_back(history.time_of(row));
  }
  return nth_smallest(times, std::max<Index>(0, std::llround(share * static_cast<double>(times.size())) - 1));
}

/// The latest that was known at the origin.
double latest_input(const Series& series, Index origin, Index column) {
  while (origin > 0 && std::isnan(series.input(origin, column))) --origin;
  return series.input(origin, column);
}

}  // namespace

bool LagModel::is_worth_trying(std::span<const History> histories, const ForecastOptions& options) {
  // On fewer training rows it seldom wins, and the rows that judge it could not show that it does.
  constexpr double fewest_rows = 500, fewest_with_inputs = 100;
  std::vector<double> lengths;
  for (const History& history : histories) lengths.push_back(static_cast<double>(history.series.values()));
  return options.model || !options.lags.empty() ||
         options.train_share * median(lengths) >=
             (histories[0].series.columns() > 0 ? fewest_with_inputs : fewest_rows);
}

LagModel::LagModel(std::span<const History> histories, std::span<RollingForecasts> forecasts,
                   const ForecastOptions& options)
    : histories_(histories),
      forecasts_(forecasts),
      options_(options),
      is_asked_for_(options.model || !options.lags.empty()),
      trained_at_(time_at_share(histories, options.train_share)),
      settled_at_(is_asked_for_
                      ? trained_at_
                      : time_at_share(histories, options.train_share + options.calibration_share / 2)),
      lags_(options.lags) {
  const auto training_rows = [&](const History& history) {
    Index end = history.start;
    while (end < history.end && history.time_of(end) <= trained_at_) ++end;
    return end - history.start;
  };
  const History& longest = *std::ranges::max_element(histories, {}, training_rows);
  require(training_rows(longest) > fewest_cases + 1, "too few rows for a lag model: only {} would train",
          training_rows(longest));
  for (const Index lag : lags_)
    require(lag + fewest_cases <= training_rows(longest), "too few rows for a lag of {}: only {} would train",
            lag, training_rows(longest));
  if (lags_.empty())
    lags_ = choose_lags(std::span(longest.filled).subspan(longest.start, training_rows(longest)));
  std::ranges::sort(lags_);
  sample_origins();
}

/// Random origins and steps. The steps of one origin say much the same, so only short series give several.
void LagModel::sample_origins() {
  const Index most_cases = 20'000, wanted_cases = 2000, most_forecasts = 4'000'000;
  const Index horizon = options_.horizon;
  const auto first_usable = [&](const History& history) {
    return history.is_too_short() ? history.end
                                  : history.start + std::max(lags_.back(), fewest_values_to_forecast / 2) - 1;
  };
  Index usable = 1;
  for (const History& history : histories_)
    usable += std::max<Index>(0, history.end - 1 - first_usable(history));
  const double share =
      static_cast<double>(std::min(most_cases, most_forecasts / horizon)) / static_cast<double>(usable);
  const Index steps = std::clamp<Index>(wanted_cases / usable, 1, horizon);

  Random random(options_.seed, Random::Purpose::split);
  for (Index i = 0; i < std::ssize(histories_); ++i) {
    const History& history = histories_[i];
    std::vector<Index>& origins = forecasts_[i].origins;
    origins.clear();
    for (Index row = history.start; row < history.end; ++row) {
      const bool is_sampled = row >= first_usable(history) && random.uniform() < share;
      if (is_sampled || row >= history.first_origin) origins.push_back(row);
      if (!is_sampled) continue;
      const Index offset = random.below(horizon);
      for (Index k = 0; k < steps; ++k) {
        const Index step = 1 + (offset + k * horizon / steps) % horizon;
        if (!std::isnan(history.series.target(row + step)))
          sample_.push_back({i, std::ssize(origins) - 1, step});
      }
    }
  }
}

double LagModel::unit_of(const Case& one) const {
  constexpr Index recent_rows = 200;
  const History& history = histories_[one.series];
  const Index origin = origin_of(one), first = std::max(history.start, origin - recent_rows);
  double sum = history.unit;  // as one more change, so that a still spell does not make it 0
  for (Index row = first; row < origin; ++row) sum += std::abs(history.filled[row + 1] - history.filled[row]);
  return sum / static_cast<double>(origin - first + 1);
}

OwnForecast& LagModel::band_of(const Case& one) const {
  return forecasts_[one.series].at(one.place, one.step);
}

std::vector<LagModel::Case> LagModel::sampled(double from, double until) const {
  std::vector<Case> cases;
  std::ranges::copy_if(sample_, std::back_inserter(cases), [&](const Case& one) {
    const History& history = histories_[one.series];
    return history.time_of(origin_of(one)) >= from && history.time_of(origin_of(one) + one.step) <= until;
  });
  return cases;
}

/// Values are relative to the structural forecast, so that a trend does not carry them out of the training
/// range, and in their recent unit, so that series of any size can share the model.
Dataset LagModel::rows_of(std::span<const Case> cases) const {
  Dataset rows;
  for (const Case& one : cases) {
    const History& history = histories_[one.series];
    const Series& series = history.series;
    const OwnForecast& band = band_of(one);
    const Index origin = origin_of(one), row = origin + one.step;
    const double unit = unit_of(one);
    const auto relative = [&](double value) { return (value - band.mean) / unit; };
    const auto add = [&](double value) { rows.inputs.push_back(std::isnan(value) ? 0 : value); };
    add(relative(history.filled[origin]));
    for (const Index lag : lags_) {
      if (lag > 1)
        add(relative(
            history.filled[std::max(history.start, lag <= one.step ? origin + 1 - lag : row - lag)]));
    }
    add(band.mean / unit);
    add((band.upper - band.lower) / unit);
    if (options_.horizon > 1) add(std::log(one.step));
    for (Index j = 0; j < series.columns(); ++j)
      add(std::ranges::count(options_.known, j) > 0 ? series.input(row, j) : latest_input(series, origin, j));
    rows.y.push_back(relative(series.target(row)));
  }
  rows.columns = std::ssize(rows.inputs) / std::max<Index>(1, rows.rows());
  return rows;
}

Predictor LagModel::trained(std::span<const Case> cases) const {
  require(std::ssize(cases) >= fewest_cases, "too few rows for a lag model: only {} would train",
          cases.size());
  Candidate model =
      options_.model.value_or(candidate({.device = options_.device, .threads = options_.threads}));
  if (model.options && options_.progress && !model.options->training.progress) {
    model.options->training.progress = [this](const Progress& progress) {
      options_.progress("lag model", static_cast<double>(progress.epoch) / progress.epochs);
      return true;
    };
  }
  const Dataset rows = rows_of(cases);
  return [predict = options_.model || !model.options
                        ? model.trained(rows, options_.seed)
                        : train_network_alone(rows.x(), rows.y, *model.options)](MatrixView x) {
    Prediction found = predict(x);
    require(std::ssize(found.mean) == x.rows && found.sd.size() == found.mean.size(),
            "the model must give a mean and an sd for each row");
    return found;
  };
}

/// Whether its errors are smaller than the structural ones by more than chance would make them.
bool LagModel::wins(const Predictor& model) const {
  constexpr Index runs = 10;  // of cases in time order, since neighbours' errors are alike
  constexpr double standard_errors = 2;
  std::vector<Case> cases = sampled(trained_at_, settled_at_);
  std::ranges::stable_sort(cases, {},
                           [&](const Case& one) { return histories_[one.series].time_of(origin_of(one)); });
  const Dataset rows = rows_of(cases);
  const Prediction found = model(rows.x());
  std::vector<double> gains(runs);
  for (Index i = 0; i < rows.rows(); ++i)
    gains[i * runs / rows.rows()] += std::abs(rows.y[i]) - std::abs(rows.y[i] - found.mean[i]);
  const Scaler gain = Scaler::of(row_major(gains, 1));
  return gain.centre > standard_errors * gain.scale / std::sqrt(runs - 1);
}

void LagModel::replace(std::span<const Case> cases, const Predictor& model) const {
  constexpr std::size_t piece = 50'000;
  const double z = normal_half_width(options_.online.alpha);
  for (std::size_t first = 0; first < cases.size(); first += piece) {
    const std::span some = cases.subspan(first, std::min(piece, cases.size() - first));
    const Prediction found = model(rows_of(some).x());
    const std::vector<double> ends = found.quantiles_at(std::array{-z, z});
    for (std::size_t i = 0; i < some.size(); ++i) {
      const double unit = unit_of(some[i]);
      OwnForecast& band = band_of(some[i]);
      band = {.mean = band.mean + unit * found.mean[i],
              .lower = band.mean + unit * ends[2 * i],
              .upper = band.mean + unit * ends[2 * i + 1]};
    }
    if (options_.progress)
      options_.progress("backtests", static_cast<double>(first) / static_cast<double>(cases.size()));
  }
}

LagUse LagModel::improve() {
  const std::vector<Case> training = sampled(-HUGE_VAL, trained_at_);
  if (!is_asked_for_) {
    const std::vector<double> misses = rows_of(training).y;
    const bool can_learn =
        std::ssize(misses) >= fewest_cases && std::ranges::min(misses) < std::ranges::max(misses);
    if (!can_learn || std::ssize(sampled(trained_at_, settled_at_)) < fewest_cases) return LagUse::not_tried;
  }
  const Predictor model = trained(training);
  if (!is_asked_for_ && !wins(model)) return LagUse::lost;

  // The future has a model of all the rows. It trains first, on bands that are still the structural ones.
  const Predictor latest = options_.backtest ? model : trained(sample_);
  std::vector<Case> past, future;
  for (Index i = 0; i < std::ssize(histories_); ++i) {
    const History& history = histories_[i];
    for (Index place = 0; const Index origin : forecasts_[i].origins) {
      const bool is_future = origin + 1 == history.end && !options_.backtest;
      const bool is_past = origin >= history.first_origin && history.time_of(origin) >= settled_at_;
      for (Index step = 1; step <= options_.horizon && (is_future || is_past); ++step)
        (is_future ? future : past).push_back({i, place, step});
      ++place;
    }
  }
  replace(past, model);
  replace(future, latest);
  return LagUse::used;
}

}  // namespace tapegp
