#include <algorithm>
#include <numeric>
#include <utility>

#include <tapegp/data/dataset.hpp>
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

/// Beyond that size it grows only as a logarithm.
double reined_in(double value, double size) {
  constexpr double give = 0.1;  // of the size
  const double beyond = std::abs(value) - size;
  return beyond > 0 ? std::copysign(size + give * size * std::log1p(beyond / (give * size)), value) : value;
}

/// Straight ones, if it has none.
std::vector<double> curves_of(Prediction p) {
  const bool is_normal = p.curves.empty();
  p.curves.resize(p.mean.size() * QuantileCurve::knots);
  for (Index i = 0; i < std::ssize(p.mean) && is_normal; ++i) p.straighten(i);
  return std::move(p.curves);
}

}  // namespace

Prediction Prediction::of_size(Index queries) {
  return {std::vector<double>(queries), std::vector<double>(queries), std::vector<double>(queries)};
}

Prediction Prediction::of_quantiles(std::vector<double> quantiles, const TargetRange& range, double largest) {
  constexpr Index knots = QuantileCurve::knots;
  constexpr double least_sd = 0.01;  // of the quantiles' span, where a limit holds nearly all of them
  constexpr double least_rise = 1e-9;
  constexpr double times_the_median = 3;
  static const std::vector<double> weights = QuantileCurve::masses();
  Prediction out = of_size(std::ssize(quantiles) / knots);
  for (Index i = 0; i < std::ssize(out.mean); ++i) {
    const std::span own(&quantiles[i * knots], knots);
    const double median = own[QuantileCurve::middle];
    for (double& value : own)
      value = reined_in(value, std::max(largest, times_the_median * std::abs(median)));
    const double span =
        std::max({own.back() - own.front(), std::numeric_limits<double>::epsilon() * std::abs(median),
                  std::numeric_limits<double>::min() / least_sd});
    double mean = 0, square = 0;  // in spans from the median, so that no unit overflows
    for (Index k = 0; k < knots; ++k) {
      const double value = (range.clamped(own[k]) - range.clamped(median)) / span;
      mean += weights.at(k) * value;
      square += weights.at(k) * value * value;
    }
    out.mean[i] = range.clamped(median) + span * mean;
    out.sd[i] = span * std::sqrt(std::max(square - mean * mean, least_sd * least_sd));
    for (Index k = 0; k < knots; ++k) {
      own[k] = (own[k] - out.mean[i]) / out.sd[i];
      if (k > 0) own[k] = std::max(own[k], own[k - 1] + least_rise * (1 + std::abs(own[k - 1])));
    }
  }
  out.curves = std::move(quantiles);
  out.range = range;
  return out;
}

Prediction Prediction::of_labels(std::vector<double> probabilities, Index classes) {
  Prediction out = of_size(std::ssize(probabilities) / classes);
  for (Index i = 0; i < std::ssize(out.mean); ++i) {
    const std::span own(&probabilities[i * classes], classes);
    out.mean[i] = static_cast<double>(std::ranges::max_element(own) - own.begin());
  }
  for (Index k = 0; k < classes; ++k) out.classes.push_back(static_cast<double>(k));
  out.probabilities = std::move(probabilities);
  out.has_labels = true;
  return out;
}

Prediction Prediction::of_outputs(std::vector<Prediction> outputs) {
  Prediction out{outputs[0].mean, outputs[0].sd, outputs[0].latent_sd};
  out.outputs = std::move(outputs);
  return out;
}

Prediction Prediction::take(std::span<const Index> chosen) const {
  Prediction some{.mean = picked(mean, chosen),
                  .sd = picked(sd, chosen),
                  .latent_sd = picked(latent_sd, chosen),
                  .classes = classes,
                  .range = range,
                  .has_labels = has_labels};
  for (const Index row : chosen) {
    extend(some.probabilities,
           picked(probabilities, index_range(row * std::ssize(classes), std::ssize(classes))));
    extend(some.curves, picked(curves, index_range(row * QuantileCurve::knots, QuantileCurve::knots)));
  }
  for (const Prediction& output : outputs) some.outputs.push_back(output.take(chosen));
  return some;
}

void Prediction::append(const Prediction& more) {
  if (mean.empty() && classes.empty())
    std::tie(classes, has_labels) = std::tie(more.classes, more.has_labels);
  if (!curves.empty() || !more.curves.empty()) {
    curves = curves_of(*this);
    extend(curves, curves_of(more));
  }
  extend(mean, more.mean);
  extend(sd, more.sd);
  extend(latent_sd, more.latent_sd);
  latent_sd.resize(mean.size());  // a model of one's own need give none
  for (Index row = 0; row < std::ssize(more.mean); ++row) {
    for (const double value : classes) {
      const Index k = std::ranges::lower_bound(more.classes, value) - more.classes.begin();
      const bool has_met = k < std::ssize(more.classes) && more.classes[k] == value;
      probabilities.push_back(has_met ? more.probabilities[row * std::ssize(more.classes) + k] : 0);
    }
  }
  for (std::size_t k = 0; k < more.outputs.size(); ++k) {
    if (k == outputs.size()) outputs.push_back({.range = more.outputs[k].range});
    outputs[k].append(more.outputs[k]);
  }
}

std::vector<double> Prediction::quantiles_at(std::span<const double> scores) const {
  const Index count = std::ssize(scores);
  std::vector<double> all(mean.size() * count);
  for (Index k = 0; k < count; ++k) {
    const std::vector<double> standard =
        shape ? standard_quantiles(shape.get(), mean.size(), normal_cdf(scores[k])) : std::vector<double>();
    for (Index i = 0; i < std::ssize(mean); ++i)
      all[i * count + k] = mean[i] + sd[i] * (shape ? standard[i] : QuantileCurve(curves, i).at(scores[k]));
  }
  return all;
}

void Prediction::move_mean(Index query, double to) {
  const double step = (to - std::exchange(mean[query], to)) / sd[query];
  for (Index k = 0; k < QuantileCurve::knots && step != 0 && !curves.empty(); ++k)
    curves[query * QuantileCurve::knots + k] -= step;
}

void Prediction::straighten(Index query) {
  if (!curves.empty()) std::ranges::copy(QuantileCurve::straight(), &curves.at(query * QuantileCurve::knots));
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
  for (Index i = 0; i < std::ssize(y); ++i)
    chances[i] = QuantileCurve(curves, i).score_of((range.before_rounding(y[i]) - mean[i]) / sd[i]);
  chances = chance_below(shape.get(), chances);
  for (std::size_t i = 0; i < y.size(); ++i)
    chances[i] = y[i] < range.lowest ? 0 : y[i] >= range.highest ? 1 : chances[i];
  return chances;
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
  for (Index i = 0; i < std::ssize(found); ++i)
    found[i] = range.nearest(mean[i] + sd.at(i) * QuantileCurve(curves, i).at(standard[shape ? i : 0]));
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
  for (Prediction& output : own.outputs) output = gathered(std::move(output), ranks);
  return {.mean = ranks.gather(own.mean),
          .sd = ranks.gather(own.sd),
          .latent_sd = ranks.gather(own.latent_sd),
          .classes = std::move(own.classes),
          .probabilities = ranks.gather(own.probabilities),
          .curves = ranks.gather(own.curves),
          .range = own.range,
          .has_labels = own.has_labels,
          .outputs = std::move(own.outputs)};
}

}  // namespace tapegp
