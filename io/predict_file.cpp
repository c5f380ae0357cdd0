#include <fmt/core.h>

#include <cmath>

#include <tapegp/io/predict_file.hpp>
#include <tapegp/models/inference/leaves.hpp>

namespace tapegp {
namespace {

ResultTable results_of(const TablePrediction& p, const PredictFileOptions& options, const QueryBlock& block,
                       bool by_region) {
  ResultTable table(block.non_data);
  table.add("mean", p.mean);
  table.add("sd", p.sd);
  table.add("lower", p.lower);
  table.add("upper", p.upper);
  table.add_flags(p.flags);
  table.add_distribution(p, options.predict);
  for (std::size_t k = 0; k < p.classes.size(); ++k)
    table.add(fmt::format("p_{}", p.classes[k]),
              std::span(p.probabilities).subspan(std::min(k, p.probabilities.size())), std::ssize(p.classes));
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
    use(results_of(p, options, block, by_region), all_rows);
    summary.flagged += std::ssize(p.flags) - std::ranges::count(p.flags, "");
    summary.metrics.add(block.rows.y, p);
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
