#include <algorithm>

#include <tapegp/data/encoder.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/tasks/forecast/table_forecast.hpp>

namespace tapegp {
namespace {

Table with_one_number(Table table, const ForecastOptions& options) {
  table.columns.require_one_number("a forecast");
  validate(options);
  if (options.target_range) require_within(*options.target_range, table.rows.y, table.rows.row_numbers);
  return table;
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
      panel(table, named, options.horizon),
      roles(table, panel, named.known) {
  const MatrixView x = table.rows.x();
  const Dataset ahead = encoded(table, roles.known, panel.rows_between(0, HUGE_VAL));
  const Dataset behind = encoded(table, roles.past_only, panel.rows_between(0, options.train_share));
  options.known = index_range(0, ahead.columns);

  for (const Panel::Member& member : panel.members) {
    Series& one = series.emplace_back(Series{member.y, {}, member.seasons, member.times});
    for (const Index row : member.rows) {
      // A gap beside a target is filled as in any table. In the future it is not made up.
      const auto is_blank = [&](Index j) { return std::isnan(x(row, j)); };
      const bool has_inputs = row != Panel::absent && (!std::isnan(table.rows.y[row]) ||
                                                       std::ranges::none_of(roles.needed, is_blank));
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
