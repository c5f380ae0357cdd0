#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include <tapegp/conformal/quantile.hpp>
#include <tapegp/engine/matrix.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

// A decimal α is stored with a rounding error, which must not move a product that is whole, such as 100 ×
// 0.45, across that whole number.
double as_meant(double alpha) { return alpha * (1 + 4 * std::numeric_limits<double>::epsilon()); }

}  // namespace

void require_alpha(double alpha) {
  require<OptionError>(alpha > 0 && alpha < 1,
                       "alpha is {}; it must lie between 0 and 1, such as 0.1 for 90% intervals", alpha);
}

Index conformal_rank(Index scores, double alpha) {
  require_alpha(alpha);
  const auto misses = static_cast<Index>(static_cast<double>(scores + 1) * as_meant(alpha));
  return std::max<Index>(1, scores + 1 - misses);
}

std::string calibration_shortfall(Index scores, double alpha) {
  if (conformal_rank(scores, alpha) <= scores) return {};
  return fmt::format("bounded intervals at alpha {} need {:.15g} calibration rows, but there are {}", alpha,
                     std::max(1.0, std::ceil(1 / as_meant(alpha)) - 1), scores);
}

double conformal_quantile(std::span<double> scores, double alpha) {
  const Index rank = conformal_rank(std::ssize(scores), alpha);
  if (rank > std::ssize(scores)) return std::numeric_limits<double>::infinity();
  std::ranges::nth_element(scores, scores.begin() + rank - 1);
  return scores[rank - 1];
}

ConformalQuantiles::ConformalQuantiles(std::vector<double> scores) : sorted_(std::move(scores)) {
  require_finite(sorted_, "calibration scores");
  std::ranges::sort(sorted_);
}

double ConformalQuantiles::at(double alpha) const {
  const Index rank = conformal_rank(std::ssize(sorted_), alpha);
  return rank <= std::ssize(sorted_) ? sorted_[rank - 1] : std::numeric_limits<double>::infinity();
}

// It is distributed as Beta(k, n + 1 − k) (Vovk, 2012).
Interval likely_coverage(Index scores, double alpha) {
  const auto k = static_cast<double>(conformal_rank(scores, alpha));
  const double misses = static_cast<double>(scores + 1) - k;
  if (misses == 0) return {1, 1};
  return {boost::math::ibeta_inv(k, misses, 0.05), boost::math::ibeta_inv(k, misses, 0.95)};
}

Interval widen(Interval interval, double margin) {
  // A target that ties with the quantile must be covered, though its score and these ends are each rounded.
  const double size = std::max(std::abs(interval.lower), std::abs(interval.upper)) + std::abs(margin);
  const double reach = margin + 4 * std::numeric_limits<double>::epsilon() * size;
  const Interval moved{interval.lower - reach, interval.upper + reach};
  const double middle = interval.lower / 2 + interval.upper / 2;
  return moved.lower <= moved.upper ? moved : Interval{middle, middle};
}

double normal_half_width(double alpha) {
  require_alpha(alpha);
  return std::numbers::sqrt2 * boost::math::erfc_inv(alpha);
}

}  // namespace tapegp
