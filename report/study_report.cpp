#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include <tapegp/data/scaler.hpp>
#include <tapegp/report/sentences.hpp>
#include <tapegp/report/study_report.hpp>

namespace tapegp {
namespace {

enum class Style : std::uint8_t { percent, decimals, digits, whole };

/// One number of a run, as both reports show it.
struct Figure {
  std::string key;
  std::string label;
  Style style;
  std::optional<double> value;
};

double lowest_coverage(std::span<const Slice> slices) {
  double lowest = 1;
  for (const Slice& slice : slices) lowest = std::min(lowest, slice.metrics.coverage);
  return lowest;
}

/// Of classes, or of several outputs.
std::vector<Figure> figures_by_target(const StudyRun& run) {
  std::vector<Figure> all;
  if (run.sets) {
    all = {{"accuracy", "accuracy %", Style::percent, run.sets->accuracy()},
           {"log_loss", "log loss", Style::digits, run.sets->log_loss()},
           {"log_loss_of_shares", "  with no inputs", Style::digits, run.log_loss_of_shares},
           {"set_size", "set size", Style::decimals, run.sets->size()},
           {"empty_sets", "empty sets %", Style::percent, run.sets->empty()}};
  }
  extend(all, {{"coverage", "coverage %", Style::percent, run.metrics.conformal.coverage},
               {"chance_lowest", "  usual by chance, from", Style::percent, run.chance.lower},
               {"chance_highest", "  to", Style::percent, run.chance.upper}});
  for (const Slice& slice : run.by_target)
    all.push_back({"coverage_of_" + slice.name, fmt::format("  of {:.24}", slice.name), Style::percent,
                   slice.rows > 0 ? std::optional(slice.metrics.coverage) : std::nullopt});
  for (std::size_t k = 0; k < run.rmse_of_outputs.size(); ++k) {
    const Slice& output = run.by_target[k];
    all.push_back({"rmse_of_" + output.name, fmt::format("RMSE of {:.20}", output.name), Style::digits,
                   run.rmse_of_outputs[k]});
    all.push_back({"width_of_" + output.name, "  width", Style::digits, output.metrics.width});
  }
  all.push_back({"seconds", "seconds", Style::digits, run.seconds});
  return all;
}

std::vector<Figure> figures_of(const StudyRun& run) {
  if (!run.by_target.empty()) return figures_by_target(run);
  const Metrics& m = run.metrics;
  return {
      {"r2", "R²", Style::decimals, m.r2},
      {"rmse", "RMSE", Style::digits, m.rmse},
      {"log_likelihood", "log-likelihood per row", Style::decimals, m.log_likelihood},
      {"raw_coverage", "raw coverage %", Style::percent, m.raw.coverage},
      {"raw_width", "raw width", Style::digits, m.raw.width},
      {"raw_interval_score", "raw interval score", Style::digits, m.raw.interval_score},
      {"raw_calibration_error", "raw calibration error %", Style::percent, m.raw.calibration_error},
      {"coverage", "conformal coverage %", Style::percent, m.conformal.coverage},
      {"chance_lowest", "  usual by chance, from", Style::percent, run.chance.lower},
      {"chance_highest", "  to", Style::percent, run.chance.upper},
      {"lowest_group_coverage", "  in the worst group", Style::percent, lowest_coverage(run.by_group)},
      {"lowest_width_coverage", "  at the worst widths", Style::percent, lowest_coverage(run.by_width)},
      {"interval_score", "conformal interval score", Style::digits, m.conformal.interval_score},
      {"width", "conformal width", Style::digits, m.conformal.width},
      {"standardised_width", "conformal width / target sd", Style::digits, m.conformal.width / run.target_sd},
      {"calibration_error", "conformal calibration error %", Style::percent, m.conformal.calibration_error},
      {"below", "below the interval %", Style::percent, m.conformal.below},
      {"above", "above the interval %", Style::percent, m.conformal.above},
      {"coverage_difference", "coverage difference %", Style::percent, m.coverage_difference},
      {"width_difference", "width difference", Style::digits, m.width_difference},
      {"width_ratio", "width ratio", Style::decimals, m.width_ratio},
      {"efficiency", "efficiency", Style::digits, m.efficiency},
      {"epochs", "epochs", Style::whole,
       run.summary ? std::optional<double>(run.summary->training.epochs()) : std::nullopt},
      {"seconds", "seconds", Style::digits, run.seconds},
  };
}

using Runs = std::span<const StudyRun>;

std::string mean_and_sd(Runs runs, std::size_t figure) {
  std::vector<double> values;
  const Style style = figures_of(runs[0])[figure].style;
  for (const StudyRun& run : runs) {
    const std::optional<double> value = figures_of(run).at(figure).value;
    if (!value && !run.by_target.empty()) continue;  // a rare class is not among every seed's test rows
    if (!value || !std::isfinite(*value)) return value && std::isinf(*value) ? "inf" : "n/a";
    values.push_back(*value * (style == Style::percent ? 100 : 1));
  }
  if (values.empty()) return "n/a";
  const Scaler spread = Scaler::of(row_major(values, 1));
  const auto show = [&](double value, int digits) {
    if (style == Style::digits) return fmt::format("{:.{}g}", value, digits);
    return fmt::format("{:.{}f}", value, style == Style::percent ? 2 : style == Style::decimals ? 3 : 0);
  };
  if (values.size() == 1) return show(values[0], 4);
  const auto n = static_cast<double>(values.size());
  return fmt::format("{} ± {}", show(spread.centre, 4), show(spread.scale * std::sqrt(n / (n - 1)), 2));
}

std::string how_it_trained(Runs runs) {
  std::vector<ModelSummary> summaries;
  for (const StudyRun& run : runs) {
    if (run.summary) summaries.push_back(*run.summary);
  }
  return fmt::format("{}: {}{}", runs[0].model, describe_training(summaries),
                     runs[0].method == Conformal::full    ? " Full conformal."
                     : runs[0].method == Conformal::cross ? " CV+."
                                                          : "");
}

}  // namespace

std::vector<std::span<const StudyRun>> runs_by_model(const Study& study) {
  std::vector<Runs> models;
  for (auto first = study.runs.begin(); first != study.runs.end(); first += std::ssize(models.back())) {
    models.emplace_back(first, std::find_if(first, study.runs.end(),
                                            [&](const StudyRun& run) { return run.model != first->model; }));
  }
  return models;
}

StudyTable tabulate(const Study& study) {
  if (study.runs.empty()) return {};
  const std::vector<Runs> models = runs_by_model(study);
  const StudyRun& run = study.runs[0];
  StudyTable table{
      fmt::format("{:g}% {}. Rows: {} training, {} calibration, {} test. {}.", 100 * (1 - study.alpha),
                  run.sets                ? "sets"
                  : run.by_target.empty() ? fmt::format("intervals, {} score", name_of(study.score))
                                          : "intervals for several outputs",
                  run.train_rows, run.calibration_rows, run.test_rows,
                  models[0].size() == 1 ? fmt::format("Seed {}", run.seed)
                                        : fmt::format("Mean ± sd over {} seeds", models[0].size())),
      {{""}}};
  for (const Figure& figure : figures_of(run)) table.rows.push_back({figure.label});
  for (const Runs runs : models) {
    table.rows[0].push_back(runs[0].model);
    for (std::size_t i = 1; i < table.rows.size(); ++i) table.rows[i].push_back(mean_and_sd(runs, i - 1));
    const std::optional<ModelSummary>& summary = runs[0].summary;
    if (summary) table.notes.push_back(how_it_trained(runs));
    if (summary && !summary->outliers.empty())
      table.notes.push_back(
          fmt::format("{}, seed {}: {}", runs[0].model, runs[0].seed, describe_outliers(summary->outliers)));
  }
  extend(table.notes, describe_scope(run.promise));
  return table;
}

std::string format_table(const Study& study) {
  const StudyTable table = tabulate(study);
  if (table.rows.empty()) return {};
  std::string text = table.heading + "\n\n";
  for (const auto& row : table.rows)
    text += fmt::format("{:<30}  {:>20}\n", row[0], fmt::join(std::span(row).subspan(1), "  "));
  text += '\n';
  for (const std::string& note : table.notes) text += note + '\n';
  return text;
}

std::string format_json(const Study& study) {
  using Json = nlohmann::ordered_json;
  Json runs = Json::array();
  for (const StudyRun& run : study.runs) {
    Json entry{{"model", run.model},
               {"seed", run.seed},
               {"rows", run.rows},
               {"train_rows", run.train_rows},
               {"calibration_rows", run.calibration_rows},
               {"test_rows", run.test_rows},
               {"target_sd", run.target_sd},
               {"promise", run.promise.scope}};
    for (const Figure& figure : figures_of(run)) {
      const Json value = figure.value ? Json(*figure.value) : Json();
      entry[figure.key] = figure.value && figure.style == Style::whole ? Json(value.get<Index>()) : value;
    }
    for (const auto& [key, slices] : {std::pair("by_group", &run.by_group),
                                      {"by_width", &run.by_width},
                                      {run.sets ? "by_class" : "by_output", &run.by_target}}) {
      for (const Slice& slice : *slices)
        entry[key].push_back({{"name", slice.name},
                              {"rows", slice.rows},
                              {"coverage", slice.metrics.coverage},
                              {"width", slice.metrics.width}});
    }
    if (const std::optional<ModelSummary>& summary = run.summary) {
      const TrainingSummary& training = summary->training;
      entry["stopped_by"] = name_of(training.stop_reason);
      entry["conformal"] = name_of(run.method);
      if (!summary->choice.empty()) entry["choice"] = summary->choice;
      entry["optimiser"] = name_of(training.method);
      if (training.epochs() > 0) entry["loss"] = training.losses.back();
      entry["batch_size"] = training.batch_size;
      entry["jitter"] = summary->jitter;
      entry["replayed"] = training.replayed;
    }
    runs.push_back(std::move(entry));
  }
  const Json report{{"alpha", study.alpha}, {"score", name_of(study.score)}, {"runs", runs}};
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tapegp
