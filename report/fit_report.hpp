// A fit to a table, in words.
#pragma once

#include <tapegp/tasks/fit/table_model.hpp>

namespace tapegp {

/// Lines for people.
using Notes = std::vector<std::string>;

/// How the table was read, with its own notes last.
Notes describe_inputs(const Table& table, const Encoder& encoder);
/// The inputs all of whose columns were constant.
Notes describe_unused_inputs(const Encoder& encoder, const ModelSummary& summary);
/// Whether there were too few rows for the inducing points.
Notes describe_capping(const ModelOptions& asked, const ModelSummary& summary);
/// What was trained on that many rows, and what it promises. `shifted` may be empty. `unit` is what the rows'
/// numbers count.
Notes describe_fit(const TableModel& fitted, const ModelOptions& asked, double alpha, Index rows,
                   const Dataset& shifted, std::string_view unit = "line");
/// Why some queries have no promise, or a weaker one.
std::string describe_flags(Index flagged, Index rows);

/// As the split gave them, with any copies and outliers.
Index training_rows(const CalibratedModel& model, Index rows);

}  // namespace tapegp
