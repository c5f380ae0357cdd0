// Finding what tells one subject's rows from another's, where no one has named it.
#pragma once

#include <tapegp/data/dataset.hpp>

namespace tapegp {

/// Inputs whose values repeat together, in rows whose errors go together: a patient's name, or age and
/// weight.
struct SubjectColumns {
  std::vector<ColumnRange> columns;
  std::vector<std::string> names;  ///< of as few of them as tell the subjects apart
};

/// Subjects can lie within others, as pupils do within schools.
constexpr Index most_subject_levels = 2;

/// From training rows in a random order, of every rank. The outer level comes first.
std::vector<SubjectColumns> find_subjects(const Dataset& training, const Ranks& ranks = {});

}  // namespace tapegp
