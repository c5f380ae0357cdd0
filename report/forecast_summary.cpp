#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <tapegp/report/forecast_report.hpp>

namespace tapegp {
namespace {

using Lines = std::vector<std::string>;

std::string steps_from(Index first, Index last) {
  return first == last ? fmt::format("step {}", first) : fmt::format("steps {} to {}", first, last);
}

std::string names_of(const TableForecast& made, std::span<const Index> inputs) {
  return fmt::format("{}", fmt::join(picked(made.table.columns.input_names(), inputs), ", "));
}

std::string what_was_forecast(const TableForecast& made) {
  const auto by_length = [&](Index i) { return made.series[i].values(); };
  const Index longest = std::ranges::max(index_range(0, std::ssize(made.series)), {}, by_length);
  const Series& series = made.series[longest];
  const Panel& panel = made.panel;
  std::string line = fmt::format("Forecasting {} from ", made.table.columns.target.name);
  if (made.series.size() > 1)
    line += fmt::format("{} series by {}, of up to ", made.series.size(),
                        fmt::join(picked(made.table.columns.input_names(), panel.series_inputs), " and "));
  line += fmt::format("{} values", series.values());
  line += panel.clock ? fmt::format(", {}, from {} to {}", panel.members[longest].spacing.name(),
                                    made.time_text(longest, series.start()),
                                    made.time_text(longest, series.end() - 1))
                      : ", in the table's order";
  const std::vector<double>& seasons = made.forecasts.series[longest].seasons;
  return line + (seasons.empty()
                     ? ", with no season."
                     : fmt::format(", with {} of {:.5g} rows.", seasons.size() == 1 ? "a season" : "seasons",
                                   fmt::join(seasons, " and ")));
}

void add_use_of_inputs(const TableForecast& made, Lines& lines) {
  if (!made.roles.known.empty())
    lines.push_back(fmt::format("Known in advance: {}.", names_of(made, made.roles.known)));
  const std::string others = names_of(made, made.roles.past_only);
  if (made.forecasts.lag_use == LagUse::used) {
    lines.push_back(
        fmt::format("A lag model corrects it, from lags {}{}.", fmt::join(made.forecasts.lags, ", "),
                    others.empty() ? "" : ", and from these as they stood at each origin: " + others));
  } else if (!others.empty()) {
    lines.push_back(fmt::format(
        "Not used{}: {}. Name any that are known in advance with `known`.",
        made.forecasts.lag_use == LagUse::lost ? ", as their past values did not help" : "", others));
  }
}

std::string how_it_fared(const TableForecast& made) {
  const ForecastMetrics m = combined(made.steps);
  if (m.rows == 0) return "No row is left for a backtest.";
  const bool has_season = m.seasonal_naive_error != m.naive_error;
  const auto rounded = [&](double error) {
    return error < 1e3 || error > 1e9 ? fmt::format("{:.3g}", error) : fmt::format("{:.0f}", error);
  };
  return fmt::format(
      "Backtest of {} forecasts: mean absolute {}error {}, against {} for naive (the last value) and {} for "
      "seasonal naive{}. "
      "The {:g}% intervals covered {:.1f}%.",
      m.rows, made.series.size() > 1 ? "scaled " : "", rounded(m.mean_absolute_error), rounded(m.naive_error),
      rounded(m.seasonal_naive_error), has_season ? "" : " (the same here)",
      100 * (1 - made.options.online.alpha), 100 * m.coverage);
}

std::string what_is_promised(const TableForecast& made) {
  const std::vector<IntervalSource>& sources = made.forecasts.sources;
  const Index steered = std::ranges::count(sources, IntervalSource::steered_backtests);
  const Index calibrated = steered + std::ranges::count(sources, IntervalSource::backtests);
  std::string line =
      calibrated == 0 ? "The intervals are the model's own, as backtests are too few to calibrate them."
      : calibrated == std::ssize(sources)
          ? "The intervals are calibrated on backtests."
          : fmt::format("The intervals of {} are calibrated on backtests, and the rest are the model's own.",
                        steps_from(1, calibrated));
  if (const ForecastMetrics m = combined(std::span(made.steps).first(calibrated)); 2 * m.calibrated < m.rows)
    line += " Most of the backtests came too early for that, and measure the model's own.";
  if (steered == 0) return line + " Coverage is measured, not guaranteed.";
  return line +
         fmt::format(" At {}, misses tend to at most {:g}% in the long run; no one forecast has a guarantee.",
                     steps_from(1, steered), 100 * made.options.online.alpha);
}

void add_changes_to_rows(const TableForecast& made, Lines& lines) {
  const auto add_count = [&](std::string_view what, Index count) {
    if (count > 0) lines.push_back(fmt::format("{}: {}.", what, count));
  };
  Index gaps = 0, too_short = 0, lacking_inputs = 0, unreached = 0;
  std::vector<Index> outlier_lines;
  for (std::size_t i = 0; i < made.series.size(); ++i) {
    const Series& series = made.series[i];
    const SeriesForecast& found = made.forecasts.series[i];
    const std::vector<Index>& rows = made.panel.members[i].rows;
    gaps += series.end() - series.start() - series.values();
    too_short += found.backtest.empty() ? 1 : 0;
    lacking_inputs += std::ranges::count(found.future.flags, lacks_known_inputs);
    for (Index row = series.end() + made.options.horizon; row < series.rows(); ++row)
      unreached += rows[row] == Panel::absent ? 0 : 1;
    for (const Index row : found.outliers) outlier_lines.push_back(made.table.rows.row_numbers[rows[row]]);
  }
  if (!made.roles.useless.empty())
    lines.push_back(fmt::format("Not used, as each is a date, a name or a constant: {}.",
                                names_of(made, made.roles.useless)));
  add_count("Series left out, as they have no value", made.panel.without_values);
  const Spacing& first = made.panel.members[0].spacing;
  if (const auto other = std::ranges::find_if(
          made.panel.members, [&](const auto& one) { return one.spacing.name() != first.name(); });
      other != made.panel.members.end())
    lines.push_back(fmt::format("Some series are {} and some {}, and each steps at its own pace.",
                                first.name(), other->spacing.name()));
  add_count("Repeated rows left out", made.panel.repeats);
  add_count("Times that came twice as the clocks went back, and were averaged", made.panel.averaged);
  add_count("Periods with no value, taken as unknown and not as 0", gaps);
  add_count(fmt::format("Series of under {} values, which get their last one and no bounds",
                        fewest_values_to_forecast),
            too_short);
  add_count("Forecasts made without the known inputs, for want of rows that have those and no target",
            lacking_inputs);
  add_count("Rows with no target that lie beyond the `horizon`", unreached);
  constexpr std::size_t most_listed = 10;
  if (!outlier_lines.empty())
    lines.push_back(fmt::format(
        "Values left out as far beyond all before them: {}, as on line {}. If they are real, give "
        "`keep_outliers`.",
        outlier_lines.size(),
        fmt::join(std::span(outlier_lines).first(std::min(most_listed, outlier_lines.size())), ", ")));
}

}  // namespace

Lines doubts_about(const TableForecast& made) {
  Lines lines = made.table.notes;
  add_changes_to_rows(made, lines);
  if (const auto low = std::ranges::find_if(made.steps, &ForecastMetrics::is_short); low != made.steps.end())
    lines.push_back(
        fmt::format("Warning: at step {}, only {:.1f}% were covered, which is lower than chance explains.",
                    low - made.steps.begin() + 1, 100 * low->coverage));
  for (const Forecast& f : made.forecasts.series[0].backtest) {
    if (f.warning.empty()) continue;
    lines.push_back(fmt::format("Warning: at step {}, {}.", f.step, f.warning));
    break;
  }
  return lines;
}

Lines describe_forecasts(const TableForecast& made) {
  Lines lines{what_was_forecast(made)};
  add_use_of_inputs(made, lines);
  lines.push_back(how_it_fared(made));
  lines.push_back(what_is_promised(made));
  extend(lines, doubts_about(made));
  return lines;
}

std::string format_json(const TableForecast& made) {
  using Json = nlohmann::ordered_json;
  const auto errors = [](const ForecastMetrics& m) {
    if (m.rows == 0) return Json{{"rows", 0}};
    return Json{{"rows", m.rows},
                {"coverage", m.coverage},
                {"mean_absolute_error", m.mean_absolute_error},
                {"naive_error", m.naive_error},
                {"seasonal_naive_error", m.seasonal_naive_error}};
  };
  Json steps = Json::array();
  for (std::size_t k = 0; k < made.steps.size(); ++k) {
    const ForecastMetrics& m = made.steps[k];
    Json& entry =
        steps.emplace_back(Json{{"step", k + 1},
                                {"lags", made.forecasts.lags},
                                {"calibrated", made.forecasts.sources[k] != IntervalSource::model}});
    entry.update(errors(m));
    if (m.rows == 0) continue;
    entry.update(Json{{"unbounded", m.unbounded}, {"width", m.width}, {"interval_score", m.interval_score}});
    if (made.series.size() == 1)
      entry.update(Json{{"window", m.window}, {"worst_coverage", m.worst_coverage}});
  }
  Json all{{"alpha", made.options.online.alpha}, {"series", made.series.size()}};
  all.update(errors(combined(made.steps)));
  all.update(Json{{"steps", steps}, {"notes", describe_forecasts(made)}});
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tapegp
