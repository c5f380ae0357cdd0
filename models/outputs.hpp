#pragma once

#include <tapegp/models/model.hpp>

namespace tapegp {

/// A coregionalised SVGP. The default model blends it with a default model of each output by itself. For
/// that, the rows are in a random order.
Model train_outputs(const Dataset& rows, const ModelOptions& given);

}  // namespace tapegp
