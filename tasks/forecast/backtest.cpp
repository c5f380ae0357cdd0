#include <algorithm>

#include <tapegp/engine/require.hpp>
#include <tapegp/tasks/forecast/backtest.hpp>

namespace tapegp {
namespace {

double mean_distance(std::span<const double> y, std::span<const double> forecasts, Index rows) {
  double sum = 0;
  for (std::size_t i = 0; i < y.size(); ++i) sum += std::isnan(y[i]) ? 0 : std::abs(y[i] - forecasts[i]);
  return sum / static_cast<double>(rows);
}

/// One step of every series, end to end.
Forecast pooled(std::span<const SeriesForecast> series, Index step) {
  Forecast all{.step = step};
  for (const SeriesForecast& one : series) {
    if (one.backtest.empty()) continue;
    const Forecast& own = one.backtest[step - 1];
    const double unit = series.size() == 1 ? 1 : one.unit;
    all.calibrated += own.calibrated;
    const auto add = [&](auto column) {
      for (const double value : own.*column) (all.*column).push_back(value / unit);
    };
    for (const auto column : {&Forecast::mean, &Forecast::y, &Forecast::naive, &Forecast::seasonal_naive})
      add(column);
    for (const auto column : {&Forecast::lower, &Forecast::upper}) add(column);
  }
  return all;
}

}  // namespace

ForecastMetrics measure(const Forecast& forecast, double alpha, Index window) {
  require<OptionError>(window > 0, "the window is {}; it must be at least 1", window);
  const auto [y, ends, groups] = Labelled(forecast.y, forecast);
  if (y.empty()) return {};
  ForecastMetrics m{measure(y, ends, alpha), std::ssize(y), forecast.calibrated};
  m.mean_absolute_error = mean_distance(forecast.y, forecast.mean, m.rows);
  m.naive_error = mean_distance(forecast.y, forecast.naive, m.rows);
  m.seasonal_naive_error = mean_distance(forecast.y, forecast.seasonal_naive, m.rows);

  constexpr double standard_errors = 2.5;
  const double independent =
      static_cast<double>(m.rows) / static_cast<double>(forecast.step);  // as they overlap
  m.is_short =
      m.coverage < 1 - alpha - standard_errors * std::sqrt(alpha * (1 - alpha) / std::max(1.0, independent));

  std::vector<double> hits{0};
  for (std::size_t i = 0; i < y.size(); ++i)
    hits.push_back(hits.back() + (ends.lower[i] <= y[i] && y[i] <= ends.upper[i] ? 1 : 0));
  m.window = std::min(window, m.rows);
  for (Index end = m.window; end <= m.rows; ++end)
    m.rolling_coverage.push_back((hits[end] - hits[end - m.window]) / static_cast<double>(m.window));
  m.worst_coverage = std::ranges::min(m.rolling_coverage);
  return m;
}

std::vector<ForecastMetrics> measure(const Forecasts& forecasts, double alpha) {
  std::vector<ForecastMetrics> steps;
  for (Index step = 1; step <= std::ssize(forecasts.sources); ++step) {
    ForecastMetrics& m = steps.emplace_back(measure(pooled(forecasts.series, step), alpha));
    if (forecasts.series.size() > 1) m.rolling_coverage = {};  // they do not follow one another in time
  }
  return steps;
}

ForecastMetrics combined(std::span<const ForecastMetrics> steps) {
  ForecastMetrics all;
  for (const ForecastMetrics& step : steps) all.rows += step.rows;
  for (const ForecastMetrics& step : steps) {
    if (step.rows == 0) continue;
    const double share = static_cast<double>(step.rows) / static_cast<double>(all.rows);
    all.calibrated += step.calibrated;
    all.coverage += share * step.coverage;
    all.mean_absolute_error += share * step.mean_absolute_error;
    all.naive_error += share * step.naive_error;
    all.seasonal_naive_error += share * step.seasonal_naive_error;
  }
  return all;
}

}  // namespace tapegp
