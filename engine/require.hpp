// Checks whose message is formatted only when they fail.
#pragma once

#include <fmt/format.h>

#include <tapegp/engine/error.hpp>
#include <tapegp/engine/tensor.hpp>

template <>
struct fmt::formatter<tapegp::Shape> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const tapegp::Shape& shape, format_context& context) {
    // Not format_to: Clang cannot link that to an fmt 9 built by GCC.
    const std::string batch = shape.batch == 1 ? "" : fmt::format(" in a batch of {}", shape.batch);
    auto out = context.out();
    for (const char c : fmt::format("{} x {}{}", shape.rows, shape.cols, batch)) *out++ = c;
    return out;
  }
};

namespace tapegp {

template <class Failure = InputError, class... Args>
void require(bool condition, fmt::format_string<const Args&...> message, const Args&... args) {
  if (!condition) [[unlikely]] {
    throw Failure(fmt::format(message, args...));
  }
}

}  // namespace tapegp
