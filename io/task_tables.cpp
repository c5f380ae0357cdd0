#include <tapegp/io/task_tables.hpp>

namespace tapegp {

Table read_predictions(const TableInput& from, const CalibrateOptions& options, const FileOptions& file,
                       std::vector<double> not_missing) {
  TableOptions table{.target = options.target,
                     .not_missing = std::move(not_missing),
                     .file = file,
                     .group = options.group,
                     .only = options.shift};
  if (options.score == Score::quantile) {
    table.only.insert(table.only.end(), {options.lower, options.upper});
  } else {
    table.only.push_back(options.mean);
    if (options.score != Score::absolute)
      (options.score || !options.sd.empty() ? table.only : table.only_if_present)
          .push_back(options.sd.empty() ? "sd" : options.sd);
  }
  if (!options.weight.empty()) table.only.push_back(options.weight);
  return read_table(from, table);
}

void tabulate(const CalibratedTable& found, const Table& queries, const PredictOptions& asked,
              std::span<const std::string> keep, const UseResults& use) {
  ResultTable results(queries.non_data);
  results.add("lower", found.lower);
  results.add("upper", found.upper);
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
  std::vector<std::string> times;
  for (const Column& column : made.table.columns.inputs) {
    if (column.kind == ColumnKind::time) times.push_back(column.name);
  }
  for (const Forecast& f : made.steps) {
    const std::vector<Index> rows = index_range(f.first_row + 1, std::ssize(f.mean));
    const std::vector<Index> step(rows.size(), f.step);
    ResultTable results;
    results.add("row", rows);
    results.add("step", step);
    for (const auto& [name, values] : {std::pair("mean", &f.mean),
                                       {"sd", &f.sd},
                                       {"lower", &f.lower},
                                       {"upper", &f.upper},
                                       {"actual", &f.y}})
      results.add(name, *values);
    results.add_kept(
        times,
        std::span(made.table.kept).subspan(std::min(made.table.kept.size(), f.first_row * times.size())));
    use(results, std::ssize(rows));
  }
}

}  // namespace tapegp
