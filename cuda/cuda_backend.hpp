#pragma once

#include <tapegp/engine/backend.hpp>

namespace tapegp::cuda {

/// The backend of the first visible GPU. Throws DeviceError if there is none, or no driver.
Backend& backend();

}  // namespace tapegp::cuda
