
#include <algorithm>
#include <numeric>

#include <tapegp/data/partition.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/models/inference/neighbourhood.hpp>

namespace tapegp {
namespace {

/// The prior variance of f(aᵢ) − f(bⱼ), which grows with their distance.
Var variogram(const Prior& prior, Var a, Var b) {
  return prior.variance(a) + transpose(prior.variance(b)) - 2 * prior.covariance(a, b);
}

/// The typical variogram between a point and its `rank`-th neighbour.
double neighbour_level(const Prior& prior, Var z, Index rank) {
  constexpr Index probes = 15;
  std::vector<double> levels;
  for (Index probe = 0; probe < probes; ++probe) {
    Tape tape(z.tape().parameters(), z.tape().backend(), Tape::Mode::prediction);
    const Tensor point = z.value().row_range((2 * probe + 1) * z.rows() / (2 * probes), 1);
    std::vector<double> values = variogram(prior, tape.constant(z.value()), tape.constant(point)).read();
    std::erase_if(
        values, [](double value) { return !(value > 1e-12); });  // repeated rows have no distance to tell of
    if (values.empty()) continue;
    levels.push_back(nth_smallest(values, std::min(rank, std::ssize(values) - 1)));
  }
  return levels.empty() ? 1 : median(levels);
}

}  // namespace

// A column's weight is 1 over how far one must go along it to reach the level of a neighbour.
std::vector<double> kernel_metric(const Prior& prior, Var z, Index neighbours) {
  constexpr Index steps = 32;

  if (z.rows() > most_rows_for_neighbours) {
    const Index step = z.rows() / 50'000;
    std::vector<Index> sample;
    for (Index row = 0; row < z.rows(); row += step) sample.push_back(row);
    return kernel_metric(prior, gather(z, row_indices(z.tape().arena(), sample)), ceil_div(neighbours, step));
  }
  const double level = neighbour_level(prior, z, neighbours);
  const std::vector<double> points = z.read();
  std::vector<double> metric;
  for (Index j = 0; j < z.cols(); ++j) {
    const double spread = Scaler::of(column_major(points, z.cols()), j).scale;
    const auto distance = [&](Index step) {
      return 4 * spread * std::exp2(static_cast<double>(step + 1 - steps) / 2);
    };
    Tape tape(z.tape().parameters(), z.tape().backend(), Tape::Mode::prediction);
    std::vector<double> line(steps * z.cols());
    for (Index step = 0; step < steps; ++step) line[j * steps + step] = distance(step);
    const std::vector<double> rise =
        variogram(prior, tape.constant(column_major(line, z.cols())), tape.constant(0, {1, z.cols()})).read();
    const Index step =
        std::find_if(rise.begin(), rise.end() - 1, [&](double value) { return value >= level; }) -
        rise.begin();
    metric.push_back(spread > 0 && rise[step] > 0 ? std::sqrt(rise[step] / level) / distance(step) : 0);
  }
  return metric;
}

std::vector<double> weighted_points(Var z, std::span<const double> metric) {
  std::vector<double> points = transpose(z * z.tape().constant(row_major(metric, z.cols()))).read();
  for (double& value : points) value = std::isnan(value) ? 0 : std::clamp(value, -Scaler::far, Scaler::far);
  return points;
}

}  // namespace tapegp
