// The study, forecasts, anomalies and calibration of tables.
#include <tapegp/io/task_tables.hpp>
#include <tapegp/report/anomaly_report.hpp>
#include <tapegp/report/forecast_report.hpp>
#include <tapegp/report/sentences.hpp>

#include "keywords.hpp"

namespace tapegp::python {
namespace {

/// What a task gives.
struct Outcome {
  Results results;
  Notes doubts;  ///< those of the notes that deserve a warning
  Notes notes;
  std::string page;

  nb::tuple to_python() && {
    return nb::make_tuple(std::move(results).to_python(), spelled(doubts), spelled(notes), spelled(page));
  }
};

std::string title_for(std::string_view subject, const Table& table) {
  return fmt::format("{} {}", subject, table.columns.target_names());
}

/// (JSON, table as text, page, notes that deserve a warning)
nb::tuple study_frame(const HeldFrame& data, const nb::dict& given) {
  Keywords keywords(given);
  std::vector<ModelKind> models;
  for (const std::string& name : keywords.get<std::vector<std::string>>("models"))
    models.push_back(Keywords::chosen<ModelKind>("models", name, model_names));
  ModelOptions model = keywords.model();
  const CalibrationOptions c = keywords.calibration();
  StudyOptions options{.alpha = c.alpha,
                       .score = c.score,
                       .method = c.method,
                       .folds = c.folds,
                       .bins = c.bins,
                       .regions = c.regions,
                       .details = true};
  keywords.take("seeds", options.seeds);
  keywords.choose("sets", options.sets, set_method_names);
  keywords.choose("outputs", options.outputs, cover_names);
  TableOptions reading = keywords.table();
  reading.target_is_class = is_likelihood_of_classes(keywords.get<std::string>("likelihood"));
  const bool verbose = keywords.get("verbose", false);
  keywords.finish();
  const TrainingTable source = without_gil([&] { return TrainingTable(read_table(data.frame, reading)); });
  if (models.empty()) models = usual_study_models(source.table.columns, model);
  ProgressBar bar = progress_bar(models.size() * options.seeds.size(), verbose);
  options.on_start = bar.on_start();
  model.training.progress = bar.callback();
  const Study study = without_gil([&] { return run_study(source, models, model, options); });
  const Table& table = source.table;
  const Notes notes =
      describe_inputs(table, Encoder::learn(table.columns, source.for_study(options.seeds[0]).train));
  const std::string page =
      format_html(study, ReportOptions::of(table.columns, title_for("Predictions of", table), notes));
  return nb::make_tuple(format_json(study), spelled(format_table(study)), spelled(page),
                        spelled(table.notes));
}

/// (outcome, the summary as JSON)
nb::tuple forecast_frame(const HeldFrame& data, const nb::dict& given) {
  Keywords keywords(given);
  const ModelOptions model = keywords.model();
  ForecastOptions options = with_model_options({}, model, keywords.get("names_lag_model", false));
  keywords.take("horizon", options.horizon);
  keywords.take("seasons", options.seasons);
  keywords.take("backtest", options.backtest);
  keywords.take("lags", options.lags);
  keywords.take("train_share", options.train_share);
  keywords.take("calibration_share", options.calibration_share);
  keywords.take("alpha", options.online.alpha);
  keywords.choose("conformal_score", options.online.score, score_names);
  std::optional<Online> online;
  keywords.choose("online", online, online_names);
  keywords.take("step", options.online.step);
  keywords.take("window", options.online.window);
  options.online.method = online.value_or(options.online.method);
  if (online || options.online.step) options.steers = true;
  SeriesColumns columns;
  keywords.take("series", columns.series);
  keywords.take("time", columns.time);
  keywords.take("known", columns.known);
  const TableOptions reading = keywords.table();
  ProgressBar bar = progress_bar(1, keywords.get("verbose", false));
  keywords.finish();
  options.progress = bar.by_stage();
  Outcome out;
  const std::string summary = without_gil([&] {
    const TableForecast made(read_series(data.frame, reading, columns), options, columns);
    out = {{},
           doubts_about(made),
           describe_forecasts(made),
           format_html(made, title_for("Forecasts of", made.table))};
    tabulate(made, out.results.collector());
    return format_json(made);
  });
  return nb::make_tuple(std::move(out).to_python(), spelled(summary));
}

nb::tuple anomalies_in_frame(const HeldFrame& usual, const HeldFrame& queries, const nb::dict& given) {
  Keywords keywords(given);
  ModelOptions model = keywords.model();
  Unusual what = Unusual::target;
  keywords.choose("unusual", what, unusual_names);
  Score score = Score::normalized;
  keywords.choose("conformal_score", score, score_names);
  AnomalyOptions rates{.seed = model.seed};
  keywords.take("fdr", rates.false_discovery_rate);
  keywords.take("false_alarm", rates.false_alarm_rate);
  const TableOptions reading = keywords.table();
  ProgressBar bar = progress_bar(1, keywords.get("verbose", false));
  keywords.finish();
  bar.start(std::string(name_of(model.model)));
  model.training.progress = bar.callback();
  return without_gil([&] {
           const TrainingTable source(read_table(usual.frame, reading));
           const Columns& columns = source.table.columns;
           const Split split = source.for_fit(model.seed);
           Table rows = read_queries(queries.frame, columns, reading.file);
           rows.rows.row_numbers = index_range(0, rows.rows.rows());
           const TableAnomalies judged(columns, split, std::move(rows), what, rates, model, score);
           Outcome out{.doubts = source.table.notes,
                       .notes = describe_inputs(source.table, Encoder::learn(columns, split.train))};
           if (what != Unusual::target) out.notes[0] = describe_distances(what, columns);
           if (!judged.warning.empty()) out.doubts.push_back(judged.warning);
           out.page = format_html(judged, title_for("Anomalies of", source.table), out.notes);
           extend(out.notes, describe_anomalies(judged));
           tabulate(judged, {}, out.results.collector());
           return out;
         })
      .to_python();
}

nb::tuple calibrate_frame(const HeldFrame& held_out, const HeldFrame& queries, const nb::dict& given) {
  Keywords keywords(given);
  CalibrateOptions options{.predict = keywords.request(), .target_range = keywords.target_range()};
  keywords.choose("conformal_score", options.score, score_names);
  for (const auto& [name, column] : {std::pair("y", &options.target),
                                     {"mean", &options.mean},
                                     {"sd", &options.sd},
                                     {"lower", &options.lower},
                                     {"upper", &options.upper},
                                     {"groups", &options.group},
                                     {"weights", &options.weight}})
    keywords.take(name, *column);
  keywords.take("shift", options.shift);
  keywords.take("bins", options.bins);
  keywords.take("random_state", options.learning.seed);
  const auto not_missing = keywords.get<std::vector<double>>("not_missing");
  keywords.finish();
  return without_gil([&] {
           const FileOptions reading{.decimal = '.'};
           const Table known = read_predictions(held_out.frame, options, reading, not_missing);
           const Table rows = read_queries(queries.frame, known.columns, reading);
           const CalibratedTable found = calibrate(known, rows, options);
           Outcome out{.doubts = known.notes, .notes = describe_calibration(found, options)};
           if (!found.warning.empty()) out.doubts.push_back(found.warning);
           tabulate(found, rows, options.predict, {}, out.results.collector());
           return out;
         })
      .to_python();
}

}  // namespace

void bind_tasks(nb::module_& module) {
  module.def("require_writable", [](const std::string& path) { require_writable(path); });
  module.def("study", study_frame);
  module.def("forecast", forecast_frame);
  module.def("anomalies", anomalies_in_frame);
  module.def("calibrate", calibrate_frame);
}

}  // namespace tapegp::python
