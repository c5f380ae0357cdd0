#pragma once

#include <string>

#include <tapegp/conformal/study.hpp>

namespace tapegp {

/// A table for people: a row for each metric, a column for each model, and mean ± sd over the seeds.
std::string format_table(const Study& study);
/// {"runs": [...]}, with an object for each model and seed.
std::string format_json(const Study& study);

}  // namespace tapegp
