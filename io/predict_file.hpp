#pragma once

#include <tapegp/conformal/set_metrics.hpp>
#include <tapegp/io/result_table.hpp>
#include <tapegp/io/table.hpp>
#include <tapegp/tasks/fit/table_model.hpp>

namespace tapegp {

struct PredictFileOptions {
  PredictOptions predict;
  FileOptions file;
  std::vector<std::string> keep;  ///< columns to copy to the output
};

struct PredictFileSummary {
  Index rows = 0;
  Index flagged = 0;
  RunningMetrics metrics;          ///< of the rows with a target
  SetMetrics sets;                 ///< in its place, for classes
  BoxMetrics boxes;                ///< likewise, for several outputs
  std::vector<std::string> notes;  ///< on lines that were not rows, and so have no output
  std::string warning;             ///< why the intervals are unbounded, if they are
};

/// Streams a table through a model, and gives `write` the CSV in pieces: mean, sd, lower, upper, flag, any
/// quantiles, exceedances or class probabilities, and the kept columns. Classes have class, set and their
/// probabilities in place of the first four, and several outputs have those four each.
PredictFileSummary predict_file(const TableModel& model, const std::string& path,
                                const PredictFileOptions& options, const Write& write);
/// The same columns, for any use.
PredictFileSummary predict_table(const TableModel& model, const TableInput& from,
                                 const PredictFileOptions& options, const UseResults& use);

}  // namespace tapegp
