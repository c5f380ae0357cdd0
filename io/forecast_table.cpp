#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>

#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/io/cells.hpp>
#include <tapegp/io/encoder.hpp>
#include <tapegp/io/forecast_table.hpp>
#include <tapegp/io/page.hpp>
#include <tapegp/io/table_checks.hpp>

namespace tapegp {
namespace {

/// A date, or numbers that count the time, whichever way.
bool is_clock(const Column& column, MatrixView training) {
  if (column.kind != ColumnKind::number) return !column.date_format.empty();
  const std::vector<double> values = columns_of(training);
  const auto steadily = [&](auto order) {
    return values.size() > 10 && std::ranges::adjacent_find(values, std::not_fn(order)) == values.end();
  };
  return steadily(std::less()) || (is_named_as_time(column) && steadily(std::greater()));
}

/// Throws unless the dates never go back. Notes uneven steps.
void check_dates(const Column& column, MatrixView days, std::vector<std::string>& notes) {
  std::vector<double> gaps;
  for (Index i = 1; i < days.rows; ++i) {
    const double gap = days(i, 0) - days(i - 1, 0);
    require(!(gap < 0) || (column.kind == ColumnKind::number && !gaps.empty()),
            "the rows must be in time order, oldest first, but '{}' goes back at row {}; sort them, or leave "
            "the column out with --ignore",
            column.name, i + 1);
    if (gap > 0) gaps.push_back(gap);
  }
  if (column.kind == ColumnKind::number)
    return notes.push_back(fmt::format("{} counts the time, so it is no input.", column.name));
  if (gaps.empty()) return;
  const double usual = median(gaps);
  const auto long_gaps = std::ranges::count_if(gaps, [&](double gap) { return gap > 1.5 * usual; });
  if (long_gaps > 0)
    notes.push_back(
        fmt::format("Gaps in {}: {}. Lags count rows, so add the missing ones with no target if you can.",
                    column.name, long_gaps));
  if (std::ssize(gaps) + 1 < days.rows)
    notes.push_back(
        fmt::format("Some rows share a {}. They are taken as one series, in the file's order.", column.name));
}

std::vector<double> row_numbers(Index first, std::size_t count) {
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), static_cast<double>(first + 1));
  return numbers;
}

std::string latest_figure(const Forecast& f, const std::string& target) {
  const std::size_t count = std::min<std::size_t>(f.y.size(), 336);
  const auto last = [&](const std::vector<double>& all) { return std::span(all).last(count); };
  const std::vector<double> rows = row_numbers(f.first_row, f.y.size());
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

TableForecast::TableForecast(Table series, ForecastOptions options, std::span<const std::string> known)
    : table(std::move(series)), alpha(options.online.alpha), notes(table.notes) {
  const Timeline ends(table.rows.y, options);
  std::vector<Index> inputs, in_advance;
  for (const std::string& name : known) {
    const std::optional<Index> j = table.columns.find_input(name);
    if (!j)
      throw OptionError(fmt::format("--known names '{}', which is not among the inputs: {}", name,
                                    fmt::join(table.columns.input_names(), ", ")));
    in_advance.push_back(*j);
  }
  std::array<std::vector<std::string>, 2> named;
  for (Index j = 0; j < table.rows.columns; ++j) {
    const Column& column = table.columns.inputs[j];
    // Every later date or count lies beyond those that trained, so it is no input.
    if (const MatrixView values = table.rows.x().column(j);
        is_clock(column, values.row_range(0, ends.training))) {
      check_dates(column, values, notes);
      continue;
    }
    inputs.push_back(j);
    named.at(std::ranges::count(in_advance, j) > 0 ? 0 : 1).push_back(column.name);
  }
  Dataset encoded;
  if (!inputs.empty()) {
    const Table used = table.with_inputs(inputs);
    encoded = Encoder::learn(used.columns, dataset_of(used.rows.x().row_range(0, ends.training), {}))
                  .encode(used.rows);
  }
  options.known.clear();
  for (Index j = 0; j < encoded.columns; ++j) {
    if (std::ranges::count(named[0], encoded.names[j]) > 0) options.known.push_back(j);
  }
  steps = forecast(inputs.empty() ? MatrixView() : encoded.x(), table.rows.y, options);
  notes.push_back(fmt::format(
      "Forecasting {} from its lags {}. Rows 1 to {} train, and those up to {} start the calibration.",
      table.columns.target.name, fmt::join(steps[0].lags, ", "), ends.training, ends.calibration));
  if (!named[0].empty()) notes.push_back(fmt::format("Known in advance: {}.", fmt::join(named[0], ", ")));
  if (!named[1].empty())
    notes.push_back(
        fmt::format("Used as they stood when each forecast was made: {}.", fmt::join(named[1], ", ")));
  if (table.rows.rows() > ends.known + options.horizon)
    notes.push_back(
        fmt::format("The last {} rows have no target; to forecast them all, give that as --horizon.",
                    table.rows.rows() - ends.known));
  if (!options.known.empty() && ends.known + options.horizon > table.rows.rows())
    notes.emplace_back("To forecast beyond the last target, add rows with the known inputs and no target.");
}

void TableForecast::write_csv(const Write& write) const {
  std::vector<std::string> times;
  for (const Column& column : table.columns.inputs) {
    if (column.kind == ColumnKind::time) times.push_back(column.name);
  }
  for (const Forecast& f : steps) {
    const std::vector<double> rows = row_numbers(f.first_row, f.y.size());
    const std::array step{static_cast<double>(f.step)};
    ResultTable results;
    results.add("row", rows);
    results.add("step", step, 0);
    for (const auto& [name, values] : {std::pair("mean", &f.mean),
                                       {"sd", &f.sd},
                                       {"lower", &f.lower},
                                       {"upper", &f.upper},
                                       {"actual", &f.y}})
      results.add(name, *values);
    results.add_kept(times,
                     std::span(table.kept).subspan(std::min(table.kept.size(), f.first_row * times.size())));
    if (f.step == 1) write(results.header());
    results.write_rows(std::ssize(rows), write);
  }
}

std::vector<std::string> TableForecast::summary() const {
  std::vector<std::string> lines;
  for (const Forecast& f : steps) {
    const ForecastMetrics m = measure(f, alpha);
    if (m.rows > 0) {
      lines.push_back(
          fmt::format("{} ahead: {:.1f}% of {} covered, and at least {:.1f}% of any {} in a row. Mean error "
                      "{:.4g}, width {:.4g}, interval score {:.4g}.",
                      f.step, 100 * m.coverage, m.rows, 100 * m.worst_coverage, m.window,
                      m.mean_absolute_error, m.width, m.interval_score));
    }
    if (m.rows > 0 &&
        m.coverage < 1 - alpha - 2.5 * std::sqrt(alpha * (1 - alpha) / static_cast<double>(m.rows)))
      lines.push_back(
          fmt::format("Warning: {} ahead, the errors have grown faster than the calibration follows; raise "
                      "--step, or shorten --window.",
                      f.step));
    if (!f.warning.empty()) lines.push_back(fmt::format("Warning: {} ahead, {}.", f.step, f.warning));
  }
  return lines;
}

std::string TableForecast::json() const {
  using Json = nlohmann::ordered_json;
  Json all = Json::array();
  for (const Forecast& f : steps) {
    const ForecastMetrics m = measure(f, alpha);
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
  return Json{{"alpha", alpha}, {"steps", all}, {"notes", notes}}.dump(2, ' ', false,
                                                                       Json::error_handler_t::replace) +
         '\n';
}

std::string TableForecast::html(const std::string& title) const {
  std::string body = list_of(summary());
  for (const Forecast& f : steps) {
    if (f.step != 1 && f.step != steps.back().step) continue;
    body +=
        fmt::format("<h2>{} ahead</h2><div class=\"figures\">\n{}{}</div>\n", f.step,
                    latest_figure(f, table.columns.target.name), rolling_figure(measure(f, alpha), alpha));
  }
  return page(
      title,
      fmt::format("{:g}% intervals. Each used only what was known when it was made.", 100 * (1 - alpha)),
      notes, body);
}

}  // namespace tapegp
