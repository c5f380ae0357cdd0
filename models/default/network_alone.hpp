#pragma once

#include <tapegp/models/options.hpp>
#include <tapegp/models/prediction.hpp>

namespace tapegp {

/// The default model's quantile network, with no GP beneath it, for where queries far outnumber the rows.
Predictor train_network_alone(MatrixView x, std::span<const double> y, const ModelOptions& options);

}  // namespace tapegp
