#pragma once

#include <string>

namespace tapegp::cli {

/// The library names an option as `not_missing` or `not_missing = 9`. The command spells those
/// --not-missing 9.
std::string spelled(const std::string& message);

}  // namespace tapegp::cli
