#pragma once

#include <string>

#include <tapegp/tasks/study.hpp>

namespace tapegp {

std::vector<std::span<const StudyRun>> runs_by_model(const Study& study);

/// A row for each metric, a column for each model, and mean ± sd over the seeds.
struct StudyTable {
  std::string heading;
  std::vector<std::vector<std::string>> rows;  ///< the first row and the first column hold labels
  std::vector<std::string> notes;
};

StudyTable tabulate(const Study& study);
/// That table, as plain text.
std::string format_table(const Study& study);
/// {"runs": [...]}, with an object for each model and seed.
std::string format_json(const Study& study);

}  // namespace tapegp
