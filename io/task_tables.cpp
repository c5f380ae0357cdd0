#include <algorithm>

#include <tapegp/engine/require.hpp>
#include <tapegp/io/task_tables.hpp>
#include <tapegp/io/values.hpp>

namespace tapegp {
namespace {

/// The columns of probabilities, if those are what the table holds.
std::vector<std::string> columns_of_classes(const TableSource& file, const CalibrateOptions& options) {
  std::vector<std::string> names = file.layout().names;
  std::erase_if(names, [](const std::string& name) { return !name.starts_with(probability_prefix); });
  require(names.size() >= 2 || !options.predict.sets,
          "{} needs a column of probabilities for each class, named as in {}yes", file.name(),
          probability_prefix);
  const bool has_numbers = options.score == Score::quantile || file.named(options.mean);
  return options.predict.sets || (names.size() >= 2 && !has_numbers) ? names : std::vector<std::string>();
}

/// Makes the classes those that have such a column, in that order. Any other is unknown.
void match_classes(Table& table, std::vector<std::string> labels, const std::string& file) {
  for (std::string& label : labels) label.erase(0, probability_prefix.size());
  std::vector<double> codes;
  for (const std::string& met : table.rows.class_names) {
    const auto found = std::ranges::find(labels, category_key(met), category_key);
    codes.push_back(found == labels.end() ? new_category : static_cast<double>(found - labels.begin()));
  }
  require(std::ranges::max(codes) >= 0,
          "{}: no target has a column of probabilities; that of '{:.60}' would be {}{:.60}", file,
          table.rows.class_names[0], probability_prefix, table.rows.class_names[0]);
  for (double& y : table.rows.y) y = codes[static_cast<std::size_t>(y)];
  if (const auto unknown = std::ranges::find(codes, new_category); unknown != codes.end())
    table.notes.push_back(fmt::format(
        "Calibration rows of a class with no column of probabilities, such as '{:.60}', count as misses: {}.",
        table.rows.class_names[unknown - codes.begin()], std::ranges::count(table.rows.y, new_category)));
  table.columns.target.categories = table.rows.class_names = std::move(labels);
}

/// The columns that say which series and time a row is of. None takes the name of a result.
std::vector<std::string> key_names(const TableForecast& made) {
  constexpr std::array<std::string_view, 7> results{"row", "step", "mean", "sd", "lower", "upper", "actual"};
  std::vector<std::string> names = picked(made.table.columns.input_names(), made.panel.series_inputs);
  if (made.panel.clock) names.push_back(made.panel.clock->name);
  for (std::string& name : names) {
    if (std::ranges::count(results, name) > 0) name.insert(0, "input_");
  }
  return names;
}

/// Their cells, row after row.
std::vector<std::string> key_cells(const TableForecast& made, Index series, Index first_row, Index rows) {
  std::vector<std::string> cells;
  for (Index row = first_row; row < first_row + rows; ++row) {
    extend(cells, made.panel.members[series].labels);
    if (made.panel.clock) cells.push_back(made.time_text(series, row));
  }
  return cells;
}

void tabulate_futures(const TableForecast& made, const UseResults& use) {
  const std::vector<std::string> names = key_names(made);
  const Index horizon = made.options.horizon;
  const bool has_flags = std::ranges::any_of(made.forecasts.series, [&](const SeriesForecast& one) {
    return std::ranges::count(one.future.flags, "") < horizon;
  });
  const std::vector<Index> steps = index_range(1, horizon);
  for (Index i = 0; i < std::ssize(made.series); ++i) {
    const Future& future = made.forecasts.series[i].future;
    const std::vector<std::string> keys = key_cells(made, i, made.series[i].end(), horizon);
    const std::vector<Index> rows = index_range(made.series[i].end() + 1, horizon);
    ResultTable results;
    results.add_kept(names, keys);
    if (!made.panel.clock) results.add("row", rows);
    results.add("step", steps);
    results.add("mean", future.mean);
    results.add("lower", future.lower);
    results.add("upper", future.upper);
    if (has_flags) results.add_flags(future.flags);
    use(results, horizon);
  }
}

void tabulate_backtests(const TableForecast& made, const UseResults& use) {
  const std::vector<std::string> names = key_names(made);
  for (Index i = 0; i < std::ssize(made.series); ++i) {
    for (const Forecast& f : made.forecasts.series[i].backtest) {
      const Index count = Series{f.mean}.end();  // as far as there are known inputs
      const std::vector<Index> rows = index_range(f.first_row + 1, count), step(count, f.step);
      const std::vector<std::string> keys = key_cells(made, i, f.first_row, count);
      ResultTable results;
      results.add("row", rows);
      results.add("step", step);
      for (const auto& [name, values] : {std::pair("mean", &f.mean),
                                         {"sd", &f.sd},
                                         {"lower", &f.lower},
                                         {"upper", &f.upper},
                                         {"actual", &f.y}})
        results.add(name, *values);
      results.add_kept(names, keys);
      use(results, count);
    }
  }
}

}  // namespace

Table read_series(const TableInput& from, TableOptions options, const SeriesColumns& named) {
  options.is_series = options.file.local_times = true;  // as seasons and dates follow the local clock
  extend(options.text, named.series);
  return read_table(from, options);
}

Table read_predictions(const TableInput& from, const CalibrateOptions& options, const FileOptions& file,
                       std::vector<double> not_missing) {
  TableOptions table{.target = options.target,
                     .not_missing = std::move(not_missing),
                     .file = file,
                     .group = options.group,
                     .only = options.shift};
  const auto source = open_table(from, file);
  const std::vector<std::string> of_classes = columns_of_classes(*source, options);
  table.target_is_class = !of_classes.empty();
  if (table.target_is_class) {
    extend(table.only, of_classes);
  } else if (options.score == Score::quantile) {
    table.only.insert(table.only.end(), {options.lower, options.upper});
  } else {
    table.only.push_back(options.mean);
    if (options.score != Score::absolute)
      (options.score || !options.sd.empty() ? table.only : table.only_if_present)
          .push_back(options.sd.empty() ? "sd" : options.sd);
  }
  if (!options.weight.empty()) table.only.push_back(options.weight);
  Table found = read_table(*source, table);
  table.target_is_class ? match_classes(found, of_classes, source->name())
                        : found.columns.require_one_number("a calibration of numbers");
  return found;
}

void tabulate(const CalibratedTable& found, const Table& queries, const PredictOptions& asked,
              std::span<const std::string> keep, const UseResults& use) {
  ResultTable results(queries.non_data);
  if (found.labels.empty()) {
    results.add("lower", found.lower);
    results.add("upper", found.upper);
  } else {
    results.add_classes(found.labels, found.probabilities, found.sets);
  }
  results.add_distribution(found, asked);
  results.add_kept(keep, queries.kept);
  if (!found.flags.empty() || !queries.non_data.empty()) results.add_flags(found.flags);
  use(results, queries.rows.rows());
}

void tabulate(const TableAnomalies& judged, std::span<const std::string> keep, const UseResults& use) {
  const std::vector<Index> flags(judged.flagged.begin(), judged.flagged.end());
  std::vector<std::string> grounds;
  for (std::size_t i = 0; i < judged.flagged.size(); ++i)
    grounds.emplace_back(judged.far_beyond[i] != 0       ? "far beyond every calibration score"
                         : judged.flagged[i] != 0        ? "low p-value"
                         : i < judged.input_flags.size() ? judged.input_flags[i]
                                                         : "");
  ResultTable results(judged.table.non_data);
  results.add("p_value", judged.p_values);
  results.add("anomaly", flags);
  results.add("score", judged.scores);
  results.add("log10_martingale", judged.log_martingale);
  if (!judged.prediction.mean.empty()) {
    results.add("mean", judged.prediction.mean);
    results.add("sd", judged.prediction.sd);
  }
  results.add_kept(keep, judged.table.kept);
  results.add_flags(grounds);
  use(results, std::ssize(judged.scores) + std::ssize(judged.table.non_data));
}

void tabulate(const TableForecast& made, const UseResults& use) {
  made.options.backtest ? tabulate_backtests(made, use) : tabulate_futures(made, use);
}

}  // namespace tapegp
