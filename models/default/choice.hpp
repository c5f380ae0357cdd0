#pragma once

#include <tapegp/models/model.hpp>

namespace tapegp {

/// The default model: a GP, blended with a network or replaced by a tree where that predicts held-out
/// training rows better, or by a constant where nothing does.
Model train_default(const Observations& rows, const ModelOptions& given);

}  // namespace tapegp
