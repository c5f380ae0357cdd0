#include <fmt/format.h>

#include <cmath>

#include <tapegp/io/predict_file.hpp>
#include <tapegp/models/inference/leaves.hpp>

namespace tapegp {
namespace {

void add_number(ResultTable& table, const std::string& suffix, const Prediction& p, const Intervals& ends) {
  table.add("mean" + suffix, p.mean);
  table.add("sd" + suffix, p.sd);
  table.add("lower" + suffix, ends.lower);
  table.add("upper" + suffix, ends.upper);
}

ResultTable results_of(const Columns& columns, const TablePrediction& p, const PredictFileOptions& options,
                       const QueryBlock& block, bool by_region) {
  ResultTable table(block.non_data);
  std::vector<std::string> labels = columns.target.categories;
  for (std::size_t k = labels.size(); k < p.classes.size(); ++k)
    labels.push_back(fmt::format("{}", p.classes[k]));
  if (p.has_labels) {
    table.add_classes(labels, p.probabilities, p.sets);
    table.add_probabilities(labels, p.probabilities);
  } else if (p.outputs.empty()) {
    add_number(table, "", p, p);
  }
  for (std::size_t k = 0; k < p.outputs.size(); ++k)
    add_number(table, "_" + columns.outputs.at(k).name, p.outputs[k], p.by_output.at(k));
  table.add_flags(p.flags);
  table.add_distribution(p, options.predict);
  if (!p.has_labels) table.add_probabilities(labels, p.probabilities);
  if (by_region) table.add("region", p.region);
  table.add_kept(options.keep, block.kept);
  return table;
}

}  // namespace

PredictFileSummary predict_file(const TableModel& model, const std::string& path,
                                const PredictFileOptions& options, const Write& write) {
  return predict_table(model, path, options, as_csv(write));
}

PredictFileSummary predict_table(const TableModel& model, const TableInput& from,
                                 const PredictFileOptions& options, const UseResults& use) {
  PredictFileSummary summary;
  const bool by_region = model.model.promise().by_regions;
  QueryBlock block{{.columns = std::ssize(model.columns.inputs)}};
  const auto answer = [&] {
    const Index all_rows = block.rows.rows();
    if (!block.non_data.empty()) block.rows = data_rows(block.rows, block.non_data);
    const TablePrediction p = model.predict(block.rows, options.predict);
    use(results_of(model.columns, p, options, block, by_region), all_rows);
    summary.flagged += std::ssize(p.flags) - std::ranges::count(p.flags, "");
    if (p.has_labels) {
      summary.sets.add(block.rows.y, row_major(p.probabilities, std::ssize(p.classes)), p.sets);
    } else if (!p.outputs.empty()) {
      summary.boxes.add(block.rows.output_matrix(), p.by_output);
    } else {
      summary.metrics.add(block.rows.y, p);
    }
    summary.rows += block.rows.rows();
    if (summary.warning.empty()) summary.warning = p.warning;
    block = {{.columns = block.rows.columns}};
  };
  // A tree factorises each leaf once for all the queries that it is given together.
  constexpr Index queries_for_each_leaf = 64;
  constexpr Index room_for_a_block = 16384;
  const Index worth_waiting_for = std::min(queries_for_a_tree - room_for_a_block,
                                           queries_for_each_leaf * model.model.model().summary().leaves);
  summary.notes = stream_table(from, model.columns, options.file, options.keep, [&](const QueryBlock& more) {
    block.append(more);
    if (block.rows.rows() >= worth_waiting_for) answer();
  });
  answer();
  return summary;
}

}  // namespace tapegp
