#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include <tapegp/conformal/quantile.hpp>
#include <tapegp/engine/matrix.hpp>
#include <tapegp/engine/order.hpp>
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

std::string calibration_shortfall(Index scores, double alpha, std::string_view unit) {
  if (conformal_rank(scores, alpha) <= scores) return {};
  return fmt::format("bounded intervals at alpha {} need {:.15g} calibration {}, but there are {}", alpha,
                     std::max(1.0, std::ceil(1 / as_meant(alpha)) - 1), unit, scores);
}

double conformal_quantile(std::span<double> scores, double alpha) {
  const Index rank = conformal_rank(std::ssize(scores), alpha);
  if (rank > std::ssize(scores)) return std::numeric_limits<double>::infinity();
  return nth_smallest(scores, rank - 1);
}

ConformalQuantiles::ConformalQuantiles(std::vector<double> scores, std::span<const double> weights) {
  require_finite(scores, "calibration scores");
  if (weights.empty()) {
    scores_ = OrderStatistics(std::move(scores));
    return;
  }
  require(weights.size() == scores.size(), "there are {} scores but {} weights", scores.size(),
          weights.size());
  require_finite(weights, "weights");
  require(std::ranges::min(weights) >= 0, "a weight is negative");
  // In these units no sum overflows, and equal weights add up exactly.
  heaviest_ = std::max(std::ranges::max(weights), std::numeric_limits<double>::min());
  std::vector<std::pair<double, double>> rows;
  for (std::size_t i = 0; i < weights.size(); ++i) rows.emplace_back(scores[i], weights[i] / heaviest_);
  std::ranges::sort(rows);
  weight_from_.resize(rows.size() + 1);
  for (std::size_t i = rows.size(); i-- > 0;) {
    scores[i] = rows[i].first;
    weight_from_[i] = weight_from_[i + 1] + rows[i].second;
  }
  scores_ = OrderStatistics(std::move(scores));
}

double ConformalQuantiles::at(double alpha, double query_weight) const {
  Index rank = conformal_rank(size(), alpha);
  if (!weight_from_.empty()) {
    const double own = query_weight / heaviest_;
    const double allowed = (weight_from_[0] + own) * as_meant(alpha) - own;
    const auto enough =
        std::ranges::partition_point(weight_from_, [&](double above) { return !(above <= allowed); });
    rank = weight_from_[0] > 0 ? std::max<Index>(1, enough - weight_from_.begin()) : size() + 1;
  }
  return rank <= size() ? scores_[rank - 1] : std::numeric_limits<double>::infinity();
}

double ConformalQuantiles::p_value(double score, double query_weight, double tie_share) const {
  const std::span<const double> sorted = scores_.sorted();
  const auto weight_from = [&](auto place) {
    return weight_from_.empty() ? static_cast<double>(sorted.end() - place)
                                : weight_from_[place - sorted.begin()];
  };
  const auto [first, end] = std::ranges::equal_range(sorted, score);
  const double own = weight_from_.empty() ? 1 : query_weight / heaviest_;
  const double all = weight_from(sorted.begin()) + own;
  if (all == 0 || std::isinf(all)) return tie_share;
  return (weight_from(end) + tie_share * (weight_from(first) - weight_from(end) + own)) / all;
}

double ConformalQuantiles::beyond_largest(double alpha) const {
  if (size() == 0) return -std::numeric_limits<double>::infinity();
  const double count =
      std::clamp(weight_from_.empty() ? static_cast<double>(size()) : weight_from_[0] * heaviest_, 2.0, 1e15);
  // The root is for a centre that was fitted to so few: they lie nearer to it than a new one does.
  const double stretch =
      normal_half_width(alpha) / normal_half_width(1 / (count + 1)) * std::sqrt((count + 1) / (count - 1));
  // A unit of many rows goes by its middle one, so that a typing error among them decides nothing.
  const Index place =
      std::ranges::partition_point(weight_from_, [&](double above) { return above * heaviest_ > 0.5; }) -
      weight_from_.begin();
  const double largest =
      weight_from_.empty() ? scores_[size() - 1] : scores_[std::clamp<Index>(place - 1, 0, size() - 1)];
  return std::max(largest, std::max(1.0, stretch) * largest);
}

double effective_sample_size(std::span<const double> weights) {
  const double heaviest = weights.empty() ? 0 : std::ranges::max(weights);
  if (heaviest <= 0) return 0;
  double sum = 0;
  double squares = 0;
  for (const double weight : weights) {
    sum += weight / heaviest;
    squares += (weight / heaviest) * (weight / heaviest);
  }
  return sum * sum / squares;
}

// It is distributed as Beta(k, n + 1 − k) (Vovk, 2012).
Interval likely_coverage(Index scores, double alpha) {
  const auto k = static_cast<double>(conformal_rank(scores, alpha));
  const double misses = static_cast<double>(scores + 1) - k;
  if (misses == 0) return {1, 1};
  return {boost::math::ibeta_inv(k, misses, 0.05), boost::math::ibeta_inv(k, misses, 0.95)};
}

// The count of misses is beta-binomial, and each of its probabilities follows from the one before.
Interval likely_coverage(Index scores, Index test_rows, double alpha) {
  require(test_rows > 0, "there are no test rows");
  const auto k = static_cast<double>(conformal_rank(scores, alpha));
  const double rest = static_cast<double>(scores + 1) - k;
  const auto m = static_cast<double>(test_rows);
  Interval range{1, 1};
  double log_chance = 0;
  for (Index i = 0; i < test_rows; ++i) log_chance += std::log1p(-rest / (k + rest + static_cast<double>(i)));
  double total = 0;
  for (Index count = 0; count <= test_rows && total < 0.95; ++count) {
    const auto misses = static_cast<double>(count);
    range.lower = 1 - misses / m;
    if (total < 0.05) range.upper = range.lower;
    total += std::exp(log_chance);
    log_chance += std::log((m - misses) * (rest + misses) / ((misses + 1) * (k + m - misses - 1)));
  }
  return range;
}

double normal_half_width(double alpha) {
  require_alpha(alpha);
  return std::numbers::sqrt2 * boost::math::erfc_inv(alpha);
}

}  // namespace tapegp
