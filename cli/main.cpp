// Parses the command line, and turns errors into exit codes.
#include <CLI/CLI.hpp>

#include <cstdio>
#include <iostream>

#include <tapegp/cpu/blas.hpp>

#include "commands.hpp"
#include "job.hpp"
#include "spelling.hpp"

namespace tapegp::cli {
namespace {

constexpr int failed_run = 1;
constexpr int bad_usage = 2;

/// An option whose words stand for an enum's values, in order.
template <class Value, std::size_t count>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Value& value,
                        const std::array<std::string_view, count>& words, const std::string& help) {
  const std::vector<std::string> choices(words.begin(), words.end());
  const auto to_number = [choices](const std::string& word) {
    return std::to_string(std::ranges::find(choices, word) - choices.begin());
  };
  // Transforms run last to first.
  return command.add_option(name, value, help)
      ->transform(to_number)
      ->transform(CLI::IsMember(choices))
      ->type_name("");
}

/// CLI11 would read 010 as octal.
std::string decimal(const std::string& number) {
  return number.substr(std::min(number.find_first_not_of('0'), number.empty() ? 0 : number.size() - 1));
}

template <class Value>
CLI::Option* add_count(CLI::App& command, const std::string& name, Value& value, const std::string& help) {
  return command.add_option(name, value, help)->transform(decimal)->type_name("N");
}

CLI::Option* as_list(CLI::Option* option, const std::string& type) {
  return option->delimiter(',')->allow_extra_args(false)->type_name(type.empty() ? "" : type + ",...");
}

std::string refuse_negative(const std::string& seed) {
  return seed.starts_with('-') ? "a seed cannot be negative" : "";
}

template <class Value>
void add_word(CLI::App& command, const std::string& name, Value& value,
              const std::vector<std::pair<std::string, Value>>& words, const std::string& help) {
  const auto take = [&value, words](const std::string& word) {
    value = std::ranges::find(words, word, [](const auto& entry) { return entry.first; })->second;
  };
  command.add_option_function<std::string>(name, take, help)->check(CLI::IsMember(words))->type_name("");
}

void add_file_options(CLI::App& command, FileOptions& file) {
  command.option_defaults()->group("How the file is written (asked for where the file is ambiguous)");
  as_list(
      command.add_option("--missing", file.missing, "What means missing, beside empty, NA, ? and the like"),
      "VALUE");
  command.add_option("--date-format", file.date_format, "As for strptime, such as %d/%m/%Y")
      ->type_name("FORMAT");
  add_word(command, "--separator", file.separator,
           {{",", ','}, {";", ';'}, {"|", '|'}, {"tab", '\t'}, {"space", ' '}}, "Between cells");
  add_word(command, "--decimal", file.decimal, {{".", '.'}, {",", ','}}, "The decimal mark");
  add_word(command, "--header", file.header, {{"yes", true}, {"no", false}},
           "Whether the first row holds names");
  add_word(command, "--row-names", file.row_names, {{"yes", true}, {"no", false}},
           "If a name is lacking: whether it is the first column's");
  add_count(command, "--skip", file.skip, "Lines to pass over at the top");
  command.add_option("--encoding", file.encoding, "Such as windows-1252 [UTF-8]")->type_name("NAME");
}

void add_not_missing(CLI::App& command, std::vector<double>& values) {
  as_list(command.add_option("--not-missing", values,
                             "Real values that look like codes for missing, such as 9999"),
          "NUMBER");
}

void add_device_options(CLI::App& command, Device& device, int& threads) {
  add_choice(command, "--device", device, std::array<std::string_view, 2>{"cpu", "cuda"},
             "Where to compute [cpu]");
  add_count(command, "--threads", threads, "The most CPU threads [OMP_NUM_THREADS, or every core allowed]");
}

void add_target_range(CLI::App& command, std::optional<TargetRange>& range, const std::string& usual) {
  const auto limit = [](const std::string& word, double value) {
    if (!word.empty() && !CLI::detail::lexical_cast(word, value))
      throw CLI::ValidationError("--target-range", "'" + word + "' is no number");
    return value;
  };
  const auto split = [&range, limit](const std::string& text) {
    const std::size_t colon = text.find(':');
    if (colon == std::string::npos)
      throw CLI::ValidationError("--target-range", "give LOW:HIGH, such as 0:100, or 0: for no upper limit");
    range = TargetRange{limit(text.substr(0, colon), -TargetRange::none),
                        limit(text.substr(colon + 1), TargetRange::none)};
  };
  command
      .add_option_function<std::string>(
          "--target-range", split,
          "What the target can be, such as 0:100 or 0: ; a colon alone lifts all limits " + usual)
      ->type_name("LOW:HIGH");
}

void add_model_options(CLI::App& command, ModelOptions& model) {
  TrainingOptions& training = model.training;
  command.option_defaults()->group("Model");
  command
      .add_option_function<std::string>(
          "--kernel", [&](const std::string& text) { model.kernel = parse_kernel(text); },
          "Such as 'rbf(ard) + periodic(period=1, columns=year) * matern32' [by model]")
      ->type_name("EXPRESSION");
  add_choice(command, "--mean", model.mean, mean_names, "The prior mean [constant]");
  as_list(add_count(command, "--widths", model.mlp.widths,
                    "The network's layers; the last is the number of features [64,64,32]"),
          "N")
      ->check(CLI::Range(1, 100'000));
  add_choice(command, "--activation", model.mlp.activation, activation_names,
             "The network's activation [relu]");
  command.add_option("--dropout", model.mlp.dropout, "The network's dropout rate [0.1]");
  add_choice(command, "--optimiser,--optimizer", training.method, method_names,
             "[lbfgs for gp, natural for svgp, adam for the rest]");
  add_count(command, "--epochs", training.epochs, "The most passes over the training rows [200]");
  add_count(command, "--patience", training.patience,
            "Stop after this many epochs without improvement; 0: never [10]");
  add_count(command, "--batch-size", training.batch_size,
            "Rows a step; 0: all [256, but all for gp on up to 4096 rows, and ne-gp on up to 1024]");
  command.add_option("--learning-rate", training.learning_rate, "Adam's rate at the start [0.01]");
  add_count(command, "--inducing", model.inducing, "Inducing points of the SVGPs [128]");
  command.add_flag("--keep-outliers", model.keep_outliers,
                   "Let auto and tree-gp train on gross outliers too");
  add_choice(command, "--transform", model.transform, transform_names,
             "Of the target [learnt for auto, and else none]");
  add_target_range(command, model.target_range, "[for auto, what the training rows show]");
  command.add_flag("--cycles", model.cycles,
                   "Give each time its yearly, weekly and daily cycles, as auto does");
  command.add_flag("--warp", model.warp, "Bend each input by a learnt curve");
  command.add_flag("--noise-head", model.noise.head,
                   "Let the noise vary, by a network that trains with the rest");
  command.add_flag("--local-scale", model.noise.local_scale,
                   "Rescale the sd, by a network that learns from the training errors");
  add_count(command, "--neighbours", model.local.neighbours, "That local-gp predicts from [64]");
  add_count(command, "--block-size", model.local.block_size,
            "Train on blocks of this many neighbouring rows [256 for local-gp and tree-gp]");
  add_count(command, "--leaf-size", model.local.leaf_size, "The most rows in a leaf of tree-gp [128]");
  add_count(command, "--blocks", model.local.blocks, "The most blocks to train on [32]");
  command.add_option("--prior-weight", model.prior_weight,
                     "How firmly parameters are held near their start [0]");
  command.add_option("--pooling", model.pooling,
                     "How firmly the inputs' lengths are held near each other [0]");
  add_choice(command, "--dtype", model.dtype, std::array<std::string_view, 2>{"f32", "f64"},
             "Precision [f64]");
  add_device_options(command, model.device, model.threads);
}

void add_alpha(CLI::App& command, double& alpha) {
  command.add_option("--alpha", alpha, "The share of targets that intervals may miss [0.1]");
}

void add_table_options(CLI::App& command, TrainingArguments& arguments) {
  TableOptions& table = arguments.table;
  add_choice(command, "--score", arguments.study.score, score_names, "The conformal score [normalized]");
  command.add_option("--report", arguments.report, "Also write a page of figures")->type_name("OUT.html");
  command.option_defaults()->group("Columns (by name, or by number from 1)");
  command
      .add_option("--target", table.target,
                  "The column to predict, or several, with commas between [the last]")
      ->type_name("COLUMN");
  as_list(command.add_option("--ignore", table.ignore, "Columns to leave out"), "COLUMN");
  as_list(command.add_option("--text", table.text, "Columns of categories that look like numbers"), "COLUMN");
  as_list(
      command.add_option("--input", table.input, "Columns to use, though they seem only to number the rows"),
      "COLUMN");
  add_file_options(command, table.file);
  add_not_missing(command, table.not_missing);
  add_model_options(command, arguments.model);
}

void add_group_options(CLI::App& command, std::string& group, Index& bins) {
  command.add_option("--group", group, "Cover each group of this column by itself")->type_name("COLUMN");
  add_count(command, "--bins", bins, "Cover each of this many bins of the prediction by itself");
}

void add_set_options(CLI::App& command, std::optional<SetMethod>& sets, std::optional<Cover>& outputs) {
  add_choice(command, "--sets", sets, set_method_names,
             "Of classes: the fewest, or more for doubtful rows, or covering each class [smallest]");
  add_choice(command, "--outputs", outputs, cover_names,
             "Cover several targets together, or each by itself [together]");
}

void add_training_options(CLI::App& command, TrainingArguments& arguments) {
  add_alpha(command, arguments.study.alpha);
  add_choice(command, "--conformal", arguments.study.method, conformal_names,
             "full is for gp and ne-gp [split, but auto chooses]");
  add_count(command, "--folds", arguments.study.folds, "Of cv+ [10]");
  command
      .add_option("--subject", arguments.table.subject,
                  "Hold out whole subjects of this column, and promise coverage for a new one")
      ->type_name("COLUMN");
  add_group_options(command, arguments.table.group, arguments.study.bins);
  add_word(command, "--regions", arguments.study.regions, {{"yes", true}, {"no", false}},
           "Cover each region of the inputs by itself [for auto, above 250,000 rows]");
  command.add_flag("--ordinal", arguments.model.ordinal,
                   "The target is one of a few ordered classes; intervals are sets of them");
  const auto take_likelihood = [&arguments](const std::string& name) {
    arguments.model.likelihood = likelihood_chosen(name);
    arguments.table.target_is_class = is_likelihood_of_classes(name);
  };
  command
      .add_option_function<std::string>(
          "--likelihood", take_likelihood,
          "For svgp, ne-svgp and auto [gaussian, or for classes bernoulli or softmax]")
      ->check(CLI::IsMember(std::vector<std::string>(likelihood_names.begin(), likelihood_names.end())))
      ->type_name("");
  add_set_options(command, arguments.study.sets, arguments.study.outputs);
  command.add_flag("--json", arguments.json, "Print the result as JSON");
  add_table_options(command, arguments);
}

void add_one_model(CLI::App& command, ModelOptions& model) {
  add_choice(command, "--model", model.model, model_names, "[auto]");
  add_count(command, "--seed", model.seed, "[42]")->check(refuse_negative);
}

void add_request_options(CLI::App& command, PredictOptions& request, std::vector<std::string>& keep) {
  add_alpha(command, request.alpha);
  add_choice(command, "--sides", request.sides, sides_names,
             "Whether the ends share alpha, or each misses half; or one bound alone [both]");
  as_list(
      command.add_option("--quantiles", request.quantiles, "Also give these quantiles, such as 0.1,0.5,0.9"),
      "LEVEL");
  as_list(
      command.add_option("--above", request.thresholds, "Also give the probability of a target above each"),
      "NUMBER");
  add_set_options(command, request.sets, request.outputs);
  as_list(command.add_option("--keep", keep, "Columns to copy to the output"), "COLUMN");
}

void add_steering_options(CLI::App& command, OnlineOptions& online) {
  command.add_option("--step", online.step,
                     "How hard a miss steers the calibration [0.05 for pid, 0.005 for aci]");
  add_count(command, "--window", online.window,
            "Take quantiles of this many latest scores; 0: of the first [1000 for pid, 0 for aci]");
}

void add_fit(CLI::App& app, FitArguments& arguments) {
  CLI::App& command = *app.add_subcommand("fit", "Train and calibrate a model on a table, and save it");
  command.add_option("DATA", arguments.data, "A table; - for standard input")->required();
  command.add_option("-o,--output", arguments.output, "The model file to write")
      ->type_name("MODEL")
      ->required();
  command
      .add_option("--calibration", arguments.calibration, "Rows to calibrate on [a random quarter of DATA]")
      ->type_name("DATA");
  command
      .add_option("--shift", arguments.shift,
                  "Rows like those to come, with no need of a target: weight the calibration to match")
      ->type_name("DATA");
  command
      .add_option("--checkpoint-every", arguments.checkpoint_seconds,
                  "Write MODEL.checkpoint this often; the same command resumes from it [30]")
      ->type_name("SECONDS");
  const CLI::Option* const alone = command.add_flag("--alone")->description(
      "Train in this process alone, though a launcher has started several");
  add_one_model(command, arguments.model);
  add_training_options(command, arguments);
  command.footer(
      "Example: tapegp fit houses.csv --target price --ignore id -o houses.tgp --report houses.html");
  command.callback([&, alone] {
    if (alone->count() == 0) arguments.model.ranks = join_job();
    fit(arguments);
  });
}

void add_predict(CLI::App& app, PredictArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("predict", "Write a prediction and an interval for each row of a table, as CSV");
  command.add_option("MODEL", arguments.model, "A file from `tapegp fit`")->required();
  command.add_option("DATA", arguments.data, "A table with the model's inputs; - for standard input")
      ->required();
  add_request_options(command, arguments.options.predict, arguments.options.keep);
  add_device_options(command, arguments.load.device, arguments.load.threads);
  add_file_options(command, arguments.options.file);
  command.footer("Example: tapegp predict houses.tgp for-sale.csv --keep id --alpha 0.05 > prices.csv");
  command.callback([&] { predict(arguments); });
}

void add_study(CLI::App& app, StudyArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("study", "Train, calibrate and test models on a table, over several seeds");
  auto* data = command.add_option("DATA", arguments.data,
                                  "A table, split 60/20/20 for each seed; - for standard input");
  command
      .add_option("--splits", arguments.splits,
                  "Instead of DATA: a folder with train.csv, calibration.csv and test.csv")
      ->type_name("DIR")
      ->excludes(data);
  as_list(
      add_choice(
          command, "--model", arguments.models, model_names,
          "Models to compare, separated by commas [ne-gp,ne-svgp; for other targets than a number, auto]"),
      "");
  as_list(add_count(command, "--seeds", arguments.study.seeds, "One run for each [42,43,44,45,46]"), "N")
      ->check(refuse_negative);
  add_training_options(command, arguments);
  command.footer("Example: tapegp study houses.csv --target price --ignore id --model ne-svgp");
  command.callback([&] {
    if (arguments.data.empty() && arguments.splits.empty()) throw CLI::RequiredError("DATA or --splits");
    study(arguments);
  });
}

void add_calibrate(CLI::App& app, CalibrateArguments& arguments) {
  CalibrateOptions& options = arguments.options;
  CLI::App& command =
      *app.add_subcommand("calibrate", "Write intervals for any other model's predictions, as CSV");
  command
      .add_option("CALIBRATION", arguments.calibration,
                  "A table of y, and mean and perhaps sd or else p_LABEL for each class, for rows that the "
                  "model never saw")
      ->required();
  command.add_option("NEW", arguments.queries, "A table of the predictions that need intervals")->required();
  add_request_options(command, options.predict, arguments.keep);
  add_choice(command, "--score", options.score, score_names,
             "quantile reads lower and upper [normalized, or with no sd, absolute]");
  add_target_range(command, options.target_range, "[none]");
  add_group_options(command, options.group, options.bins);
  command.add_option("--weight", options.weight, "How much likelier each row is among the new ones")
      ->type_name("COLUMN");
  as_list(command.add_option("--shift", options.shift, "Learn those weights from these inputs"), "COLUMN");
  add_count(command, "--seed", options.learning.seed, "Of --shift [42]")->check(refuse_negative);
  command.option_defaults()->group("For rows in time order, where each y of NEW steers the later intervals");
  add_choice(command, "--online", options.online, online_names,
             "Adaptive conformal inference, or conformal PID");
  add_steering_options(command, options.steering);
  command.add_option("--state", arguments.state, "Resume from this file if it exists, and save to it")
      ->type_name("FILE");
  command.option_defaults()->group("Columns (by name, or by number from 1)");
  for (const auto& [name, column, usual] : {std::tuple("--target", &options.target, "[y]"),
                                            {"--mean", &options.mean, "[mean]"},
                                            {"--sd", &options.sd, "[sd, if there is one]"},
                                            {"--lower", &options.lower, "[lower]"},
                                            {"--upper", &options.upper, "[upper]"}})
    command.add_option(name, *column, usual)->type_name("COLUMN");
  add_file_options(command, arguments.file);
  add_not_missing(command, arguments.not_missing);
  command.footer("Example: tapegp calibrate held-out.csv new.csv --group region > intervals.csv");
  command.callback([&] { calibrate(arguments); });
}

/// Whether any option is given that only a lag model has a use for.
bool names_lag_model(const CLI::App& command) {
  return command.count("--model") > 0 ||
         std::ranges::any_of(command.get_options(), [](const CLI::Option* option) {
           const std::string name = option->get_name();
           return option->get_group() == "Model" && option->count() > 0 && name != "--device" &&
                  name != "--threads" && name != "--target-range" && name != "--keep-outliers";
         });
}

void add_forecast(CLI::App& app, ForecastArguments& arguments) {
  ForecastOptions& options = arguments.options;
  CLI::App& command =
      *app.add_subcommand("forecast", "Forecast one series or many, with dates and intervals, as CSV");
  command.add_option("DATA", arguments.data, "A table of evenly spaced values; - for standard input")
      ->required();
  add_count(command, "--horizon", options.horizon, "Forecast this many periods ahead [1]");
  as_list(command.add_option("--series", arguments.columns.series,
                             "What tells the series apart [found where dates repeat]"),
          "COLUMN");
  command.add_option("--time", arguments.columns.time, "The dates, or numbers that count the time [found]")
      ->type_name("COLUMN");
  as_list(command.add_option("--seasons", options.seasons,
                             "Their lengths in periods, such as 24,168 [from the dates, or found]"),
          "N");
  as_list(
      command.add_option("--known", arguments.columns.known,
                         "Inputs that are known in advance [those that the rows after the last target have]"),
      "COLUMN");
  command.add_flag("--backtest", options.backtest, "Write the backtests' rows, in place of the future");
  as_list(add_count(command, "--lags", options.lags,
                    "Use a lag model, on these earlier targets, such as 1,2,24 [tried on long series]"),
          "N");
  command.add_option("--train-share", options.train_share,
                     "The first rows, from which no backtest starts [0.5]");
  command.add_option("--calibration-share", options.calibration_share,
                     "The next, which only start the calibration [0.1]");
  add_choice(command, "--online", options.online.method, online_names,
             "Let misses steer one series' intervals [pid, for a long one]");
  add_steering_options(command, options.online);
  add_alpha(command, arguments.study.alpha);
  add_one_model(command, arguments.model);
  command.add_flag("--json", arguments.json, "Print how the backtests fared as JSON, instead");
  add_table_options(command, arguments);
  command.footer(
      "The model options are those of the lag model, which any of them asks for.\n"
      "Example: tapegp forecast sales.csv --horizon 12 --report sales.html > next-year.csv");
  command.callback([&] {
    arguments.names_lag_model = names_lag_model(command);
    if (command.count("--online") + command.count("--step") > 0) options.steers = true;
    forecast(arguments);
  });
}

void add_anomalies(CLI::App& app, AnomalyArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("anomalies", "Write a p-value for each new row, and flag the unusual ones, as CSV");
  command.add_option("USUAL", arguments.data, "A table of rows as they should be")->required();
  command.add_option("NEW", arguments.queries, "A table of rows to judge, in their order")->required();
  add_choice(command, "--unusual", arguments.what, unusual_names,
             "The target given the inputs, the inputs, or the whole row [target]");
  command.add_option("--fdr", arguments.rates.false_discovery_rate,
                     "The share of flags that may be false [0.1]");
  command.add_option("--false-alarm", arguments.rates.false_alarm_rate,
                     "The chance of reporting a lasting change where there is none [0.01]");
  command
      .add_option("--calibration", arguments.calibration,
                  "Usual rows to calibrate on [a random quarter of USUAL]")
      ->type_name("DATA");
  as_list(command.add_option("--keep", arguments.keep, "Columns to copy to the output"), "COLUMN");
  add_one_model(command, arguments.model);
  add_table_options(command, arguments);
  command.footer(
      "Example: tapegp anomalies last-year.csv today.csv --target power --ignore id --keep id > flags.csv");
  command.callback([&] { anomalies(arguments); });
}

int fail(const std::exception& error, int status) {
  std::cerr << "tapegp: " + spelled(error.what()) + '\n';
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("Gaussian-process regression with conformal prediction intervals", "tapegp");
  app.set_version_flag("--version", "tapegp " TAPEGP_VERSION);
  app.require_subcommand(0, 1);
  FitArguments fit_arguments;
  app.parse_complete_callback([&] {
    if (is_in_mpi_job() && !app.got_subcommand("fit"))
      throw OptionError("only `tapegp fit` runs over several ranks");
  });
  add_fit(app, fit_arguments);
  PredictArguments predict_arguments;
  add_predict(app, predict_arguments);
  StudyArguments study_arguments;
  add_study(app, study_arguments);
  CalibrateArguments calibrate_arguments;
  add_calibrate(app, calibrate_arguments);
  ForecastArguments forecast_arguments;
  add_forecast(app, forecast_arguments);
  AnomalyArguments anomaly_arguments;
  add_anomalies(app, anomaly_arguments);
  app.add_subcommand("info", "Show the version, the BLAS kernel, threads and GPUs")
      ->callback(info)
      ->footer("Example: tapegp info");
  app.footer(
      "Examples:\n  tapegp fit houses.csv --target price -o houses.tgp\n  tapegp predict houses.tgp "
      "for-sale.csv > prices.csv\n  tapegp study houses.csv --target price --report study.html\n  tapegp "
      "info");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : bad_usage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return bad_usage;
  }
  if (std::fflush(stdout) != 0) throw Error("the results could not be written; is the disk full?");
  return 0;
}

}  // namespace
}  // namespace tapegp::cli

int main(int argc, char** argv) {
  tapegp::cpu::blas::keep_serial();
  int status = 0;
  try {
    status = tapegp::cli::run(argc, argv);
  } catch (const tapegp::OptionError& error) {
    status = tapegp::cli::fail(error, tapegp::cli::bad_usage);
  } catch (const std::exception& error) {
    status = tapegp::cli::fail(error, tapegp::cli::failed_run);
  }
  tapegp::cli::leave_job(status);
  return status;
}
