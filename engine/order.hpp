// Order statistics on the host.
#pragma once

#include <span>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

/// With vector instructions. There must be no NaN.
void sort_ascending(std::span<double> values);
/// The value that sorting would put at `place`, from 0. It reorders them.
double nth_smallest(std::span<double> values, Index place);
inline double median(std::span<double> values) { return nth_smallest(values, std::ssize(values) / 2); }

}  // namespace tapegp
