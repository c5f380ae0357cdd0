#include <numbers>
#include <numeric>

#include <tapegp/models/corrections/pinball.hpp>
#include <tapegp/models/corrections/quantile_training.hpp>
#include <tapegp/models/default/contest.hpp>
#include <tapegp/models/default/networks.hpp>

namespace tapegp {
namespace {

double total(const std::vector<double>& values) { return std::reduce(values.begin(), values.end()); }

}  // namespace

Contest::Contest(const Base& base, const Observations& rows, const Target& target,
                 const ModelOptions& options)
    : base_(base),
      rows_(rows),
      target_(target),
      options_(options),
      held_(std::min(base.judged.rows(), default_policy.most_held) / FoldNetworks::folds *
            FoldNetworks::folds),
      expansion_(Expansion::learn(rows, options.cycles, numbers_)),
      spread_(rows.y.begin(), rows.y.end()) {
  const TargetScale& scale = target.scale;
  for (const double mean : std::span(base.out_of_sample.mean).last(held_))
    held_weights_.push_back(weight_at(mean, 1));
  if (!target.is_whole) {
    limits_ = {scale(target.range.lowest), scale(target.range.highest)};
    return;
  }
  Random random(options.seed, Random::Purpose::ties);
  for (double& t : spread_) t = scale(TargetRange::spread(std::round(scale.restore(t)), random.uniform()));
}

// Errors count by the root of their size in the target's units: in full, a few large rows would decide all.
double Contest::weight_at(double mean, double sd) const {
  return std::sqrt(sd) / std::sqrt(target_.scale.slope(target_.scale.restore(mean)));
}

double Contest::loss_of(std::vector<double> quantiles) const {
  for (double& value : quantiles) value = limits_.clamped(value);
  return mean_pinball_loss(quantiles, std::span(spread_).last(held_), held_weights_);
}

std::vector<double> Contest::quantiles_of_base() const {
  const Prediction& p = base_.out_of_sample;
  double error_in_sds = 0;
  for (Index i = base_.judged.rows() - held_; i < base_.judged.rows(); ++i)
    error_in_sds += std::abs(base_.judged.y[i] - p.mean[i]) / p.sd[i] / static_cast<double>(held_);
  std::vector<double> standard, quantiles(held_ * QuantileCurve::knots);
  for (Index i = 0; i < std::ssize(quantiles); ++i)
    standard.push_back(std::sqrt(std::numbers::pi / 2) * error_in_sds *
                       QuantileCurve::score_of_knot(i % QuantileCurve::knots));
  QuantileStack::add(1, p, standard, quantiles);
  return quantiles;
}

Entrant Contest::network_on_base() const {
  const auto rows = static_cast<double>(base_.judged.rows());
  return train_network(base_.out_of_sample, default_policy.small_network,
                       std::min(1.0, rows / default_policy.rows_for_full_pace));
}

Entrant Contest::network_on_linear_model(double to_beat) const {
  const DefaultPolicy& policy = default_policy;
  Prediction left_out;
  const Ridge linear = Ridge::fit(numbers_.x(), rows_.y, where(), left_out);
  Entrant best = train_network(left_out, policy.small_network);
  if (rows_.x.rows >= policy.fewest_rows_for_a_large_network && best.late_gain > policy.least_late_gain &&
      best.loss < policy.small_network_within * to_beat) {
    if (Entrant large = train_network(left_out, policy.large_network); large.loss < best.loss)
      best = std::move(large);
  }
  best.member.linear = linear;
  return best;
}

Entrant Contest::train_network(const Prediction& base, const DefaultPolicy::Network& size,
                               double detail_pace) const {
  const Index n = std::ssize(base.mean);
  const Index first = rows_.x.rows - n;
  Random random(options_.seed, Random::Purpose::ties);
  std::vector<double> errors, weights;
  for (Index i = 0; i < n; ++i) {
    // A target on a limit stands for all beyond it. Else quantiles would hover there, and miss it by a hair.
    const double t = spread_[first + i];
    const double outwards = t == limits_.lowest ? -1 : t == limits_.highest ? 1 : 0;
    errors.push_back((t - base.mean[i]) / base.sd[i] +
                     outwards * default_policy.beyond_a_limit * random.uniform());
    weights.push_back(weight_at(base.mean[i], base.sd[i]));
  }
  const double mean_weight = total(weights) / static_cast<double>(n);
  for (double& weight : weights) weight /= mean_weight;

  // A leave-one-out mean lies a little off the smooth curve through the others, away from its own target, and
  // a network would learn to read the target from that. Noise as large as the mean's own doubt drowns it.
  // Where that doubt is most of the sd, no network could learn the curve, and the noise would only hide the
  // mean.
  Prediction blurred = base;
  for (Index i = 0; i < n; ++i) {
    const double noise_share = 1 - std::pow(base.latent_sd[i] / base.sd[i], 2);
    blurred.mean[i] += noise_share * noise_share * base.latent_sd[i] * random.normal();
  }
  const std::vector<double> features = QuantileStack::features(numbers_.x().row_range(first, n), blurred);
  const MatrixView x = column_major(features, std::ssize(features) / n);
  NetworkTraining training = network_training(n, x.cols, size, options_);
  training.held = held_;
  training.learning_rate *= std::sqrt(detail_pace);
  const CrossFittedNetwork trained =
      train_quantile_network(x, errors, weights, training, detail_pace, where());
  std::vector<double> quantiles(trained.out_of_fold.predicted.size());
  QuantileStack::add(1, base, trained.out_of_fold.predicted, quantiles);
  return {{.network = trained.network}, quantiles, loss_of(quantiles), trained.out_of_fold.late_gain};
}

TransformedTarget::Form Contest::form_for(const Prediction& on_scale) const {
  TransformedTarget::Form form{target_.scale, target_.range};
  const Index count = std::ssize(on_scale.mean);
  Random random(options_.seed, Random::Purpose::ties);
  std::vector<double> scores;
  for (Index i = 0; const double t : std::span(spread_).last(count)) {
    scores.push_back(QuantileCurve(on_scale.curves, i)
                         .score_of_target(t, on_scale.mean[i], on_scale.sd[i], limits_, random));
    ++i;
  }
  // An outlier's score can be any size, and the networks have already set the far tails.
  for (double& score : scores)
    score = std::clamp(score, QuantileCurve::score_of_knot(0), -QuantileCurve::score_of_knot(0));
  form.true_scores = smoothed_quantiles(scores);
  const Prediction p = form.restored(on_scale);
  std::vector<double> y;
  for (const double t : rows_.y.last(count)) y.push_back(target_.scale.restore(t));
  form.bias = std::clamp(total(residuals(y, p.mean)) / total(p.sd), -default_policy.most_bias,
                         default_policy.most_bias);
  return form;
}

double Contest::rmse_of(const Prediction& on_scale, const TransformedTarget::Form& form) const {
  std::vector<double> y;
  for (const double t : rows_.y.last(on_scale.mean.size())) y.push_back(target_.scale.restore(t));
  return rmse_where_present(row_major(y, 1), form.restored(on_scale).mean);
}

}  // namespace tapegp
