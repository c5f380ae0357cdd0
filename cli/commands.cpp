#include "commands.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <set>
#include <utility>

#include "progress_bar.hpp"

namespace tapegp::cli {
namespace {

using Notes = std::vector<std::string>;

void say(const Notes& notes) {
  for (const std::string& note : notes) fmt::print(stderr, "{}\n", note);
}

void append(Notes& notes, const Notes& more) { notes.insert(notes.end(), more.begin(), more.end()); }

void check_options(const TrainingArguments& arguments) {
  require_alpha(arguments.study.alpha);
  validate(arguments.model.training);
}

/// A table, and how its rows are split for a seed.
struct Source {
  Table table;
  std::optional<Dataset> calibration, test;

  Source(const std::string& path, const TableOptions& options) : table(read_table(path, options)) {
    const std::vector<double>& y = table.rows.y;
    if (std::ranges::count(y, y[0]) == std::ssize(y))
      throw InputError(fmt::format("{} is {} in every row, so there is nothing to predict",
                                   table.columns.target.name, y[0]));
  }

  Dataset read_more(const std::string& path, const TableOptions& options) {
    Table more = read_table(path, table.columns, options.file);
    append(table.notes, more.notes);
    return std::move(more.rows);
  }

  [[nodiscard]] Split for_fit(const Dataset& rows, std::uint64_t seed) const {
    return calibration ? Split{rows, *calibration} : hold_out(rows, CalibrationOptions().share, seed);
  }

  [[nodiscard]] Split for_study(std::uint64_t seed) const {
    if (calibration && test) return {table.rows, *calibration, *test};
    Split split = split_rows(table.rows, seed);
    if (calibration) split.train.append(std::exchange(split.calibration, *calibration));
    return split;
  }

  [[nodiscard]] Notes describe(const Encoder& encoder) const {
    constexpr std::size_t most_named = 30;
    Notes inputs = table.columns.input_names();
    Notes times;
    for (const Column& column : table.columns.inputs) {
      if (column.kind == ColumnKind::time)
        times.push_back(fmt::format("{} ({})", column.name,
                                    column.date_format.empty() ? "time of day" : column.date_format));
    }
    const std::size_t count = inputs.size();
    if (count > most_named) inputs = {inputs[0], inputs[1], "...", inputs.back()};
    Notes notes{fmt::format("Predicting {} from {} input{}: {}.", table.columns.target.name, count,
                            count == 1 ? "" : "s", fmt::join(inputs, ", "))};
    if (!times.empty()) notes.push_back(fmt::format("Read as time: {}.", fmt::join(times, ", ")));
    append(notes, encoder.describe());
    append(notes, table.notes);
    if (const Index copies = count_copies(table.rows); copies > 0) {
      notes.push_back(fmt::format(
          "Rows that repeat another exactly: {}. {}", copies,
          calibration ? "Coverage is too high wherever held-out rows repeat training rows."
                      : "No held-out row has a copy in use, so the coverage is for rows not seen before."));
    }
    return notes;
  }
};

/// The inputs all of whose columns were constant.
Notes unused_inputs(const Encoder& encoder, const ModelSummary& summary) {
  const Notes names = encoder.encode({.columns = std::ssize(encoder.inputs)}).names;
  std::set<std::string> used;
  for (Index j = 0; j < std::ssize(names); ++j) {
    if (!std::ranges::binary_search(summary.unused_columns, j)) used.insert(names[j]);
  }
  Notes unused;
  for (const Encoder::Input& input : encoder.inputs) {
    if (!used.contains(input.name)) unused.push_back(input.name);
  }
  return unused.empty()
             ? unused
             : Notes{fmt::format("Not used, being constant or never repeated in the training rows: {}.",
                                 fmt::join(unused, ", "))};
}

Study run_with_progress(TrainingArguments arguments, const std::vector<ModelKind>& models,
                        const Source& source, Index training_rows) {
  // Steps on so few rows are too small to share among threads, so each thread takes whole runs.
  constexpr Index few_rows = 256;
  if (training_rows <= few_rows) {
    arguments.study.runs_at_once = open_backend(arguments.model.device, arguments.model.threads).threads();
    arguments.model.threads = 1;
  }
  ProgressBar bar(models.size() * arguments.study.seeds.size());
  arguments.study.details = !arguments.report.empty();
  arguments.study.on_start = [&](const std::string& model, std::uint64_t seed) {
    bar.start(fmt::format("{}, seed {}", model, seed));
  };
  arguments.model.training.progress = bar.callback();
  std::vector<Candidate> candidates;
  for (const ModelKind kind : models) {
    arguments.model.model = kind;
    candidates.push_back(candidate(arguments.model));
  }
  return run_study([&](std::uint64_t seed) { return encoded(source.table.columns, source.for_study(seed)); },
                   candidates, arguments.study);
}

void write_report(const std::string& path, const Study& study, const Source& source, const std::string& data,
                  Notes notes) {
  const Columns& columns = source.table.columns;
  const std::string file =
      data == "-" || data.empty() ? "" : " in " + std::filesystem::path(data).filename().string();
  const std::string title = fmt::format("Prediction intervals for {}{}", columns.target.name, file);
  write_atomically(
      path, {format_html(
                study, {title, columns.target,
                        columns.inputs.size() == 1 ? columns.inputs[0] : Column{.kind = ColumnKind::category},
                        std::move(notes)})});
}

/// Every row trains or calibrates the saved model, so none can test it.
void report_second_fit(TrainingArguments arguments, const Source& source, Index training_rows, Notes notes) {
  notes.emplace_back(
      "The saved model uses every row. These figures are from a second fit with the same options, which kept "
      "a fifth of the rows for testing.");
  arguments.study.seeds = {arguments.model.seed};
  try {
    write_report(arguments.report,
                 run_with_progress(arguments, {arguments.model.model}, source, training_rows), source,
                 arguments.data, notes);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--report needs a study of the table: {}", error.what()));
  }
}

std::string promise(Index calibration_rows, double alpha) {
  const std::string shortfall = calibration_shortfall(calibration_rows, alpha);
  if (!shortfall.empty())
    return fmt::format("Warning: {}; predict with a higher --alpha, or add rows.", shortfall);
  const Interval likely = likely_coverage(calibration_rows, alpha);
  return fmt::format(
      "With {} calibration rows, {:g}% intervals cover about {:.1f}% to {:.1f}% of new rows, in 9 fits "
      "out of 10.",
      calibration_rows, 100 * (1 - alpha), 100 * likely.lower, 100 * likely.upper);
}

}  // namespace

void study(const StudyArguments& arguments) {
  check_options(arguments);
  const auto part = [&](const char* name) {
    return arguments.splits.empty() ? arguments.data : fmt::format("{}/{}.csv", arguments.splits, name);
  };
  if (!arguments.report.empty())
    require_writable(arguments.report, {part("train"), part("calibration"), part("test")});
  Source source(part("train"), arguments.table);
  if (!arguments.splits.empty()) {
    source.calibration = source.read_more(part("calibration"), arguments.table);
    source.test = source.read_more(part("test"), arguments.table);
  }
  const Dataset first_training = source.for_study(arguments.study.seeds.at(0)).train;
  const Encoder encoder = Encoder::learn(source.table.columns, first_training);
  const Notes notes = source.describe(encoder);
  say(notes);
  const Study result = run_with_progress(arguments, arguments.models, source, first_training.rows());
  if (const auto& summary = result.runs[0].summary) say(unused_inputs(encoder, *summary));
  fmt::print("{}", arguments.json ? format_json(result) : format_table(result));
  if (!arguments.report.empty()) write_report(arguments.report, result, source, arguments.data, notes);
}

void fit(const FitArguments& arguments) {
  check_options(arguments);
  require_writable(arguments.output, {arguments.data, arguments.calibration});
  if (!arguments.report.empty())
    require_writable(arguments.report, {arguments.data, arguments.calibration, arguments.output});
  if (std::error_code absent; std::filesystem::equivalent(arguments.data, arguments.calibration, absent))
    throw OptionError(
        "the calibration rows must not be the training rows; leave --calibration out, and some are held "
        "back");
  Source source(arguments.data, arguments.table);
  if (!arguments.calibration.empty())
    source.calibration = source.read_more(arguments.calibration, arguments.table);
  const Columns& columns = source.table.columns;
  const Split split = source.for_fit(source.table.rows, arguments.model.seed);
  const Notes notes = source.describe(Encoder::learn(columns, split.train));
  say(notes);

  if (!arguments.report.empty()) report_second_fit(arguments, source, split.train.rows(), notes);
  const TableModel fitted = [&] {
    ProgressBar bar(1);
    bar.start(std::string(name_of(arguments.model.model)));
    ModelOptions options = arguments.model;
    options.training.progress = bar.callback();
    return tapegp::fit(columns, split, options,
                       {.score = arguments.study.score, .method = arguments.study.method});
  }();
  save(arguments.output, fitted);
  const ModelSummary& summary = fitted.model.model().summary();
  const Index rows = split.train.rows() + split.calibration.rows();
  const Index calibration_rows = fitted.model.calibration_rows();
  Notes outcome = unused_inputs(fitted.encoder, summary);
  outcome.push_back(fmt::format("{} on {} of {} rows: {}", name_of(arguments.model.model), summary.rows, rows,
                                describe_training({&summary, 1})));
  outcome.push_back(promise(calibration_rows, arguments.study.alpha));
  say(outcome);
  say({fmt::format("Saved {}.", arguments.output)});
  if (arguments.json) {
    Notes all = notes;
    append(all, outcome);
    const Interval likely = likely_coverage(calibration_rows, arguments.study.alpha);
    const nlohmann::ordered_json result{{"model", name_of(arguments.model.model)},
                                        {"conformal", name_of(fitted.model.method())},
                                        {"target", columns.target.name},
                                        {"inputs", columns.input_names()},
                                        {"rows", rows},
                                        {"train_rows", summary.rows},
                                        {"calibration_rows", calibration_rows},
                                        {"epochs", summary.training.epochs()},
                                        {"alpha", arguments.study.alpha},
                                        {"likely_coverage", {likely.lower, likely.upper}},
                                        {"notes", all}};
    fmt::print("{}\n", result.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
  }
}

void predict(const PredictArguments& arguments) {
  require_alpha(arguments.options.predict.alpha);
  const TableModel model = load_table_model(arguments.model, arguments.load);
  PredictFileOptions options = arguments.options;
  options.predict.threads = arguments.load.threads;
  const PredictFileSummary summary =
      predict_file(model, arguments.data, options, [](std::string_view text) { fmt::print("{}", text); });
  say(summary.notes);
  if (!summary.warning.empty()) say({fmt::format("Warning: {}.", summary.warning)});
  if (summary.flagged > 0)
    say({fmt::format("Flagged rows: {} of {}. Where a value is new or far, the intervals promise nothing.",
                     summary.flagged, summary.rows)});
  if (summary.with_target > 0) {
    say(
        {fmt::format("Of {} rows with a target, {:.1f}% are covered, at a mean width of {:.4g}. That is a "
                     "fair test only if `fit` never saw them.",
                     summary.with_target, 100 * summary.coverage, summary.width)});
  }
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
