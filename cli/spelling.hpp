#pragma once

#include <algorithm>

#include <tapegp/report/spelling.hpp>

namespace tapegp::cli {

/// With the library's options as flags.
inline std::string spelled(const std::string& message) {
  return respelled(message, [](std::string_view name, std::string_view value) {
    std::string flag = "--" + std::string(name);
    std::ranges::replace(flag, '_', '-');
    // After a space, a negative number would be taken for another option.
    return value.empty() ? flag : flag.append(value.starts_with('-') ? "=" : " ").append(value);
  });
}

}  // namespace tapegp::cli
