#pragma once

#include <tapegp/tasks/fit/training_table.hpp>
#include <tapegp/tasks/study.hpp>

namespace tapegp {

/// ne-gp and ne-svgp for a number, and else the default model.
std::vector<ModelKind> usual_study_models(const Columns& columns, const ModelOptions& options);

/// The study of some of tapegp's models on a table, each with the same other options. For each seed, the
/// table is encoded as that seed's training rows teach.
Study run_study(const TrainingTable& given, std::span<const ModelKind> models, ModelOptions model = {},
                StudyOptions options = {});

}  // namespace tapegp
