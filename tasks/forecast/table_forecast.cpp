#include <algorithm>

#include <tapegp/data/encoder.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/tasks/forecast/table_forecast.hpp>

namespace tapegp {
namespace {

Table with_one_number(Table table, const ForecastOptions& options) {
  table.columns.require_one_number("a forecast");
  require<OptionError>(options.horizon <= longest_horizon, "the horizon is {}; it must lie from 1 to {}",
                       options.horizon, longest_horizon);
  if (options.target_range) require_within(*options.target_range, table.rows.y, table.rows.row_numbers);
  return table;
}

/// The table's rows that lie between two shares of each series' known part. Beyond 1 is the future.
std::vector<Index> rows_between(const Panel& panel, double from, double until) {
  std::vector<Index> rows;
  for (const Panel::Member& member : panel.members) {
    const auto end = static_cast<double>(Series{member.y}.end());
    for (double place = 0; const Index row : member.rows) {
      if (row != Panel::absent && place >= from * end && place < until * end) rows.push_back(row);
      place += 1;
    }
  }
  return rows;
}

/// Times and counts of rows are none, as every later one lies beyond those that trained. Nor is what never
/// changes within a series, or is text that never repeats.
bool could_be_input(const Table& table, const Panel& panel, Index j) {
  const Column& column = table.columns.inputs[j];
  if (!column.date_format.empty() || 2 * std::ssize(column.categories) > table.rows.rows()) return false;
  return std::ranges::any_of(panel.members, [&](const Panel::Member& member) {
    std::vector<double> values;
    for (const Index row : member.rows) {
      if (row != Panel::absent && !std::isnan(table.rows.x()(row, j)))
        values.push_back(table.rows.x()(row, j));
    }
    return !values.empty() && std::ranges::min(values) < std::ranges::max(values) &&
           !rises_steadily(row_major(values, 1));
  });
}

/// Those inputs of every row of the table, as numbers.
Dataset encoded(const Table& table, std::span<const Index> inputs, std::span<const Index> learnt_from) {
  if (inputs.empty()) return {};
  const Table used = table.with_inputs(inputs);
  return Encoder::learn(used.columns, used.rows.take(learnt_from), Encoder::Categories::indicators)
      .encode(used.rows);
}

}  // namespace

TableForecast::TableForecast(Table rows, ForecastOptions settings, const SeriesColumns& named)
    : table(with_one_number(std::move(rows), settings)),
      options(std::move(settings)),
      panel(table, named, options.horizon) {
  const MatrixView x = table.rows.x();
  std::vector<Index> asked;
  for (const std::string& name : named.known) asked.push_back(input_named(table.columns, name, "known"));
  // Unless some are named, the inputs that the rows beyond the last targets have are the known ones.
  const std::vector<Index> future = rows_between(panel, 1, HUGE_VAL);
  std::vector<Index> in_advance, others;
  for (Index j = 0; j < x.cols; ++j) {
    const bool is_asked = std::ranges::count(asked, j) > 0;
    const bool tells_time = panel.clock && std::ranges::count(panel.clock->inputs, j) > 0;
    if (!could_be_input(table, panel, j) || (tells_time && !is_asked)) continue;
    const bool is_filled =
        !future.empty() && std::ranges::none_of(future, [&](Index row) { return std::isnan(x(row, j)); });
    const bool is_known = asked.empty() ? is_filled : is_asked;
    (is_known ? in_advance : others).push_back(j);
    (is_known ? known : lagging).push_back(table.columns.inputs[j].name);
  }
  const Dataset ahead = encoded(table, in_advance, rows_between(panel, 0, HUGE_VAL));
  const Dataset behind = encoded(table, others, rows_between(panel, 0, options.train_share));
  options.known = index_range(0, ahead.columns);

  for (const Panel::Member& member : panel.members) {
    Series& one = series.emplace_back(Series{member.y, {}, member.seasons, member.times});
    for (const Index row : member.rows) {
      // A gap beside a target is filled as in any table. In the future it is not made up.
      const auto is_blank = [&](Index j) { return std::isnan(x(row, j)); };
      const bool has_inputs = row != Panel::absent &&
                              (!std::isnan(table.rows.y[row]) || std::ranges::none_of(in_advance, is_blank));
      for (const Dataset* const part : {&ahead, &behind}) {
        for (Index j = 0; j < part->columns; ++j)
          one.inputs.push_back(has_inputs ? part->x()(row, j) : std::nan(""));
      }
    }
  }
  forecasts = forecast(series, options);
  steps = measure(forecasts, options.online.alpha);
}

std::string TableForecast::time_text(Index one, Index row) const {
  return panel.clock ? panel.clock->text(series[one].times[row]) : std::to_string(row + 1);
}

}  // namespace tapegp
