#include "commands.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <utility>

#include <tapegp/io/online_state.hpp>
#include <tapegp/io/task_tables.hpp>
#include <tapegp/report/anomaly_report.hpp>
#include <tapegp/report/fit_report.hpp>
#include <tapegp/report/forecast_report.hpp>
#include <tapegp/report/sentences.hpp>

#include "source.hpp"
#include "terminal.hpp"

namespace tapegp::cli {
namespace {

void check_options(const TrainingArguments& arguments) {
  require_alpha(arguments.study.alpha);
  validate(arguments.model.training);
}

Study run_with_progress(TrainingArguments arguments, const std::vector<ModelKind>& models,
                        const TrainingTable& source) {
  ProgressBar bar = bar_on_stderr(models.size() * arguments.study.seeds.size());
  arguments.study.details = !arguments.report.empty();
  arguments.study.on_start = bar.on_start();
  arguments.model.training.progress = bar.callback();
  return run_study(source, models, arguments.model, arguments.study);
}

void write_report(const std::string& path, const Study& study, const TrainingTable& source,
                  const std::string& data, Notes notes) {
  const Columns& columns = source.table.columns;
  const std::string title = title_for(
      columns.target.categories.empty() ? "Prediction intervals for" : "Prediction sets for", columns, data);
  write_atomically(path, {spelled(format_html(study, ReportOptions::of(columns, title, std::move(notes))))});
}

/// Every row trains or calibrates the saved model, so none can test it.
void report_second_fit(TrainingArguments arguments, const TrainingTable& source, Notes notes) {
  notes.emplace_back(
      "The saved model uses every row. These figures are from a second fit with the same options, which kept "
      "a fifth of the rows for testing.");
  arguments.study.seeds = {arguments.model.seed};
  try {
    write_report(arguments.report, run_with_progress(arguments, {arguments.model.model}, source), source,
                 arguments.data, notes);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--report needs a study of the table: {}", error.what()));
  }
}

std::string fit_json(const TableModel& fitted, const FitArguments& arguments, Index rows,
                     const Notes& notes) {
  const CalibratedModel& model = fitted.model;
  const ModelSummary& summary = model.model().summary();
  const Promise promise = model.promise();
  const Interval likely = likely_coverage(promise.units, arguments.study.alpha);
  nlohmann::ordered_json result{{"model", name_of(arguments.model.model)},
                                {"conformal", name_of(model.method())},
                                {"target", fitted.columns.target.name},
                                {"inputs", fitted.columns.input_names()},
                                {"rows", rows},
                                {"train_rows", training_rows(model, rows)},
                                {"calibration_rows", model.calibration_rows()},
                                {"epochs", summary.training.epochs()},
                                {"alpha", arguments.study.alpha},
                                {"likely_coverage", {likely.lower, likely.upper}},
                                {"promise", promise.scope},
                                {"outlier_lines", nlohmann::json::array()},
                                {"notes", notes}};
  for (const Outlier& outlier : summary.outliers) result["outlier_lines"].push_back(outlier.row);
  if (summary.classes > 0) result["classes"] = fitted.columns.target.categories;
  if (summary.outputs > 1) result["outputs"] = fitted.columns.output_names();
  if (promise.effective_sample_size) result["effective_sample_size"] = *promise.effective_sample_size;
  return spelled(result.dump(2, ' ', false, nlohmann::json::error_handler_t::replace)) + '\n';
}

}  // namespace

void study(const StudyArguments& arguments) {
  check_options(arguments);
  const auto part = [&](const char* name) {
    return arguments.splits.empty() ? arguments.data : fmt::format("{}/{}.csv", arguments.splits, name);
  };
  if (!arguments.report.empty())
    require_writable(arguments.report, {part("train"), part("calibration"), part("test")});
  TrainingTable source = read_training(part("train"), arguments.table);
  if (!arguments.splits.empty()) {
    source.calibration = read_more(source, part("calibration"), arguments.table);
    source.test = read_more(source, part("test"), arguments.table);
  }
  const Dataset first_training = source.for_study(arguments.study.seeds.at(0)).train;
  const Encoder encoder = Encoder::learn(source.table.columns, first_training);
  const Notes notes = describe_inputs(source.table, encoder);
  say(notes);
  const Study result = run_with_progress(
      arguments,
      arguments.models.empty() ? usual_study_models(source.table.columns, arguments.model) : arguments.models,
      source);
  if (const auto& summary = result.runs[0].summary) say(describe_unused_inputs(encoder, *summary));
  for (const auto runs : runs_by_model(result)) {
    if (const auto& summary = runs[0].summary) say(describe_capping(arguments.model, *summary));
  }
  fmt::print("{}", arguments.json ? format_json(result) : spelled(format_table(result)));
  if (!arguments.report.empty()) write_report(arguments.report, result, source, arguments.data, notes);
}

void fit(const FitArguments& arguments) {
  check_options(arguments);
  if ((arguments.study.sets || arguments.study.outputs) && arguments.report.empty())
    throw OptionError("a model serves every kind of --sets and --outputs; choose those as you predict");
  const Ranks& ranks = arguments.model.ranks;
  const bool leads = ranks.rank() == 0;  // it alone speaks and writes
  if (!ranks.alone() && (!arguments.report.empty() || arguments.data == "-" || arguments.calibration == "-" ||
                         arguments.shift == "-"))
    throw OptionError("over several ranks, each reads the tables from files, and there is no --report");
  const std::string checkpoint = arguments.output + ".checkpoint";
  ModelOptions options = arguments.model;
  if (leads) {
    for (const std::string& path : {arguments.output, checkpoint})
      require_writable(path, {arguments.data, arguments.calibration, arguments.shift});
  }
  if (!arguments.report.empty())
    require_writable(arguments.report,
                     {arguments.data, arguments.calibration, arguments.shift, arguments.output, checkpoint});
  options.training.checkpoint =
      leads ? checkpoint_file(checkpoint, arguments.checkpoint_seconds) : std::make_shared<Checkpoint>();

  if (leads && std::filesystem::exists(checkpoint))
    say({fmt::format("Found {}. What it holds of training with these rows and options is not done again.",
                     checkpoint)});

  TrainingTable source = read_with_calibration(arguments.data, arguments.calibration, arguments.table);
  const Columns& columns = source.table.columns;
  CalibrationOptions calibration = arguments.study.calibration();
  Columns inputs_alone = columns;
  inputs_alone.group.reset();
  Table shifted =
      arguments.shift.empty() ? Table() : read_queries(arguments.shift, inputs_alone, arguments.table.file);
  if (!shifted.non_data.empty()) shifted.rows = data_rows(shifted.rows, shifted.non_data);
  if (!arguments.shift.empty()) calibration.shifted = shifted.rows.x();
  Split split = source.for_fit(options.seed);
  const Index rows = split.train.rows() + split.calibration.rows();
  const Encoder encoder = Encoder::learn(columns, split.train);
  Notes notes = leads ? describe_inputs(source.table, encoder) : Notes();
  say(notes);
  if (!arguments.report.empty()) report_second_fit(arguments, source, notes);
  source.table.rows = {};
  const TableModel fitted = [&] {
    ProgressBar bar = bar_on_stderr(1);
    bar.start(std::string(name_of(options.model)));
    if (leads) options.training.progress = bar.callback();
    return tapegp::fit(columns, encoder, std::move(split), options, calibration);
  }();
  if (!leads) return;
  save(arguments.output, fitted);
  std::filesystem::remove(checkpoint);

  Notes outcome = describe_fit(fitted, options, arguments.study.alpha, rows, shifted.rows);
  if (options.training.checkpoint->resumed()) outcome.push_back(fmt::format("Resumed from {}.", checkpoint));
  say(outcome);
  say({fmt::format("Saved {}.", arguments.output)});
  extend(notes, outcome);
  if (arguments.json) print(fit_json(fitted, arguments, rows, notes));
}

void predict(const PredictArguments& arguments) {
  validate(arguments.options.predict);
  const TableModel model = load_table_model(arguments.model, arguments.load);
  PredictFileOptions options = arguments.options;
  options.predict.threads = arguments.load.threads;
  const PredictFileSummary summary = predict_file(model, arguments.data, options, print);
  say(summary.notes);
  if (!summary.warning.empty()) say({fmt::format("Warning: {}.", summary.warning)});
  if (summary.flagged > 0) say({describe_flags(summary.flagged, summary.rows)});
  Notes fared = describe_coverage(summary.sets, model.columns.target.categories);
  extend(fared, describe_coverage(summary.boxes, model.columns.output_names()));
  if (!fared.empty()) fared.emplace_back("That is a fair test only if `fit` never saw them.");
  say(fared);
  if (summary.metrics.rows() > 0) {
    say(
        {fmt::format("Of {} rows with a target, {:.1f}% are covered, at a mean width of {:.4g}. That is a "
                     "fair test only if `fit` never saw them.",
                     summary.metrics.rows(), 100 * summary.metrics.coverage(), summary.metrics.width())});
  }
}

void calibrate(const CalibrateArguments& arguments) {
  const CalibrateOptions& options = arguments.options;
  const std::string& state = arguments.state;
  validate(options);
  if (arguments.calibration == "-" && arguments.queries == "-")
    throw OptionError("only one of the tables can be standard input");
  if (!state.empty() && !options.online) throw OptionError("--state, --step and --window need --online");
  if (!state.empty()) require_writable(state, {arguments.calibration, arguments.queries});
  const Table held_out =
      read_predictions(arguments.calibration, options, arguments.file, arguments.not_missing);
  const Table queries = read_queries(arguments.queries, held_out.columns, arguments.file, arguments.keep);
  Notes notes = held_out.notes;
  extend(notes, queries.notes);

  std::optional<FileLock> lock;
  OnlineHistory history{state};
  if (!state.empty()) lock.emplace(state);
  if (lock && std::filesystem::exists(state)) {
    const Index steps = history.record.emplace(load_online_record(state)).state.steps;
    notes.push_back(fmt::format("Resumed from {}, after {} targets; the calibration rows are not used again.",
                                state, steps));
  }
  const CalibratedTable found = tapegp::calibrate(held_out, queries, options, lock ? &history : nullptr);
  tabulate(found, queries, options.predict, arguments.keep, as_csv(print));
  // An online state must not move on past results that were lost.
  if (std::fflush(stdout) != 0) throw Error("the results could not be written; is the disk full?");
  if (history.record) save(state, *history.record);

  say({found.labels.empty()
           ? fmt::format("Calibrating with the {} score.", name_of(found.score))
           : fmt::format("Calibrating the probabilities of {} classes.", found.labels.size())});
  say(notes);
  say(describe_calibration(found, options));
}

void forecast(const ForecastArguments& arguments) {
  check_options(arguments);
  if (!arguments.report.empty()) require_writable(arguments.report, {arguments.data});
  const TableForecast found = [&] {
    ProgressBar bar = bar_on_stderr(1);
    ForecastOptions options =
        with_model_options(arguments.options, arguments.model, arguments.names_lag_model);
    options.online.alpha = arguments.study.alpha;
    options.online.score = arguments.study.score;
    options.progress = bar.by_stage();
    return TableForecast(read_series(arguments.data, arguments.table, arguments.columns), options,
                         arguments.columns);
  }();
  arguments.json ? print(spelled(format_json(found))) : tabulate(found, as_csv(print));
  say(describe_forecasts(found));
  if (!arguments.report.empty())
    write_atomically(
        arguments.report,
        {spelled(format_html(found, title_for("Forecasts of", found.table.columns, arguments.data)))});
}

void anomalies(const AnomalyArguments& arguments) {
  check_options(arguments);
  if (!arguments.report.empty())
    require_writable(arguments.report, {arguments.data, arguments.calibration, arguments.queries});
  if (std::error_code absent; std::filesystem::equivalent(arguments.data, arguments.queries, absent) ||
                              arguments.data == arguments.queries)
    throw OptionError(
        "the new rows must not be the usual ones, which they are judged against; split the table in two");
  const TrainingTable source = read_with_calibration(arguments.data, arguments.calibration, arguments.table);
  const Columns& columns = source.table.columns;
  Table queries = read_queries(arguments.queries, columns, arguments.table.file, arguments.keep);
  const Split split = source.for_fit(arguments.model.seed);
  Notes notes = describe_inputs(source.table, Encoder::learn(columns, split.train));
  if (arguments.what != Unusual::target) notes[0] = describe_distances(arguments.what, columns);
  extend(notes, queries.notes);
  say(notes);
  const TableAnomalies found = [&] {
    ProgressBar bar = bar_on_stderr(1);
    bar.start(std::string(name_of(arguments.model.model)));
    ModelOptions model = arguments.model;
    model.training.progress = bar.callback();
    AnomalyOptions rates = arguments.rates;
    rates.seed = model.seed;
    return TableAnomalies(columns, split, std::move(queries), arguments.what, rates, model,
                          arguments.study.score);
  }();
  tabulate(found, arguments.keep, as_csv(print));
  say(describe_anomalies(found));
  if (!arguments.report.empty())
    write_atomically(
        arguments.report,
        {spelled(format_html(found, title_for("Anomalies of", columns, arguments.queries), notes))});
}

void info() {
  fmt::print("tapegp {}\n{}\n", TAPEGP_VERSION, fmt::join(open_backend().describe(), "\n"));
  try {
    fmt::print("{}\n", fmt::join(open_backend(Device::cuda).describe(), "\n"));
  } catch (const DeviceError& error) {
    fmt::print("GPUs: none usable ({})\n", error.what());
  }
}

}  // namespace tapegp::cli
