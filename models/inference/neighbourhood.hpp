// Which rows are near each other, as a kernel sees it.
#pragma once

#include <memory>

#include <tapegp/models/gp/formulas.hpp>

namespace tapegp {

/// A weight for each column, under which straight-line distance ranks points much as the kernel does, out to
/// about a point's `neighbours`-th neighbour. It asks only for covariances, so any kernel will do.
std::vector<double> kernel_metric(const Prior& prior, Var z, Index neighbours);

/// The points, weighted, row after row.
std::vector<double> weighted_points(Var z, std::span<const double> metric);

}  // namespace tapegp
