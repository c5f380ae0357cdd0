#include <tapegp/tasks/fit/table_model.hpp>
#include <tapegp/tasks/fit/training_table.hpp>

namespace tapegp {

TablePrediction TableModel::predict(const Dataset& rows, const PredictOptions& options) const {
  std::vector<double> storage;
  TablePrediction out{
      model.predict(encoder.encode(rows.x(), storage), options, {rows.groups, rows.group_names})};
  const MatrixView x = rows.x();
  for (Index i = 0; i < x.rows; ++i) out.flags.push_back(encoder.flags(x, i));
  return out;
}

TableModel fit(const Table& table, const ModelOptions& options, const CalibrationOptions& calibration) {
  return fit(table.columns, TrainingTable(table).for_fit(options.seed, calibration.share), options,
             calibration);
}

TableModel fit(const Columns& columns, Split split, const ModelOptions& options,
               const CalibrationOptions& calibration) {
  const Encoder encoder = Encoder::learn(columns, split.train);
  return fit(columns, encoder, std::move(split), options, calibration);
}

TableModel fit(Columns columns, const Encoder& encoder, Split split, const ModelOptions& options,
               CalibrationOptions calibration) {
  if (columns.group) columns.group->categories = split.calibration.group_names;  // they may have more
  split = share_of(std::move(split), options.ranks);
  split = {encoder.encode(split.train), encoder.encode(split.calibration), {}, split.is_random};
  const Dataset shifted =
      calibration.shifted.cols > 0 ? encoder.encode(dataset_of(calibration.shifted, {})) : Dataset();
  if (calibration.shifted.cols > 0) calibration.shifted = shifted.x();
  return {columns, encoder, fit(std::move(split), options, calibration)};
}

Split encoded(const Columns& columns, const Split& split) {
  const Encoder encoder = Encoder::learn(columns, split.train);
  return {encoder.encode(split.train), encoder.encode(split.calibration), encoder.encode(split.test),
          split.is_random};
}

}  // namespace tapegp
