#pragma once

#include <tapegp/engine/matrix.hpp>

namespace tapegp {

struct Split {
  Dataset train;
  Dataset calibration;
  Dataset test;
};

/// A random 60/20/20 split.
Split split_rows(const Dataset& rows, std::uint64_t seed);
/// A random share of the rows for calibration, and the rest for training.
Split hold_out(const Dataset& rows, double share, std::uint64_t seed);

}  // namespace tapegp
