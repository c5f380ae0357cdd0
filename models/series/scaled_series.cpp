#include <algorithm>
#include <cmath>

#include <tapegp/models/series/scaled_series.hpp>

namespace tapegp {
namespace {

/// The root is doubled, so that each scale's derivative is a power of the value.
double on_scale(SeriesScale scale, double value) {
  return scale == SeriesScale::plain  ? value
         : scale == SeriesScale::root ? 2 * std::sqrt(value)
                                      : std::log(value);
}

}  // namespace

ScaledSeries::ScaledSeries(std::span<const double> y, double forgetting) : y_(y) {
  // Forecasts do not depend on the unit. It only keeps squares from overflowing.
  const auto first_size = std::ranges::find_if(y, [](double value) { return std::abs(value) > 0; });
  if (first_size != y.end()) unit_ = std::abs(*first_size);
  for (const SeriesScale scale : series_scales)
    first_.at(static_cast<std::size_t>(scale)) = on_scale(scale, y[0] / unit_);

  // The root is infinitely steep at 0. There it takes its mean slope up to half of the least other value.
  constexpr double zero_as_share_of_least = 0.125;
  SoFar now{y[0] / unit_, y[0] / unit_, 0};
  double least = y[0] > 0 ? 1 : HUGE_VAL, logs = 0, zeros = 0;
  so_far_.push_back(now);
  for (const double given : y.subspan(1)) {
    const double value = given / unit_;
    logs = forgetting * logs + (value > 0 ? std::log(value) : 0);
    zeros = forgetting * zeros + (value == 0 ? 1 : 0);
    if (value > 0) least = std::min(least, value);
    now = {std::fmin(now.lowest, value), std::fmax(now.highest, value),
           logs + (std::isinf(least) ? 0 : zeros * std::log(zero_as_share_of_least * least))};
    so_far_.push_back(now);
  }
}

double ScaledSeries::at(SeriesScale scale, Index row) const {
  if (row >= std::ssize(y_)) return 0;
  const double value = on_scale(scale, y_[row] / unit_) - first_.at(static_cast<std::size_t>(scale));
  return std::isfinite(value) ? value : 0;
}

double ScaledSeries::log_jacobian(SeriesScale scale, Index row) const {
  const SoFar& seen = so_far_[row];
  if (scale == SeriesScale::plain) return 0;
  if (scale == SeriesScale::root) return seen.lowest >= 0 ? -seen.log_sum / 2 : -HUGE_VAL;
  return seen.lowest > 0 ? -seen.log_sum : -HUGE_VAL;
}

double ScaledSeries::restored(SeriesScale scale, double value, Index row) const {
  value += first_.at(static_cast<std::size_t>(scale));
  if (scale == SeriesScale::plain) return unit_ * value;
  if (scale == SeriesScale::root) return unit_ * value * std::abs(value) / 4;
  // No growth stays exponential: well above all that has been seen, it goes on in a straight line.
  const double most_growth = 2;
  const double knee = most_growth * so_far_[row].highest;
  const double exponential = std::exp(value);
  return unit_ * (exponential <= knee ? exponential : knee * (1 + value - std::log(knee)));
}

// On the root scale, where small counts lie, this is the mean: their medians would add up to far too little.
// On the log scale it is the median, as Student's tails leave no mean there.
double ScaledSeries::centre(SeriesScale scale, double mean, double sd, Index row) const {
  return restored(scale, mean, row) + (scale == SeriesScale::root ? unit_ * sd * sd / 4 : 0);
}

}  // namespace tapegp
