#pragma once

#include <tapegp/models/model.hpp>

namespace tapegp {

/// The default model of classes. The rows are in a random order.
Model train_default_classifier(const Dataset& rows, const ModelOptions& options);

}  // namespace tapegp
