// What libFuzzer and the seeded tests both feed. Each returns whether the bytes were accepted, and throws
// only if something is wrong that is not the bytes' fault.
#pragma once

#include <string_view>

namespace tapegp::testing {

bool try_table(std::string_view bytes);
bool try_kernel(std::string_view bytes);
/// Repairs the lengths and the checksum first, so that what lies behind them is reached.
bool try_model(std::string_view bytes);

}  // namespace tapegp::testing
