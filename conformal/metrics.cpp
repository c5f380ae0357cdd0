#include <cmath>
#include <numbers>

#include <tapegp/conformal/metrics.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/scaler.hpp>

namespace tapegp {
namespace {

std::optional<double> if_finite(double value) {
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

}  // namespace

IntervalMetrics measure(std::span<const double> y, const Intervals& intervals, double alpha) {
  require_alpha(alpha);
  require(!y.empty() && intervals.lower.size() == y.size() && intervals.upper.size() == y.size(),
          "metrics need at least one target, and an interval for each; there are {} and {}", y.size(),
          intervals.lower.size());
  require_finite(y, "test targets");
  const auto n = static_cast<double>(y.size());
  double below = 0;
  double above = 0;
  double width = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    require(intervals.lower[i] <= intervals.upper[i], "row {} has no valid interval: it runs from {} to {}",
            i + 1, intervals.lower[i], intervals.upper[i]);
    below += y[i] < intervals.lower[i] ? 1 : 0;
    above += y[i] > intervals.upper[i] ? 1 : 0;
    width += (intervals.upper[i] - intervals.lower[i]) / n;
  }
  const double coverage = (n - below - above) / n;
  return {coverage, width, std::abs(coverage - (1 - alpha)), below / n, above / n};
}

Metrics measure(std::span<const double> y, std::span<const double> mean, std::span<const double> sd,
                const Intervals& conformal, double alpha) {
  Metrics m{.raw = measure(y, gaussian_intervals(mean, sd, alpha), alpha),
            .conformal = measure(y, conformal, alpha)};
  const auto n = static_cast<double>(y.size());
  double log_likelihood = -0.5 * std::log(2 * std::numbers::pi);
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double error = y[i] - mean[i];
    m.rmse = std::hypot(m.rmse, error / std::sqrt(n));
    log_likelihood -= (std::log(sd[i]) + 0.5 * (error / sd[i]) * (error / sd[i])) / n;
  }
  m.r2 = if_finite(1 - std::pow(m.rmse / Scaler::of(row_major(y, 1)).scale, 2));
  m.log_likelihood = if_finite(log_likelihood);
  m.coverage_difference = m.conformal.coverage - m.raw.coverage;
  m.width_difference = m.conformal.width - m.raw.width;
  m.width_ratio = if_finite(m.conformal.width / m.raw.width);
  m.efficiency = if_finite(m.coverage_difference / m.width_difference);
  return m;
}

}  // namespace tapegp
