#include <fmt/ranges.h>

#include <tapegp/report/forecast_report.hpp>
#include <tapegp/report/page.hpp>

namespace tapegp {
namespace {

using Values = std::vector<double>;

/// Where those rows of a series lie on a chart.
Values places_of(const TableForecast& made, Index series, Index first, Index count) {
  Values places;
  for (const Index row : index_range(first, count))
    places.push_back(made.panel.clock ? made.series[series].times[row] : static_cast<double>(row + 1));
  return places;
}

Axis time_axis(const TableForecast& made) {
  const std::optional<Clock>& clock = made.panel.clock;
  return {.label = clock ? clock->name : "row", .is_of_dates = clock && clock->has_dates()};
}

std::string future_figure(const TableForecast& made, Index i, int width) {
  const Series& series = made.series[i];
  const Future& future = made.forecasts.series[i].future;
  const Index horizon = made.options.horizon;
  const Index shown = std::min(series.end() - series.start(), std::max<Index>(200, 8 * horizon));
  Values past_x, past_y;
  for (Index row = series.end() - shown;
       const double place : places_of(made, i, series.end() - shown, shown)) {
    if (const double value = series.y[row++]; !std::isnan(value)) {
      past_x.push_back(place);
      past_y.push_back(value);
    }
  }
  // They set out from the last value, so that one step shows too.
  const Values x = places_of(made, i, series.end() - 1, horizon + 1);
  const auto joined = [&](Values values) {
    values.insert(values.begin(), past_y.back());
    return values;
  };
  Plot plot(time_axis(made).hold(past_x).hold(x),
            Axis{made.table.columns.target.name}.hold(past_y).hold(future.lower).hold(future.upper), width);
  plot.band(x, joined(future.lower), joined(future.upper), "band");
  plot.line(past_x, past_y, "line");
  plot.line(x, joined(future.mean), "conformal-line");
  plot.key("line", "history");
  plot.key("conformal-line", "forecast");
  plot.key("band", "interval");
  const std::vector<std::string>& labels = made.panel.members[i].labels;
  return figure(plot,
                labels.empty() ? "The history and the forecast" : fmt::format("{}", fmt::join(labels, " ")),
                fmt::format("The last {} periods, and the next {}.", shown, horizon));
}

std::string backtest_figure(const TableForecast& made, const Forecast& f) {
  constexpr Index most_shown = 336;
  const Index known = made.series[0].end() - f.first_row;
  const Index count = std::min(known, most_shown);
  if (count < 2) return {};
  Values x, mean, lower, upper;
  std::array<Values, 2> places, values;  // of hits, and of misses
  for (Index i = known - count; const double place : places_of(made, 0, f.first_row + known - count, count)) {
    const Index own = i++;
    if (std::isnan(f.y[own])) continue;
    for (const auto& [shown, value] :
         {std::pair(&x, place), {&mean, f.mean[own]}, {&lower, f.lower[own]}, {&upper, f.upper[own]}})
      shown->push_back(value);
    const std::size_t missed = f.y[own] < f.lower[own] || f.y[own] > f.upper[own] ? 1 : 0;
    places.at(missed).push_back(place);
    values.at(missed).push_back(f.y[own]);
  }
  Plot plot(time_axis(made).hold(x),
            Axis{made.table.columns.target.name}.hold(values[1]).hold(lower).hold(upper).hold(values[0]),
            wide);
  plot.band(x, lower, upper, "band");
  plot.line(x, mean, "conformal-line");
  plot.points(places[0], values[0], "hit", 1.7);
  plot.points(places[1], values[1], "miss", 2.6);
  plot.key("conformal-line", "forecast");
  plot.key("band", "interval");
  plot.key("hit", "covered", true);
  plot.key("miss", "missed", true);
  return figure(plot, "The latest backtests",
                fmt::format("Each was made {} period{} earlier.", f.step, f.step == 1 ? "" : "s"));
}

std::string rolling_figure(const ForecastMetrics& m, double alpha) {
  if (m.rolling_coverage.size() < 2) return {};
  std::vector<double> x, y;
  for (std::size_t i = 0; i < m.rolling_coverage.size(); i += m.rolling_coverage.size() / 2000 + 1) {
    x.push_back(static_cast<double>(i) + static_cast<double>(m.window));
    y.push_back(100 * m.rolling_coverage[i]);
  }
  Plot plot(Axis{"forecasts made"}.hold(x),
            Axis{"coverage %"}.hold(y).hold(std::vector{100.0, 100 - 200 * alpha}), wide);
  plot.line(std::vector{x.front(), x.back()}, std::vector(2, 100 * (1 - alpha)), "guide-line");
  plot.line(x, y, "conformal-line");
  return figure(plot, "Coverage over time", fmt::format("Of the last {} forecasts.", m.window));
}

/// Of at most a dozen steps, evenly spread.
std::string table_by_step(const TableForecast& made) {
  constexpr Index most_listed = 12;
  std::vector<std::vector<std::string>> rows{
      {"Step", "Forecasts", made.series.size() == 1 ? "Mean absolute error" : "Mean absolute scaled error",
       "Naive", "Seasonal naive", "Covered"}};
  for (Index step = 1; const ForecastMetrics& m : made.steps) {
    if (m.rows > 0 && (step == 1 || step % ceil_div(made.options.horizon, most_listed) == 0))
      rows.push_back({std::to_string(step), std::to_string(m.rows),
                      fmt::format("{:.4g}", m.mean_absolute_error), fmt::format("{:.4g}", m.naive_error),
                      fmt::format("{:.4g}", m.seasonal_naive_error),
                      fmt::format("{:.1f}%", 100 * m.coverage)});
    ++step;
  }
  return table_of(rows);
}

}  // namespace

std::string format_html(const TableForecast& made, const std::string& title) {
  constexpr std::size_t most_drawn = 12;
  const auto figures = [](const std::string& inner) {
    return "<div class=\"figures\">\n" + inner + "</div>\n";
  };
  const bool is_alone = made.series.size() == 1;
  const std::vector<Index> drawn = places_where(
      std::ssize(made.series), [&](Index i) { return !made.forecasts.series[i].future.mean.empty(); });
  std::string futures;
  for (const Index i : std::span(drawn).first(std::min(drawn.size(), most_drawn)))
    futures += future_figure(made, i, is_alone ? wide : half);
  std::string body = figures(futures);
  if (drawn.size() > most_drawn)
    body += fmt::format("<p>These are the first {} of {} series.</p>\n", most_drawn, drawn.size());
  body += "<h2>Backtests</h2><p>Each used only what was known when it was made.</p>\n" + table_by_step(made);
  for (const Forecast& f : made.forecasts.series[0].backtest) {
    if (is_alone && (f.step == 1 || f.step == made.options.horizon))
      body += figures(backtest_figure(made, f) +
                      rolling_figure(made.steps[f.step - 1], made.options.online.alpha));
  }
  return page(title, fmt::format("With {:g}% intervals.", 100 * (1 - made.options.online.alpha)),
              describe_forecasts(made), body);
}

}  // namespace tapegp
