#include <algorithm>
#include <numeric>

#include <tapegp/engine/require.hpp>
#include <tapegp/engine/special_functions.hpp>
#include <tapegp/models/prediction.hpp>

namespace tapegp {
namespace {

std::vector<double> chance_below(const PredictiveShape* shape, std::vector<double> standard) {
  if (shape != nullptr) return shape->distribution(standard);
  for (double& value : standard) value = normal_cdf(value);
  return standard;
}

/// By bisection, within the range that Cantelli's inequality gives any distribution.
std::vector<double> standard_quantiles(const PredictiveShape* shape, std::size_t queries, double level) {
  constexpr double precision = 1e-12;
  std::vector<double> middles(queries);
  for (double step = std::sqrt(1 / std::min(level, 1 - level)); (step /= 2) > precision;) {
    for (std::size_t i = 0; const double chance : chance_below(shape, middles))
      middles[i++] += chance < level ? step : -step;
  }
  return middles;
}

}  // namespace

Prediction Prediction::of_size(Index queries) {
  return {std::vector<double>(queries), std::vector<double>(queries), std::vector<double>(queries)};
}

std::vector<double> Prediction::distribution(std::span<const double> y) const {
  require(y.size() == mean.size() && sd.size() == mean.size(), "there are {} predictions, but {} values",
          mean.size(), y.size());
  std::vector<double> chances(y.size());
  if (!classes.empty()) {
    for (std::size_t i = 0; i < y.size(); ++i) {
      const auto own = probabilities.begin() + static_cast<Index>(i * classes.size());
      chances[i] = std::reduce(own, own + (std::ranges::upper_bound(classes, y[i]) - classes.begin()));
    }
    return chances;
  }
  for (std::size_t i = 0; i < y.size(); ++i) chances[i] = (y[i] - mean[i]) / sd[i];
  return chance_below(shape.get(), chances);
}

std::vector<double> Prediction::quantile(double level) const {
  require<OptionError>(level > 0 && level < 1, "a quantile's level is {}; it must lie between 0 and 1",
                       level);
  std::vector<double> found(mean.size());
  if (!classes.empty()) {
    for (std::size_t i = 0; i < found.size(); ++i) {
      std::size_t k = 0;
      for (double below = probabilities[i * classes.size()]; below < level && k + 1 < classes.size();)
        below += probabilities[i * classes.size() + ++k];
      found[i] = classes[k];
    }
    return found;
  }
  const std::vector<double> standard = standard_quantiles(shape.get(), shape ? found.size() : 1, level);
  for (std::size_t i = 0; i < found.size(); ++i) found[i] = mean[i] + sd.at(i) * standard[shape ? i : 0];
  return found;
}

Prediction Prediction::shifted(std::span<const double> offsets) && {
  std::ranges::transform(mean, offsets, mean.begin(), std::plus());
  return std::move(*this);
}

Prediction Prediction::rescaled(std::span<const double> factors) && {
  std::ranges::transform(sd, factors, sd.begin(), std::multiplies());
  return std::move(*this);
}

Prediction gathered(Prediction own, const Ranks& ranks) {
  return {.mean = ranks.gather(own.mean),
          .sd = ranks.gather(own.sd),
          .classes = std::move(own.classes),
          .probabilities = ranks.gather(own.probabilities)};
}

}  // namespace tapegp
