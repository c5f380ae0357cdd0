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

void add_table_options(CLI::App& command, TableOptions& table) {
  command
      .add_option("--target", table.target, "The column to predict: a name, or a number from 1 [the last]")
      ->type_name("COLUMN");
  command.add_option("--ignore", table.ignore, "Columns to leave out")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("COLUMN,...");
  command
      .add_option_function<std::string>(
          "--header", [&](const std::string& word) { table.header = word == "yes"; },
          "Whether the first row holds names; needed only if it holds a number")
      ->check(CLI::IsMember({"yes", "no"}))
      ->type_name("");
}

void add_model_options(CLI::App& command, ModelOptions& model) {
  TrainingOptions& training = model.training;
  add_choice(command, "--mean", model.mean, std::array<std::string_view, 3>{"zero", "constant", "linear"},
             "The prior mean [constant]");
  command
      .add_option("--widths", model.mlp.widths,
                  "The network's layers; the last is the number of features [64,64,32]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, 100'000))
      ->type_name("N,...");
  add_choice(command, "--activation", model.mlp.activation,
             std::array<std::string_view, 4>{"relu", "tanh", "softplus", "sigmoid"},
             "The network's activation [relu]");
  command.add_option("--dropout", model.mlp.dropout, "The network's dropout rate [0.1]");
  add_choice(command, "--optimiser", training.method, method_names,
             "[lbfgs for gp, natural for svgp, adam for the rest]");
  command.add_option("--epochs", training.epochs, "The most passes over the training rows [200]");
  command.add_option("--patience", training.patience,
                     "Stop after this many epochs without improvement; 0: never [10]");
  command.add_option_function<Index>(
      "--batch-size", [&](Index size) { training.batch_size = size; },
      "Rows a step; 0: all [256, but all for gp on up to 4096 rows, and ne-gp on up to 1024]");
  command.add_option("--learning-rate", training.learning_rate, "Adam's rate at the start [0.01]");
  command.add_option("--inducing", model.inducing, "Inducing points of the SVGPs [128]");
  add_choice(command, "--dtype", model.dtype, std::array<std::string_view, 2>{"f32", "f64"},
             "Precision [f64]");
  add_choice(command, "--device", model.device, std::array<std::string_view, 2>{"cpu", "cuda"},
             "Where to compute [cpu]");
  command.add_option("--threads", model.threads, "The most CPU threads [OMP_NUM_THREADS, or every core]");
}

void add_study(CLI::App& app, StudyArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("study", "Train, calibrate and test models on a table, over several seeds");
  auto* data = command.add_option(
      "DATA", arguments.data,
      "A CSV file of numbers with a header, split 60/20/20 for each seed; - for standard input");
  command
      .add_option("--splits", arguments.splits,
                  "Instead of DATA: a folder with train.csv, calibration.csv and test.csv")
      ->type_name("DIR")
      ->excludes(data);
  add_table_options(command, arguments.table);
  add_choice(command, "--model", arguments.models, model_names,
             "Models to compare, separated by commas [ne-gp,ne-svgp]")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--seeds", arguments.study.seeds, "One run for each [42,43,44,45,46]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(
          [](const std::string& seed) { return seed.starts_with('-') ? "a seed cannot be negative" : ""; })
      ->type_name("N,...");
  command.add_option("--alpha", arguments.study.alpha, "The share of targets that intervals may miss [0.1]");
  add_choice(command, "--score", arguments.study.score, score_names, "The conformal score [normalized]");
  command
      .add_option("--kernel", arguments.kernel,
                  "Such as 'rbf(ard) + periodic(period=1, columns=year) * matern32' [rbf]")
      ->type_name("EXPRESSION");
  add_model_options(command, arguments.model);
  command.add_flag("--json", arguments.json, "Print every run as JSON instead of the table");
  for (const char* name :
       {"--seeds", "--epochs", "--patience", "--batch-size", "--inducing", "--threads", "--widths"})
    command.get_option(name)->transform(decimal);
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
  StudyArguments study_arguments;
  add_study(app, study_arguments);
  app.add_subcommand("info", "Show the version, the BLAS kernel, threads and GPUs")->callback(info);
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
