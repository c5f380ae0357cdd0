#pragma once

#include <tapegp/training/checkpoint.hpp>

namespace tapegp {

/// For TrainingOptions::checkpoint, in one fit. It goes on from the file if that exists, and replaces the
/// file whenever that many seconds have passed. Remove the file once the model is saved.
std::shared_ptr<Checkpoint> checkpoint_file(const std::string& path, double seconds = 30);

}  // namespace tapegp
