#pragma once

#include <tapegp/data/encoder.hpp>
#include <tapegp/tasks/fit/fit.hpp>

namespace tapegp {

struct TablePrediction : CalibratedPrediction {
  std::vector<std::string> flags;  ///< for each row: what is unlike the training rows, or nothing
};

/// A calibrated model with all that it needs to read a table.
struct TableModel {
  /// For rows read with these `columns`.
  [[nodiscard]] TablePrediction predict(const Dataset& rows, const PredictOptions& options = {}) const;

  Columns columns;
  Encoder encoder;
  CalibratedModel model;
};

/// Splits the rows, trains on one part and calibrates on the other. Any shifted rows are as the table's are
/// read. With ranks, each gives the whole table, and keeps its share.
TableModel fit(const Table& table, const ModelOptions& options = {},
               const CalibrationOptions& calibration = {});
/// With a split of one's own, whose test rows are not used.
TableModel fit(const Columns& columns, Split split, const ModelOptions& options = {},
               const CalibrationOptions& calibration = {});
/// With an encoder that was learnt from its training rows.
TableModel fit(Columns columns, const Encoder& encoder, Split split, const ModelOptions& options,
               CalibrationOptions calibration);

/// All three parts, encoded as the training rows teach.
Split encoded(const Columns& columns, const Split& split);

}  // namespace tapegp
