// The special functions of likelihoods that the standard library lacks, for host and device.
#pragma once

#include <cmath>
#include <numbers>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

/// log |Γ(x)|
template <class T>
TAPEGP_HOST_DEVICE T log_gamma(T x) {
#ifdef __CUDA_ARCH__
  return std::lgamma(x);
#else
  int sign = 0;  // std::lgamma keeps it in a global, for which threads would race
  return static_cast<T>(::lgamma_r(x, &sign));
#endif
}

/// By reflection, then ψ(x) = ψ(x + 1) − 1 / x, and then the asymptotic series (Abramowitz and
/// Stegun, 6.3.18).
template <class T>
TAPEGP_HOST_DEVICE T digamma(T x) {
  constexpr T pi = std::numbers::pi_v<T>;
  constexpr T series_from = 16;  // where its next term is below 1e-16
  T sum = 0;
  if (x < 0) {
    sum = -pi / std::tan(pi * x);
    x = 1 - x;
  }
  while (x < series_from) sum -= 1 / x++;
  const T u = 1 / (x * x);
  const T series = u * (T{1} / 12 - u * (T{1} / 120 - u * (T{1} / 252 - u * (T{1} / 240 - u / 132))));
  return sum + std::log(x) - 1 / (2 * x) - series;
}

/// Below this, Φ(x) comes from a series, well before erfc would underflow.
template <class T>
TAPEGP_HOST_DEVICE bool is_far_in_normal_tail(T x) {
  return x < (sizeof(T) == 4 ? -10 : -30);
}

/// −x Φ(x) / φ(x), far in the lower tail (Abramowitz and Stegun, 26.2.12).
template <class T>
TAPEGP_HOST_DEVICE T normal_tail_series(T x) {
  const T u = 1 / (x * x);
  return 1 - u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u * (1 - 9 * u))));
}

template <class T>
TAPEGP_HOST_DEVICE T normal_cdf(T x) {
  return std::erfc(-x / std::numbers::sqrt2_v<T>) / 2;
}

/// 1 / √2π
template <class T>
constexpr T normal_peak = std::numbers::inv_sqrtpi_v<T> / std::numbers::sqrt2_v<T>;

template <class T>
TAPEGP_HOST_DEVICE T log_normal_cdf(T x) {
  if (is_far_in_normal_tail(x)) return -x * x / 2 + std::log(normal_peak<T> * normal_tail_series(x) / -x);
  return x > 0 ? std::log1p(-normal_cdf(-x)) : std::log(normal_cdf(x));
}

/// φ(x) / Φ(x), the slope of log Φ.
template <class T>
TAPEGP_HOST_DEVICE T inverse_mills_ratio(T x) {
  return is_far_in_normal_tail(x) ? -x / normal_tail_series(x)
                                  : normal_peak<T> * std::exp(-x * x / 2) / normal_cdf(x);
}

}  // namespace tapegp
