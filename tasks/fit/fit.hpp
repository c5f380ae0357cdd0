// Training a model and calibrating it.
#pragma once

#include <tapegp/data/split.hpp>
#include <tapegp/tasks/fit/calibrated_model.hpp>

namespace tapegp {

/// Splits the rows at random, trains on one part and calibrates on the other.
CalibratedModel fit(MatrixView x, std::span<const double> y, const ModelOptions& options = {},
                    const CalibrationOptions& calibration = {});
/// The same. If the rows have groups, the coverage holds within each; if they have subjects, it is for a new
/// one.
CalibratedModel fit(const Dataset& rows, const ModelOptions& options = {},
                    const CalibrationOptions& calibration = {});
/// With a split that is already made, whose test rows are not used.
CalibratedModel fit(Split split, const ModelOptions& options = {},
                    const CalibrationOptions& calibration = {});

}  // namespace tapegp
