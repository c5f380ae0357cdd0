#include <tapegp/tasks/fit/table_model.hpp>
#include <tapegp/tasks/table_study.hpp>

namespace tapegp {

std::vector<ModelKind> usual_study_models(const Columns& columns, const ModelOptions& options) {
  if (columns.target.kind == ColumnKind::category || !columns.outputs.empty() || options.likelihood)
    return {ModelKind::automatic};
  return {ModelKind::ne_gp, ModelKind::ne_svgp};
}

Study run_study(const TrainingTable& given, std::span<const ModelKind> models, ModelOptions model,
                StudyOptions options) {
  // Steps on so few rows are too small to share among threads, so each thread takes whole runs.
  constexpr Index few_rows = 256;
  if (!options.seeds.empty() && given.for_study(options.seeds[0]).train.rows() <= few_rows) {
    options.runs_at_once = open_backend(model.device, model.threads).threads();
    model.threads = 1;
  }
  std::vector<Candidate> candidates;
  for (const ModelKind kind : models) {
    model.model = kind;
    candidates.push_back(candidate(model));
  }
  return run_study([&](std::uint64_t seed) { return encoded(given.table.columns, given.for_study(seed)); },
                   candidates, options);
}

}  // namespace tapegp
