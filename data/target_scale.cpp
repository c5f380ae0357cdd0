#include <algorithm>
#include <cmath>

#include <tapegp/data/target_scale.hpp>
#include <tapegp/engine/order.hpp>

namespace tapegp {

TargetScale TargetScale::of(Transform transform, std::span<const double> y) {
  std::vector<double> sizes;
  for (const double value : y) {
    if (value != 0) sizes.push_back(std::abs(value));
  }
  if (sizes.empty()) return {};
  sort_ascending(sizes);
  // Targets of one sign can take a plain logarithm. Else the unit must keep 0 among the others.
  const auto [lowest, highest] = std::ranges::minmax(y);
  constexpr double below_the_least = 0.1;
  constexpr double widest_ratio = 1e100;
  const double unit =
      lowest > 0 || highest < 0 ? below_the_least * sizes[sizes.size() / 100] : sizes[sizes.size() / 4];
  return {transform, std::max(unit, sizes.back() / widest_ratio), sizes.back()};
}

double TargetScale::operator()(double y) const {
  if (transform == Transform::none) return y;
  const double within = std::min(std::abs(y), largest);
  const double bent =
      transform == Transform::log ? std::log1p(within / unit) : 2 * (std::sqrt(1 + within / unit) - 1);
  return std::copysign(bent + (std::abs(y) - within) * slope(largest), y);
}

std::vector<double> TargetScale::operator()(std::span<const double> y) const {
  std::vector<double> all;
  for (const double value : y) all.push_back((*this)(value));
  return all;
}

double TargetScale::slope(double y) const {
  if (transform == Transform::none) return 1;
  const double ratio = 1 + std::min(std::abs(y), largest) / unit;
  return 1 / (unit * (transform == Transform::log ? ratio : std::sqrt(ratio)));
}

double TargetScale::restore(double transformed) const {
  if (transform == Transform::none) return transformed;
  const double t = std::abs(transformed);
  const double size = unit * (transform == Transform::log ? std::expm1(t) : t * (1 + t / 4));
  return std::copysign(size <= largest ? size : largest + (t - (*this)(largest)) / slope(largest),
                       transformed);
}

}  // namespace tapegp
