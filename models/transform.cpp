#include <numeric>

#include <tapegp/models/composites/transformed_target.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>
#include <tapegp/models/transform.hpp>

namespace tapegp {
namespace {

double correlation(std::span<const double> a, std::span<const double> b) {
  const auto standard = [](std::span<const double> v) {
    return standardise(row_major(v, 1), std::array{Scaler::of(row_major(v, 1))});
  };
  const std::vector<double> first = standard(a);
  return std::inner_product(first.begin(), first.end(), standard(b).begin(), 0.0) /
         static_cast<double>(a.size());
}

/// Of each target given the others, in its own units. The errors count as Laplace's, so that a few cannot
/// decide.
double mean_log_density(const Dataset& rows, const TargetScale& scale, const ModelOptions& given) {
  constexpr int evaluations = 15;
  constexpr double weak_prior = 0.02, pooling = 0.5;
  const OnScale scaled(rows.view(), scale);
  const Prediction p = train(scaled.view(), {.model = ModelKind::gp,
                                             .kernel = matern52({.ard = true}) + linear(),
                                             .prior_weight = weak_prior,
                                             .training = {.epochs = evaluations},
                                             .device = given.device,
                                             .threads = given.threads,
                                             .pooling = pooling,
                                             .cycles = given.cycles})
                           .leave_one_out(given.threads);
  const auto n = static_cast<double>(rows.rows());
  double size = 0, log_slopes = 0;
  for (Index i = 0; i < rows.rows(); ++i) {
    size += std::abs(scaled.view().y[i] - p.mean[i]) / p.sd[i] / n;
    log_slopes += (std::log(scale.slope(rows.y[i])) - std::log(p.sd[i])) / n;
  }
  return log_slopes - std::log(size);
}

}  // namespace

TargetScale choose_scale(const Observations& rows, Transform transform, const ModelOptions& options) {
  constexpr Index most_judged = 500, fewest = 12;
  constexpr double nearly_straight = 0.995;  // a transform that correlates so with the target changes nothing
  constexpr double least_evidence = 3;       // in nats, over the plain scale
  const Ranks& ranks = options.ranks;
  const std::vector<double> y = ranks.gather(rows.y);
  if (transform != Transform::learnt) return TargetScale::of(transform, y);
  if (std::ssize(y) < fewest || Scaler::of(row_major(y, 1)).scale == 0)
    return TargetScale::of(Transform::none, y);
  std::vector<Index> some = Random(options.seed, Random::Purpose::initialisation).permutation(rows.x.rows);
  some.resize(std::min(rows.x.rows, ceil_div(most_judged, ranks.size())));
  const Dataset sample = gathered(rows.take(some), ranks);
  const auto n = static_cast<double>(sample.rows());

  // Around 0 a transform also gains on targets that are merely calm there, which a network serves better.
  constexpr double for_each_signed_row = 0.15;
  const bool has_both_signs = std::ranges::min(y) < 0 && std::ranges::max(y) > 0;

  Transform best = Transform::none;
  std::optional<double> to_beat;
  for (const Transform tried : {Transform::sqrt, Transform::log}) {
    const TargetScale scale = TargetScale::of(tried, y);
    if (correlation(sample.y, scale(sample.y)) > nearly_straight) continue;
    if (!to_beat)
      to_beat = mean_log_density(sample, {}, options) + least_evidence / n +
                (has_both_signs ? for_each_signed_row : 0);
    const double density = mean_log_density(sample, scale, options);
    if (!(density > *to_beat)) break;  // a stronger one would do worse still
    std::tie(best, to_beat) = std::pair(tried, density);
  }
  // Rounding can differ between machines, and they must all work on one scale.
  const Index of_first_rank = ranks.gather(std::vector{static_cast<Index>(best)})[0];
  return TargetScale::of(static_cast<Transform>(of_first_rank), y);
}

OnScale::OnScale(const Observations& rows, const TargetScale& scale) : rows_(rows), y_(scale(rows.y)) {
  for (std::size_t i = 0; const double variance : rows.noise_variances)
    noise_variances_.push_back(variance * std::pow(scale.slope(rows.y[i++]), 2));
}

Observations OnScale::view() const {
  Observations rows = rows_.with_targets(y_);
  rows.noise_variances = noise_variances_;
  return rows;
}

ModelOptions without_target_options(ModelOptions options) {
  options.transform.reset();
  options.target_range.reset();
  return options;
}

void restore_outliers(ModelSummary& summary, const TargetScale& scale) {
  for (Outlier& outlier : summary.outliers) outlier.target = scale.restore(outlier.target);
}

Model train_transformed(const Observations& rows, const ModelOptions& given) {
  require<OptionError>(
      !given.ordinal && !given.likelihood,
      "`transform` is for Gaussian noise; an ordinal target or another likelihood has a scale of its own");
  const TargetScale scale = choose_scale(rows, given.transform.value_or(Transform::none), given);
  const Model inner = train(OnScale(rows, scale).view(), without_target_options(given));
  ModelSummary summary = inner.summary();
  summary.transform = scale.transform;
  restore_outliers(summary, scale);
  // A root or logarithm is asked for because the target keeps its sign.
  summary.target_range = given.target_range.value_or(TargetRange::of(given.ranks.gather(rows.y)));
  if (scale.transform == Transform::none) return {inner.component(), summary};
  return {std::make_shared<TransformedTarget>(inner.component(),
                                              TransformedTarget::Form{scale, summary.target_range}),
          summary};
}

}  // namespace tapegp
