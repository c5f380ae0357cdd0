#include <numeric>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/default/choice.hpp>
#include <tapegp/models/default/classifier.hpp>
#include <tapegp/models/default/outliers.hpp>
#include <tapegp/models/default/policy.hpp>
#include <tapegp/models/default/stacking.hpp>
#include <tapegp/models/outputs.hpp>
#include <tapegp/models/transform.hpp>

namespace tapegp {
namespace {

/// The summed size of its errors on the last rows.
double error_on_last(const Base& base, Index count) {
  const std::vector<double> errors = residuals(base.judged.y, base.out_of_sample.mean);
  return std::transform_reduce(errors.end() - count, errors.end(), 0.0, std::plus(),
                               [](double e) { return std::abs(e); });
}

/// The tree, if it beats the GP. Either can win by far.
Base better_of_gp_and_tree(const GpCandidate& gp, const ModelOptions& options) try {
  Base own = gp.as_base(options);
  if (gp.rows.rows() < default_policy.fewest_rows_for_a_tree) return own;
  const Base tree = train_tree_candidate(gp.rows.view(), index_range(0, gp.rows.rows()), options);
  const Index judged = tree.judged.rows();
  return error_on_last(tree, judged) < error_on_last(own, judged) ? tree : own;
} catch (const NumericalError&) {
  return gp.as_base(options);  // a candidate that cannot be trained has lost
}

Target target_of(const Observations& rows, const ModelOptions& options) {
  // Starting values and known noise are in the target's units, so they keep it on its own scale.
  const bool has_units = options.kernel || !options.parameters.empty() || !rows.noise_variances.empty() ||
                         !options.standardise.target;
  const std::vector<double> y = options.ranks.gather(rows.y);
  constexpr double most_whole = 1e9;  // beyond, rounding is lost on the way back from a transform
  return {choose_scale(rows, options.transform.value_or(has_units ? Transform::none : Transform::learnt),
                       options),
          options.target_range ? *options.target_range : TargetRange::of(y),
          std::ranges::all_of(
              y, [](double value) { return value == std::round(value) && std::abs(value) < most_whole; })};
}

Model on_a_tree(const Observations& rows, const ModelOptions& given) {
  const Target target = target_of(rows, given);
  const OnScale scaled(rows, target.scale);
  const Base base = train_tree_candidate(
      scaled.view(), Random(given.seed, Random::Purpose::initialisation).permutation(rows.x.rows), given);
  const Model model = stack(base, base.judged.view(), target, given);
  ModelSummary summary = model.summary();
  restore_outliers(summary, target.scale);
  summary.rows = given.ranks.total(rows.x.rows) - std::ssize(summary.outliers);
  return {model.component(), std::move(summary)};
}

GpCandidate gp_on(const Dataset& rows, const TargetScale& scale, const ModelOptions& options) {
  return {OnScale(rows.view(), scale).view().take(index_range(0, rows.rows())), options};
}

/// The rows are in a random order.
Model on_a_gp(Dataset rows, ModelOptions options) {
  std::vector<Outlier> outliers;
  const auto sets_outliers_aside = [&](const GpCandidate& gp) {
    const std::vector<Index> aside = gp.find_outliers(options);
    outliers = named_outliers(rows.y, rows.row_numbers, aside);
    if (!aside.empty()) rows = rows.take(all_but(aside, rows.rows()));
    return !aside.empty();
  };
  // A typing error would make a logarithm look right, and then hide on it. So extremes are judged as they
  // are.
  const bool has_extremes = !options.keep_outliers && has_extreme_targets(rows.y);
  if (has_extremes) sets_outliers_aside(gp_on(rows, {}, options));
  Target target = target_of(rows.view(), options);
  GpCandidate gp = gp_on(rows, target.scale, options);
  if (!options.keep_outliers && !has_extremes && sets_outliers_aside(gp)) {
    target = target_of(rows.view(), options);
    gp = gp_on(rows, target.scale, options);
  }
  options.keep_outliers = true;  // what is left has been judged

  const Model model = stack(better_of_gp_and_tree(gp, options), gp.rows.view(), target, options);
  ModelSummary summary = model.summary();
  summary.outliers = outliers;
  summary.rows = rows.rows();
  return {model.component(), std::move(summary)};
}

}  // namespace

Model train_default(const Observations& rows, const ModelOptions& given) {
  ModelOptions options = given;
  options.cycles = given.cycles || !given.kernel;  // a kernel of one's own may have its own periods
  bool cancelled = false;
  options.training.progress = [&](const Progress& progress) {
    cancelled = cancelled || (given.training.progress && !given.training.progress(progress));
    return !cancelled;
  };
  const auto alone = [&] {
    options.ranks = {};  // so few rows are not worth sharing out
    const Dataset all = gathered(rows, given.ranks);
    Dataset shuffled =
        all.take(Random(options.seed, Random::Purpose::initialisation).permutation(all.rows()));
    if (rows.outputs.cols > 0) return train_outputs(shuffled, options);
    if (rows.class_names.empty()) return on_a_gp(std::move(shuffled), options);
    return train_default_classifier(shuffled, options);
  };
  const Model model =
      rows.has_one_number() && given.ranks.total(rows.x.rows) > default_policy.most_rows_for_a_gp
          ? on_a_tree(rows, options)
          : alone();
  ModelSummary summary = model.summary();
  summary.rows_in_order = false;
  if (cancelled) summary.training.stop_reason = StopReason::cancelled;
  return {model.component(), std::move(summary)};
}

}  // namespace tapegp
