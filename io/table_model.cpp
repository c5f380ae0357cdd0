#include <tapegp/io/table_model.hpp>

namespace tapegp {

TablePrediction TableModel::predict(const Dataset& rows, const PredictOptions& options) const {
  TablePrediction out{model.predict(encoder.encode(rows).x(), options)};
  const MatrixView x = rows.x();
  for (Index i = 0; i < x.rows; ++i) out.flags.push_back(encoder.flags(x, i));
  return out;
}

TableModel fit(const Table& table, const ModelOptions& options, const CalibrationOptions& calibration) {
  return fit(table.columns, hold_out(table.rows, calibration.share, options.seed), options, calibration);
}

TableModel fit(const Columns& columns, const Split& split, const ModelOptions& options,
               const CalibrationOptions& calibration) {
  const Encoder encoder = Encoder::learn(columns, split.train);
  return {columns, encoder,
          fit(Split{encoder.encode(split.train), encoder.encode(split.calibration)}, options, calibration)};
}

Split encoded(const Columns& columns, const Split& split) {
  const Encoder encoder = Encoder::learn(columns, split.train);
  return {encoder.encode(split.train), encoder.encode(split.calibration), encoder.encode(split.test)};
}

}  // namespace tapegp
