// Internal: checks whose message is formatted only when they fail.
#pragma once

#include <fmt/core.h>

#include <tapegp/engine/error.hpp>
#include <tapegp/engine/tensor.hpp>

template <>
struct fmt::formatter<tapegp::Shape> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const tapegp::Shape& shape, format_context& context) {
    const auto end = fmt::format_to(context.out(), "{} x {}", shape.rows, shape.cols);
    return shape.batch == 1 ? end : fmt::format_to(end, " in a batch of {}", shape.batch);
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
