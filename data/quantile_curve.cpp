#include <boost/math/special_functions/erf.hpp>

#include <numeric>

#include <tapegp/data/quantile_curve.hpp>
#include <tapegp/engine/matrix.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/special_functions.hpp>

namespace tapegp {
namespace {

/// A draw from the standard normal below a score.
double normal_below(double score, double uniform) {
  constexpr double far = 6;  // beyond, nearly all of that tail lies at its edge
  if (score < -far) return score;
  return std::min(score, -std::numbers::sqrt2 * boost::math::erfc_inv(2 * uniform * normal_cdf(score)));
}

}  // namespace

std::vector<double> QuantileCurve::straight() {
  std::vector<double> scores;
  for (Index knot = 0; knot < knots; ++knot) scores.push_back(score_of_knot(knot));
  return scores;
}

std::vector<double> QuantileCurve::masses() {
  std::vector<double> each = straight();
  for (double& value : each) value = std::exp(-value * value / 2);
  const double total = std::reduce(each.begin(), each.end());
  for (double& value : each) value /= total;
  return each;
}

double QuantileCurve::at(double score) const {
  if (is_straight() || std::isnan(score)) return score;
  const double place = score / step + middle;
  const auto knot = static_cast<Index>(std::clamp(place, 0.0, knots - 2.0));
  return values_[knot] + (place - static_cast<double>(knot)) * (values_[knot + 1] - values_[knot]);
}

double QuantileCurve::score_of(double standardised) const {
  if (is_straight()) return standardised;
  const Index knot =
      std::upper_bound(values_.begin() + 1, values_.end() - 1, standardised) - values_.begin() - 1;
  return score_of_knot(knot) + step * (standardised - values_[knot]) / (values_[knot + 1] - values_[knot]);
}

double QuantileCurve::score_of_target(double y, double mean, double sd, const TargetRange& range,
                                      Random& random) const {
  if (is_straight() || range.side_of(y) != TargetRange::Side::within) return score_of((y - mean) / sd);
  if (range.is_whole) return score_of((TargetRange::spread(y, random.uniform()) - mean) / sd);
  const double score = score_of((y - mean) / sd);
  if (y == range.lowest) return normal_below(score, random.uniform());
  return y == range.highest ? -normal_below(-score, random.uniform()) : score;
}

void require_curves(std::span<const double> curves, Index rows) {
  if (curves.empty()) return;
  require(std::ssize(curves) == rows * QuantileCurve::knots,
          "{} rows need {} quantiles each, but there are {} in all", rows, QuantileCurve::knots,
          curves.size());
  require_finite(row_major(curves, QuantileCurve::knots), "predicted quantiles");
  for (Index row = 0; row < rows; ++row) {
    const std::span own = curves.subspan(row * QuantileCurve::knots, QuantileCurve::knots);
    require(std::ranges::adjacent_find(own, std::greater_equal()) == own.end(),
            "the quantiles of row {} do not rise", row + 1);
  }
}

}  // namespace tapegp
