#pragma once

#include <tapegp/engine/matrix.hpp>

namespace tapegp {

/// The first two lags, and then in turn the one that most improves a linear forecast, while one does.
std::vector<Index> choose_lags(std::span<const double> y);

}  // namespace tapegp
