#pragma once

#include <tapegp/engine/backend.hpp>

namespace tapegp::cpu {

/// The CPU backend that uses at most `threads`; 0 for the default.
Backend& backend(int threads);

}  // namespace tapegp::cpu
