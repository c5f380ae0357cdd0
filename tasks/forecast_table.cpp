#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include <tapegp/data/encoder.hpp>
#include <tapegp/data/table_checks.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/tasks/forecast_table.hpp>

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
            "the column out with `ignore`",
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

}  // namespace

TableForecast::TableForecast(Table series, ForecastOptions options, std::span<const std::string> known)
    : table(std::move(series)), alpha(options.online.alpha), notes(table.notes) {
  table.columns.require_one_number("a forecast");
  const Timeline ends(table.rows.y, options);
  std::vector<Index> inputs, in_advance;
  for (const std::string& name : known) {
    const std::optional<Index> j = table.columns.find_input(name);
    if (!j)
      throw OptionError(fmt::format("`known` names '{}', which is not among the inputs: {}", name,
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
    encoded = Encoder::learn(used.columns, dataset_of(used.rows.x().row_range(0, ends.training), {}),
                             Encoder::Categories::indicators)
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
        fmt::format("The last {} rows have no target; to forecast them all, give that as `horizon`.",
                    table.rows.rows() - ends.known));
  if (!options.known.empty() && ends.known + options.horizon > table.rows.rows())
    notes.emplace_back("To forecast beyond the last target, add rows with the known inputs and no target.");
}

}  // namespace tapegp
