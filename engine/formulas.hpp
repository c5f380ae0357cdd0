// Every element-wise formula, written once. The CPU loops over them and CUDA launches them.
#pragma once

#include <cmath>
#include <numbers>

#include <tapegp/engine/special_functions.hpp>
#include <tapegp/engine/tensor.hpp>

namespace tapegp {

/// What Backend::map computes from up to four operands. The adjoint of y = f(x) takes (g, x, y).
enum class Formula : std::uint8_t {
  // clang-format off
  copy, add, subtract, multiply, multiply_add,
  divide, divisor_adjoint,
  negate,
  square, square_adjoint,
  sqrt, sqrt_adjoint,
  exp, exp_adjoint,
  log,
  log1p, log1p_adjoint,
  sin, sin_adjoint,
  cos, cos_adjoint,
  tanh, tanh_adjoint,
  sigmoid, sigmoid_adjoint,
  softplus, softplus_adjoint,
  silu, silu_adjoint,
  asinh, asinh_adjoint,
  abs, abs_adjoint,
  relu, relu_adjoint,
  lgamma, lgamma_adjoint,
  erf, erf_adjoint,
  log_normal_cdf, log_normal_cdf_adjoint,
  pow, base_adjoint, exponent_adjoint,
  maximum, minimum, where, larger_adjoint,
  biased_relu, biased_relu_adjoint,
  scaled_difference, descend, clamp,
  count
  // clang-format on
};

template <class T>
TAPEGP_HOST_DEVICE T logistic(T x) {
  return 1 / (1 + std::exp(-x));
}

template <class T>
TAPEGP_HOST_DEVICE T evaluate(Formula formula, T a, T b, T c, T d) {
  switch (formula) {
    case Formula::add: return a + b;
    case Formula::subtract: return a - b;
    case Formula::multiply: return a * b;
    case Formula::multiply_add: return a * b + c;
    case Formula::divide: return a / b;
    case Formula::divisor_adjoint: return -a * c / b;
    case Formula::negate: return -a;
    case Formula::square: return a * a;
    case Formula::square_adjoint: return 2 * a * b;
    case Formula::sqrt: return std::sqrt(a);
    case Formula::sqrt_adjoint: return a / (2 * c);
    case Formula::exp: return std::exp(a);
    case Formula::exp_adjoint: return a * c;
    case Formula::log: return std::log(a);
    case Formula::log1p: return std::log1p(a);
    case Formula::log1p_adjoint: return a / (1 + b);
    case Formula::sin: return std::sin(a);
    case Formula::sin_adjoint: return a * std::cos(b);
    case Formula::cos: return std::cos(a);
    case Formula::cos_adjoint: return -a * std::sin(b);
    case Formula::tanh: return std::tanh(a);
    case Formula::tanh_adjoint: return a * (1 - c * c);
    case Formula::sigmoid: return logistic(a);
    case Formula::sigmoid_adjoint: return a * c * (1 - c);
    case Formula::softplus: return (a < 0 ? 0 : a) + std::log1p(std::exp(-std::abs(a)));
    case Formula::softplus_adjoint: return a / (1 + std::exp(-b));
    case Formula::silu: return a * logistic(a);
    case Formula::silu_adjoint: return a * (c + logistic(b) * (1 - c));
    case Formula::asinh: return std::asinh(a);
    case Formula::asinh_adjoint: return a / std::sqrt(1 + b * b);
    case Formula::abs: return std::abs(a);
    case Formula::abs_adjoint: return b == 0 ? 0 : (b < 0 ? -a : a);
    case Formula::relu: return a < 0 ? 0 : a;  // this way round, NaN stays NaN
    case Formula::relu_adjoint: return b > 0 ? a : 0;
    case Formula::lgamma: return log_gamma(a);
    case Formula::lgamma_adjoint: return a * digamma(b);
    case Formula::erf: return std::erf(a);
    case Formula::erf_adjoint: return a * static_cast<T>(2 * std::numbers::inv_sqrtpi) * std::exp(-b * b);
    case Formula::log_normal_cdf: return log_normal_cdf(a);
    case Formula::log_normal_cdf_adjoint: return a * inverse_mills_ratio(b);
    case Formula::pow: return std::pow(a, b);
    case Formula::base_adjoint: return c == 0 ? 0 : a * c * std::pow(b, c - 1);  // (g, base, exponent)
    case Formula::exponent_adjoint: return c == 0 ? 0 : a * c * std::log(b);     // (g, base, y)
    case Formula::maximum: return a < b || std::isnan(b) ? b : a;
    case Formula::minimum: return a > b || std::isnan(b) ? b : a;
    case Formula::where: return a > 0 ? b : c;
    case Formula::larger_adjoint: return b == c ? a / 2 : (b > c ? a : 0);  // (g, x, rival)
    case Formula::biased_relu: return (a + b < 0 ? 0 : a + b) * c;          // (x, bias, mask)
    case Formula::biased_relu_adjoint: return a * (b > 0 ? c : 0);          // (g, y, mask)
    case Formula::scaled_difference: return a * (b * c - d);
    case Formula::descend: return a - b * c * d;  // (value, learning rate, pace, gradient)
    case Formula::clamp: return a < b ? b : (a > c ? c : a);
    default: return a;
  }
}

/// The shape of a stationary kernel, as a function of the squared distance r². The last is r² itself, to
/// build others on.
enum class Profile : std::uint8_t { rbf, matern12, matern32, matern52, squared_distance, count };

/// Whether the slope is unbounded near 0. Then Σⱼ slopeᵢⱼ (aᵢ − bⱼ) must be summed as written: multiplied out
/// for gemm, it would cancel.
constexpr bool is_rough(Profile profile) { return profile == Profile::matern12; }

template <class T>
struct ProfilePoint {
  T value;
  T slope;  ///< with respect to r²
};

/// exp(−x), cut to 0 where its square would be denormal, which is slow on many processors.
template <class T>
TAPEGP_HOST_DEVICE T decay(T x) {
  constexpr T cutoff = sizeof(T) == 4 ? 43 : 354;
  return std::exp(-(x > cutoff ? cutoff : x)) * (x > cutoff ? T{0} : T{1});
}

template <class T>
TAPEGP_HOST_DEVICE ProfilePoint<T> evaluate(Profile profile, T squared_distance) {
  constexpr T far = 1e12;  // keeps an overflowed distance from giving inf × 0
  const T r2 = squared_distance > far ? far : squared_distance;
  switch (profile) {
    case Profile::squared_distance: return {squared_distance, 1};
    case Profile::matern12: {
      const T r = std::sqrt(r2);
      const T e = decay(r);
      return {e, r > 0 ? -e / (2 * r) : 0};  // the cusp at 0 is given slope 0
    }
    case Profile::matern32: {
      const T s = std::sqrt(3 * r2);
      const T e = decay(s);
      return {(1 + s) * e, T{-1.5} * e};
    }
    case Profile::matern52: {
      const T s = std::sqrt(5 * r2);
      const T e = decay(s);
      return {(1 + s + r2 * (T{5} / 3)) * e, (T{-5} / 6) * (1 + s) * e};
    }
    default: {
      const T e = decay(r2 / 2);
      return {e, -e / 2};
    }
  }
}

/// Adam (Kingma and Ba, 2015), with the usual constants.
template <class T>
struct AdamRule {
  static constexpr double beta1 = 0.9;
  static constexpr double beta2 = 0.999;
  static constexpr double epsilon = 1e-8;
  T step_size;
  T variance_scale;

  TAPEGP_HOST_DEVICE AdamRule(T learning_rate, T steps_done)
      : step_size(learning_rate / static_cast<T>(1 - std::pow(beta1, static_cast<double>(steps_done + 1)))),
        variance_scale(static_cast<T>(1 / (1 - std::pow(beta2, static_cast<double>(steps_done + 1))))) {}

  TAPEGP_HOST_DEVICE void operator()(T& value, T& mean, T& variance, T gradient, T pace) const {
    mean += static_cast<T>(1 - beta1) * (gradient - mean);
    variance += static_cast<T>(1 - beta2) * (gradient * gradient - variance);
    value -= pace * step_size * mean / (std::sqrt(variance * variance_scale) + static_cast<T>(epsilon));
  }
};

/// Whether a diagonal entry of a Cholesky factor is sound. LAPACK and cuSOLVER report success on NaN.
template <class T>
TAPEGP_HOST_DEVICE bool sound_pivot(T pivot) {
  return pivot > 0 && std::isfinite(pivot);
}

}  // namespace tapegp
