#include <cmath>

#include <tapegp/data/keys.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/corrections/ramps.hpp>

namespace tapegp {

std::vector<Ramps> Ramps::of(MatrixView x, Index most) {
  std::vector<Ramps> all;
  for (Index j = 0; j < x.cols; ++j) {
    std::vector<double> values = columns_of(x.column(j));
    sort_ascending(values);
    Ramps& own = all.emplace_back(Ramps{Scaler::robust(x, j), {values.front(), values.back()}});
    for (Index k = 0; k <= most && most > 0; ++k) own.edges.push_back(values[k * (x.rows - 1) / most]);
    own.edges = distinct_keys(own.edges);
    if (own.count() < 2) own.edges.clear();
    // A rare level or a rare flag is no extreme value.
    constexpr double most_sds = 3;
    if (distinct_keys(values).size() == 2)
      own.scaler.scale = std::max(own.scaler.scale, (values.back() - values.front()) / most_sds);
  }
  return all;
}

constexpr double straight_sds = 3;

double slope_of_softened(double standardised) {
  return 1 / (1 + std::max(0.0, std::abs(standardised) - straight_sds));
}

double softened(double standardised) {
  const double beyond = std::abs(standardised) - straight_sds;
  return beyond > 0 ? std::copysign(straight_sds + std::log1p(beyond), standardised) : standardised;
}

Index count_features(std::span<const Ramps> ramps) {
  Index count = std::ssize(ramps);
  for (const Ramps& own : ramps) count += own.count();
  return count;
}

std::vector<double> ramp_features(MatrixView x, std::span<const Ramps> ramps) {
  require(x.cols == std::ssize(ramps), "a network has learnt from {} columns, not {}", ramps.size(), x.cols);
  std::vector<double> out(count_features(ramps) * x.rows);
  double* next = out.data() + x.cols * x.rows;
  for (Index j = 0; j < x.cols; ++j) {
    const auto& [scaler, extent, edges] = ramps[j];
    const std::vector<double> values = columns_of(x.column(j));
    for (Index i = 0; i < x.rows; ++i)
      out[j * x.rows + i] =
          softened(scaler.standardise(std::min(std::max(values[i], extent.lowest), extent.highest)));
    for (Index k = 0; k < ramps[j].count(); ++k, next += x.rows) {
      const double start = edges[k];
      const double steepness = 1 / (edges[k + 1] - start);
      const double mean = 1 - (static_cast<double>(k) + 0.5) / static_cast<double>(ramps[j].count());
      for (Index i = 0; i < x.rows; ++i)
        next[i] = std::min(std::max((values[i] - start) * steepness, 0.0), 1.0) - mean;
    }
  }
  return out;
}

}  // namespace tapegp
