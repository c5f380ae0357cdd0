#include "commands.hpp"

#include <fmt/ranges.h>

#include <set>

#include "progress_bar.hpp"

namespace tapegp::cli {
namespace {

void report_columns(const std::vector<std::string>& inputs, const std::string& target) {
  fmt::print(stderr, "Predicting {} from {} input{}.\n", target, inputs.size(),
             inputs.size() == 1 ? "" : "s");
}

void report_unused(const Study& study, const std::vector<std::string>& inputs) {
  std::set<std::string> unused;
  for (const StudyRun& run : study.runs) {
    if (!run.summary) continue;
    for (const Index column : run.summary->unused_columns) unused.insert(inputs[column]);
  }
  if (!unused.empty())
    fmt::print(stderr, "Not used, being constant in the training rows: {}.\n", fmt::join(unused, ", "));
}

std::vector<std::string> feature_numbers(const MlpOptions& mlp) {
  std::vector<std::string> numbers;
  for (Index i = 1; i <= mlp.widths.back(); ++i) numbers.push_back(std::to_string(i));
  return numbers;
}

template <class AnyTable, class... Rows>
void study_table(StudyArguments arguments, const AnyTable& table, Index training_rows, const Rows&... rows) {
  // Steps on so few rows are too small to share among threads, so each thread takes whole runs.
  constexpr Index few_rows = 256;
  if (training_rows <= few_rows) {
    arguments.study.runs_at_once = open_backend(arguments.model.device, arguments.model.threads).threads();
    arguments.model.threads = 1;
  }
  ProgressBar bar(arguments.models.size() * arguments.study.seeds.size());
  arguments.study.on_start = [&](const std::string& model, std::uint64_t seed) {
    bar.start(fmt::format("{}, seed {}", model, seed));
  };
  arguments.model.training.progress = [&](const Progress& progress) {
    bar.show(progress);
    return true;
  };
  std::vector<Candidate> candidates;
  for (const ModelKind kind : arguments.models) {
    arguments.model.model = kind;
    // A network's features have numbers, but no names.
    arguments.model.kernel = parse_kernel(
        arguments.kernel, is_neural(kind) ? feature_numbers(arguments.model.mlp) : table.input_names);
    candidates.push_back(candidate(arguments.model));
  }

  report_columns(table.input_names, table.target_name);
  const Study result = run_study(rows..., candidates, arguments.study);
  bar.clear();
  report_unused(result, table.input_names);
  fmt::print("{}", arguments.json ? format_json(result) : format_table(result));
}

}  // namespace

void study(const StudyArguments& arguments) {
  require_alpha(arguments.study.alpha);
  validate(arguments.model.training);
  if (arguments.splits.empty()) {
    const Table table = read_table(arguments.data, arguments.table);
    study_table(arguments, table, table.rows.rows() * 3 / 5, table.rows.x(), table.rows.y);
  } else {
    const SplitTable table = read_splits(arguments.splits, arguments.table);
    study_table(arguments, table, table.split.train.rows(), table.split);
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
