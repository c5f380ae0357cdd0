#pragma once

#include <tapegp/io/results.hpp>
#include <tapegp/io/table_model.hpp>

namespace tapegp {

struct PredictFileOptions {
  PredictOptions predict;
  FileOptions file;
  std::vector<std::string> keep;  ///< columns to copy to the output
};

struct PredictFileSummary {
  Index rows = 0;
  Index flagged = 0;
  Index with_target = 0;
  double coverage = 0;             ///< of the rows with a target
  double width = 0;                ///< likewise, the mean
  std::vector<std::string> notes;  ///< on lines that were not rows, and so have no output
  std::string warning;             ///< why the intervals are unbounded, if they are
};

/// Streams a table through a model, and gives `write` the CSV in pieces: mean, sd, lower, upper, flag, any
/// quantiles, exceedances or class probabilities, and the kept columns.
PredictFileSummary predict_file(const TableModel& model, const std::string& path,
                                const PredictFileOptions& options, const Write& write);

}  // namespace tapegp
