#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <tapegp/report/forecast_report.hpp>
#include <tapegp/report/page.hpp>

namespace tapegp {
namespace {

std::string latest_figure(const Forecast& f, const std::string& target) {
  const std::size_t count = std::min<std::size_t>(f.y.size(), 336);
  const auto last = [&](const std::vector<double>& all) { return std::span(all).last(count); };
  const std::vector<double> rows = f.row_numbers();
  std::array<std::vector<double>, 2> x, y;
  for (std::size_t i = f.y.size() - count; i < f.y.size(); ++i) {
    if (std::isnan(f.y[i])) continue;
    const std::size_t missed = f.y[i] < f.lower[i] || f.y[i] > f.upper[i] ? 1 : 0;
    x.at(missed).push_back(rows[i]);
    y.at(missed).push_back(f.y[i]);
  }
  Plot plot(Axis{"row"}.hold(last(rows)),
            Axis{target}.hold(last(f.y)).hold(last(f.lower)).hold(last(f.upper)), wide);
  plot.band(last(rows), last(f.lower), last(f.upper), "band");
  plot.line(last(rows), last(f.mean), "conformal-line");
  plot.points(x[0], y[0], "hit", 1.7);
  plot.points(x[1], y[1], "miss", 2.6);
  plot.key("conformal-line", "forecast");
  plot.key("band", "interval");
  plot.key("hit", "covered", true);
  plot.key("miss", "missed", true);
  return figure(plot, "The latest forecasts",
                fmt::format("Each was made {} row{} earlier.", f.step, f.step == 1 ? "" : "s"));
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

}  // namespace

std::vector<std::string> describe_forecasts(const TableForecast& made) {
  std::vector<std::string> lines;
  for (const Forecast& f : made.steps) {
    const ForecastMetrics m = measure(f, made.alpha);
    if (m.rows > 0) {
      lines.push_back(
          fmt::format("{} ahead: {:.1f}% of {} covered, and at least {:.1f}% of any {} in a row. Mean error "
                      "{:.4g}, width {:.4g}, interval score {:.4g}.",
                      f.step, 100 * m.coverage, m.rows, 100 * m.worst_coverage, m.window,
                      m.mean_absolute_error, m.width, m.interval_score));
    }
    if (m.is_short)
      lines.push_back(
          fmt::format("Warning: {} ahead, the errors have grown faster than the calibration follows; raise "
                      "`step`, or shorten `window`.",
                      f.step));
    if (!f.warning.empty()) lines.push_back(fmt::format("Warning: {} ahead, {}.", f.step, f.warning));
  }
  return lines;
}

std::string format_json(const TableForecast& made) {
  using Json = nlohmann::ordered_json;
  Json all = Json::array();
  for (const Forecast& f : made.steps) {
    const ForecastMetrics m = measure(f, made.alpha);
    Json& entry = all.emplace_back(Json{{"step", f.step}, {"lags", f.lags}, {"rows", m.rows}});
    if (m.rows == 0) continue;
    entry.update(Json{{"coverage", m.coverage},
                      {"window", m.window},
                      {"worst_coverage", m.worst_coverage},
                      {"unbounded", m.unbounded},
                      {"mean_absolute_error", m.mean_absolute_error},
                      {"width", m.width},
                      {"interval_score", m.interval_score}});
  }
  return Json{{"alpha", made.alpha}, {"steps", all}, {"notes", made.notes}}.dump(
             2, ' ', false, Json::error_handler_t::replace) +
         '\n';
}

std::string format_html(const TableForecast& made, const std::string& title) {
  std::string body = list_of(describe_forecasts(made));
  for (const Forecast& f : made.steps) {
    if (f.step != 1 && f.step != made.steps.back().step) continue;
    body += fmt::format("<h2>{} ahead</h2><div class=\"figures\">\n{}{}</div>\n", f.step,
                        latest_figure(f, made.table.columns.target.name),
                        rolling_figure(measure(f, made.alpha), made.alpha));
  }
  return page(
      title,
      fmt::format("{:g}% intervals. Each used only what was known when it was made.", 100 * (1 - made.alpha)),
      made.notes, body);
}

}  // namespace tapegp
