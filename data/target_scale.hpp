#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

/// `learnt` is whichever of the others predicts unseen rows best.
enum class Transform : std::uint8_t { none, sqrt, log, learnt };
constexpr std::array<std::string_view, 4> transform_names{"none", "sqrt", "log", "learnt"};
constexpr std::string_view name_of(Transform transform) {
  return transform_names.at(static_cast<std::size_t>(transform));
}

/// An increasing map of the target: the root or logarithm of 1 + |y| / unit, with y's sign (John and Draper's
/// modulus transform). Beyond the largest target it runs straight, so that nothing blows up on the way back.
struct TargetScale {
  static TargetScale of(Transform transform, std::span<const double> y);

  [[nodiscard]] double operator()(double y) const;
  [[nodiscard]] std::vector<double> operator()(std::span<const double> y) const;
  [[nodiscard]] double slope(double y) const;
  [[nodiscard]] double restore(double transformed) const;

  Transform transform = Transform::none;
  double unit = 1;
  double largest = 1;  ///< of the targets' sizes
};

}  // namespace tapegp
