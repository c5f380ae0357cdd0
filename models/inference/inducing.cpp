#include <algorithm>
#include <limits>
#include <numeric>

#include <tapegp/models/inference/inducing.hpp>

namespace tapegp {

std::vector<double> choose_inducing_points(MatrixView points, Index count, Random& random) {
  std::vector<double> chosen;
  std::vector<double> nearest(points.rows, std::numeric_limits<double>::infinity());  // squared distances
  std::vector<double> distances(points.rows);
  Index next = random.below(points.rows);
  for (Index picked = 0; picked < count; ++picked) {
    std::ranges::fill(distances, 0);
    for (Index j = 0; j < points.cols; ++j) {
      const double coordinate = chosen.emplace_back(points(next, j));
      for (Index i = 0; i < points.rows; ++i)
        distances[i] += (points(i, j) - coordinate) * (points(i, j) - coordinate);
    }
    for (Index i = 0; i < points.rows; ++i) nearest[i] = std::min(nearest[i], distances[i]);

    std::vector<double>& cumulative = distances;
    std::partial_sum(nearest.begin(), nearest.end(), cumulative.begin());
    if (cumulative.back() == 0) break;
    next = std::ranges::lower_bound(cumulative, random.uniform() * cumulative.back()) - cumulative.begin();
  }
  return chosen;
}

}  // namespace tapegp
