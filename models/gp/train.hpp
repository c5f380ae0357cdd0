#pragma once

#include <tapegp/models/model.hpp>

namespace tapegp {

/// The one GP that the options specify, with a local scale if they ask for one. For tree-gp, its leaves
/// alone.
Model train_gp(const Observations& own, const ModelOptions& options);

}  // namespace tapegp
