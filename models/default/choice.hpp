#pragma once

#include <tapegp/models/model.hpp>

namespace tapegp {

/// The default model: it finds the target's scale and limits, trains a GP or a tree of them, and stacks
/// quantile networks on that where they predict unseen training rows better.
Model train_default(const Observations& rows, const ModelOptions& given);

}  // namespace tapegp
