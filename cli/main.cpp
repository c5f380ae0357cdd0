// Parses the command line, and turns errors into exit codes.
#include <CLI/CLI.hpp>

#include <cstdio>
#include <iostream>

#include "commands.hpp"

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

void add_device_options(CLI::App& command, Device& device, int& threads) {
  add_choice(command, "--device", device, std::array<std::string_view, 2>{"cpu", "cuda"},
             "Where to compute [cpu]");
  add_count(command, "--threads", threads, "The most CPU threads [OMP_NUM_THREADS, or every core]");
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
  command.add_flag("--warp", model.warp, "Bend each input by a learnt curve");
  command.add_flag("--noise-head", model.noise.head,
                   "Let the noise vary, by a network that trains with the rest");
  command.add_flag("--local-scale", model.noise.local_scale,
                   "Rescale the sd, by a network that learns from the training errors");
  add_count(command, "--neighbours", model.local.neighbours, "That local-gp predicts from [64]");
  add_count(command, "--block-size", model.local.block_size,
            "Train on blocks of this many neighbouring rows [256 for local-gp]");
  add_count(command, "--blocks", model.local.blocks, "The most blocks to train on [32]");
  command.add_option("--prior-weight", model.prior_weight,
                     "How firmly parameters are held near their start [0]");
  add_choice(command, "--dtype", model.dtype, std::array<std::string_view, 2>{"f32", "f64"},
             "Precision [f64]");
  add_device_options(command, model.device, model.threads);
}

void add_training_options(CLI::App& command, TrainingArguments& arguments) {
  TableOptions& table = arguments.table;
  command.add_option("--alpha", arguments.study.alpha, "The share of targets that intervals may miss [0.1]");
  add_choice(command, "--score", arguments.study.score, score_names, "The conformal score [normalized]");
  add_choice(command, "--conformal", arguments.study.method, conformal_names,
             "full is for gp and ne-gp [split, but auto chooses]");
  command.add_option("--report", arguments.report, "Also write a page of figures")->type_name("OUT.html");
  command.add_flag("--json", arguments.json, "Print the result as JSON");
  command.option_defaults()->group("Columns (by name, or by number from 1)");
  command.add_option("--target", table.target, "The column to predict [the last]")->type_name("COLUMN");
  as_list(command.add_option("--ignore", table.ignore, "Columns to leave out"), "COLUMN");
  as_list(command.add_option("--text", table.text, "Columns of categories that look like numbers"), "COLUMN");
  add_file_options(command, table.file);
  as_list(command.add_option("--not-missing", table.not_missing, "Repeated extremes that are real values"),
          "NUMBER");
  add_model_options(command, arguments.model);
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
  add_choice(command, "--model", arguments.model.model, model_names, "[auto]");
  add_count(command, "--seed", arguments.model.seed, "[42]")->check(refuse_negative);
  add_training_options(command, arguments);
  command.footer(
      "Example: tapegp fit houses.csv --target price --ignore id -o houses.tgp --report houses.html");
  command.callback([&] { fit(arguments); });
}

void add_predict(CLI::App& app, PredictArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("predict", "Write a prediction and an interval for each row of a table, as CSV");
  command.add_option("MODEL", arguments.model, "A file from `tapegp fit`")->required();
  command.add_option("DATA", arguments.data, "A table with the model's inputs; - for standard input")
      ->required();
  command.add_option("--alpha", arguments.options.predict.alpha,
                     "The share of targets that intervals may miss [0.1]");
  as_list(command.add_option("--keep", arguments.options.keep, "Columns to copy to the output"), "COLUMN");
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
  as_list(add_choice(command, "--model", arguments.models, model_names,
                     "Models to compare, separated by commas [ne-gp,ne-svgp]"),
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

int run(int argc, char** argv) {
  CLI::App app("Gaussian-process regression with conformal prediction intervals", "tapegp");
  app.set_version_flag("--version", "tapegp " TAPEGP_VERSION);
  app.require_subcommand(0, 1);
  FitArguments fit_arguments;
  add_fit(app, fit_arguments);
  PredictArguments predict_arguments;
  add_predict(app, predict_arguments);
  StudyArguments study_arguments;
  add_study(app, study_arguments);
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
  try {
    return tapegp::cli::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "tapegp: " << error.what() << '\n';
    return dynamic_cast<const tapegp::OptionError*>(&error) != nullptr ? tapegp::cli::bad_usage
                                                                       : tapegp::cli::failed_run;
  }
}
