#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include <tapegp/conformal/metrics.hpp>
#include <tapegp/data/scaler.hpp>
#include <tapegp/engine/require.hpp>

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
  double distance = 0;
  double unbounded = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    require(intervals.lower[i] <= intervals.upper[i], "row {} has no valid interval: it runs from {} to {}",
            i + 1, intervals.lower[i], intervals.upper[i]);
    below += y[i] < intervals.lower[i] ? 1 : 0;
    above += y[i] > intervals.upper[i] ? 1 : 0;
    width += (intervals.upper[i] - intervals.lower[i]) / n;
    distance += std::max({0.0, intervals.lower[i] - y[i], y[i] - intervals.upper[i]}) / n;
    unbounded += std::isinf(intervals.lower[i]) && std::isinf(intervals.upper[i]) ? 1 : 0;
  }
  const double coverage = (n - below - above) / n;
  return {coverage,     width,     std::abs(coverage - (1 - alpha)),
          below / n,    above / n, width + 2 / alpha * distance,
          unbounded / n};
}

void RunningMetrics::add(std::span<const double> y, const Intervals& intervals) {
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (std::isnan(y[i])) continue;
    ++rows_;
    covered_ += intervals.lower.at(i) <= y[i] && y[i] <= intervals.upper.at(i) ? 1 : 0;
    widths_ += intervals.upper[i] - intervals.lower[i];
  }
}

Labelled::Labelled(std::span<const double> targets, const Intervals& intervals,
                   std::span<const Index> codes) {
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (std::isnan(targets[i])) continue;
    y.push_back(targets[i]);
    ends.lower.push_back(intervals.lower.at(i));
    ends.upper.push_back(intervals.upper.at(i));
    if (i < codes.size()) groups.push_back(codes[i]);
  }
}

std::vector<Slice> measure_by_group(std::span<const double> y, const Intervals& intervals,
                                    const Groups& groups, double alpha) {
  require(groups.codes.size() == y.size() && intervals.lower.size() == y.size() &&
              intervals.upper.size() == y.size(),
          "there are {} targets, {} intervals and {} groups", y.size(), intervals.lower.size(),
          groups.codes.size());
  std::map<Index, std::pair<std::vector<double>, Intervals>> parts;
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (groups.codes[i] < 0) continue;
    auto& [targets, ends] = parts[groups.codes[i]];
    targets.push_back(y[i]);
    ends.lower.push_back(intervals.lower[i]);
    ends.upper.push_back(intervals.upper[i]);
  }
  std::vector<Slice> slices;
  for (const auto& [code, part] : parts)
    slices.push_back({groups.name_of(code), std::ssize(part.first), measure(part.first, part.second, alpha)});
  return slices;
}

std::vector<Slice> measure_by_width(std::span<const double> y, const Intervals& intervals, double alpha,
                                    Index bins) {
  (void)measure(y, intervals, alpha);  // checks them
  std::vector<double> widths;
  // As floats, so that rounding does not tell equal widths apart.
  for (std::size_t i = 0; i < y.size(); ++i)
    widths.push_back(static_cast<float>(
        std::min<double>(intervals.upper[i] - intervals.lower[i], std::numeric_limits<float>::max())));
  const Bins by_width = Bins::of(widths, std::min(bins, std::ssize(y)));
  return measure_by_group(y, intervals, {by_width.codes(widths), by_width.names()}, alpha);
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
