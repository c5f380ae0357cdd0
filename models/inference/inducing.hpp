#pragma once

#include <vector>

#include <tapegp/engine/matrix.hpp>
#include <tapegp/engine/random.hpp>

namespace tapegp {

/// Picks rows that cover the points as the points are distributed, by k-means++ seeding (Arthur and
/// Vassilvitskii, 2007). Returns them row after row; fewer than `count` if there are not that many distinct
/// points.
std::vector<double> choose_inducing_points(MatrixView points, Index count, Random& random);

}  // namespace tapegp
