#include <algorithm>
#include <numeric>

#include <tapegp/data/keys.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/models/composites/locally_scaled.hpp>
#include <tapegp/models/composites/one_against_rest.hpp>
#include <tapegp/models/default/candidates.hpp>
#include <tapegp/models/default/outliers.hpp>
#include <tapegp/models/default/policy.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>
#include <tapegp/models/inference/global_posterior.hpp>
#include <tapegp/models/transform.hpp>
#include <tapegp/models/tree.hpp>

namespace tapegp {
namespace {

LocalOptions local_options(Index rows, Index columns, const ModelOptions& given) {
  const DefaultPolicy& policy = default_policy;
  LocalOptions local = given.local;
  if (!local.neighbours) {
    const double crowding =
        std::sqrt(static_cast<double>(rows) / static_cast<double>(policy.most_exact_rows));
    local.neighbours = std::max(policy.fewest_neighbours, std::lround(policy.neighbours_at_first / crowding));
  }
  if (!local.blocks)
    local.blocks = std::clamp(policy.block_columns / columns, policy.fewest_blocks, policy.most_blocks);
  if (local.block_size) return local;
  // Whoever gives a batch size trains on batches.
  const bool on_blocks = rows > policy.most_unblocked_rows && given.training.batch_size.value_or(0) == 0;
  local.block_size = !on_blocks                               ? 0
                     : rows <= 2 * policy.most_unblocked_rows ? policy.large_block
                                                              : policy.block;
  return local;
}

ModelOptions gp_options(Index rows, Index columns, const ModelOptions& given,
                        Index most_exact_rows = default_policy.most_exact_rows) {
  const DefaultPolicy& policy = default_policy;
  ModelOptions options = without_target_options(given);
  options.model = rows <= most_exact_rows ? ModelKind::gp : ModelKind::local_gp;
  // In this order each term is added in place, which spares two matrices of rows² numbers.
  if (!given.kernel) options.kernel = linear() + matern52({.ard = true}) + matern12({.ard = true});
  if (!given.pooling)
    options.pooling = policy.pooling_for(static_cast<double>(rows), static_cast<double>(columns));
  options.warp =
      given.warp || (!given.kernel && given.mean != Mean::linear);  // it would bend a period or a trend
  options.noise.local_scale = false;                                // one is added afterwards
  if (!given.prior_weight)
    options.prior_weight = policy.least_prior_weight + policy.prior_rows / static_cast<double>(rows);
  const bool by_lbfgs = !given.features && given.training.method.value_or(Method::lbfgs) == Method::lbfgs;
  if (by_lbfgs) options.training.epochs = std::min(given.training.epochs, policy.evaluations);
  options.local = local_options(rows, columns, given);
  return options;
}

/// The summed size of the trend's errors but for the gross ones, with that share of the leaves' correction.
double error_with(double share, std::span<const double> errors, std::span<const double> corrections) {
  std::vector<double> sizes;
  for (const double error : errors) sizes.push_back(std::abs(error));
  const auto usual = static_cast<Index>(default_policy.usual_errors * static_cast<double>(sizes.size()));
  const double cap = default_policy.gross_error * nth_smallest(sizes, usual);
  return std::transform_reduce(errors.begin(), errors.end(), corrections.begin(), 0.0, std::plus(),
                               [&](double error, double correction) {
                                 return std::abs(error) > cap ? 0 : std::abs(error - share * correction);
                               });
}

/// Each row, predicted from all the others with parameters that were trained without its fold.
Prediction cross_fitted(const Dataset& rows, const ModelOptions& given) {
  const Index n = rows.rows();
  const Index folds = default_policy.parameter_folds;
  Prediction all;
  for (Index fold = 0; fold < folds; ++fold) {
    const Index first = fold * n / folds;
    const Index count = (fold + 1) * n / folds - first;
    const Model trial = train(rows.take(all_but(index_range(first, count), n)).view(),
                              gp_options(n - count, rows.columns, given));
    const GlobalPosterior& gp = trial.exact("cross-fitting");
    const Prediction p =
        gp.with_rows(gp.regressor->standardised(rows.view().row_range(first, count)), given.threads)
            ->leave_out_last(count, given.threads);
    extend(all.mean, p.mean);
    extend(all.sd, p.sd);
    extend(all.latent_sd, p.latent_sd);
  }
  return all;
}

/// If one holds on unseen rows.
Base with_local_scale(Base base, const ModelOptions& given) {
  const auto scaled =
      std::make_shared<LocallyScaled>(base.model.component(), base.judged.view(), base.out_of_sample, given);
  if (!scaled->varies()) return base;
  base.out_of_sample = scaled->predict_given(base.judged.x(), base.out_of_sample, given.threads);
  base.model = {scaled, base.model.summary()};
  base.name += " with a local scale";
  return base;
}

}  // namespace

GpCandidate::GpCandidate(Dataset shuffled, const ModelOptions& given, Index most_exact_rows)
    : rows(std::move(shuffled)),
      model(train(rows.view(), gp_options(rows.rows(), rows.columns, given, most_exact_rows))) {
  if (rows.rows() > 1)
    left_out = model.component()->first_gp().leave_out_last(
        std::min(rows.rows(), default_policy.most_left_out), given.threads);
}

std::vector<double> GpCandidate::all_errors(int threads) const {
  if (judged().x.rows == rows.rows()) return errors();
  return residuals(rows.y, model.component()->first_gp().leave_out_last(rows.rows(), threads).mean);
}

std::vector<Index> GpCandidate::find_outliers(const ModelOptions& given) const {
  if (left_out.mean.empty() || !may_have_outliers(rows.y, errors())) return {};
  return gross_outliers(rows.y, all_errors(given.threads), [&](std::span<const Index> aside) {
    const std::vector<Index> kept = all_but(aside, rows.rows());
    const GpCandidate trial(rows.take(kept), given);
    const Dataset others = rows.take(aside);
    FitErrors found{std::vector<double>(rows.rows()), trial.model.summary().noise_sd};
    for (Index i = 0; const double error : trial.all_errors(given.threads)) found.values[kept[i++]] = error;
    for (Index i = 0;
         const double error : residuals(others.y, trial.model.predict(others.x(), given.threads).mean))
      found.values[aside[i++]] = error;
    return found;
  });
}

Base GpCandidate::as_base(const ModelOptions& given) const {
  const DefaultPolicy& policy = default_policy;
  const Index n = rows.rows();
  ModelSummary summary = model.summary();
  summary.free_of_noise = is_free_of_noise(judged().y, {errors(), summary.noise_sd});
  const bool may_overfit = n >= policy.fewest_rows_for_a_stack && n <= policy.most_cross_fitted_rows &&
                           n < policy.fewest_rows_for_each_input * rows.columns;
  Base base{{model.component(), summary},
            judged().take(index_range(0, judged().x.rows)),
            may_overfit ? cross_fitted(rows, given) : left_out,
            model.abilities().exact ? "an exact GP" : "a local GP"};
  // Where most targets are tied, as at 0, a scale would shrink to nothing around them.
  const bool is_small_and_untied =
      n < policy.fewest_rows_without_a_local_scale && 2 * std::ssize(distinct_keys(rows.y)) > n;
  return n > 1 && (given.noise.local_scale || is_small_and_untied) ? with_local_scale(std::move(base), given)
                                                                   : base;
}

Base train_class_gps(const Dataset& rows, const ModelOptions& given) {
  const DefaultPolicy::ClassGps& policy = default_policy.class_gps;
  ModelOptions options = given;
  options.training.epochs = std::min(given.training.epochs, policy.evaluations);
  options.local.blocks = given.local.blocks.value_or(policy.blocks);
  options.local.neighbours = given.local.neighbours.value_or(policy.neighbours);
  const Observations used = rows.view().last(std::min(rows.rows(), policy.most_rows));
  if (!given.local.block_size && used.x.rows > policy.block && given.training.batch_size.value_or(0) == 0)
    options.local.block_size = policy.block;
  const Index classes = std::ssize(rows.class_names);
  std::vector<SharedComponent> gps;
  std::vector<std::vector<double>> means;
  ModelSummary summary;
  std::string name;
  for (Index k = 0; k < (classes == 2 ? 1 : classes); ++k) {
    std::vector<double> is_of_class;
    for (const double code : used.y) is_of_class.push_back(code == static_cast<double>(k) ? 1 : 0);
    const Base own = GpCandidate(used.with_targets(is_of_class).take(index_range(0, used.x.rows)), options,
                                 policy.most_exact_rows)
                         .as_base(options);
    gps.push_back(own.model.component());
    means.push_back(own.out_of_sample.mean);
    if (k > 0) continue;
    summary = own.model.summary();
    name = own.name + (classes == 2 ? "" : " of each class");
  }
  const auto all = std::make_shared<OneAgainstRest>(std::move(gps), shares_of_classes(rows, classes));
  summary.classes = classes;
  summary.rows = rows.rows();
  return {{all, std::move(summary)}, {}, all->of_means(means), std::move(name)};
}

Base train_tree_candidate(const Observations& rows, std::span<const Index> order, const ModelOptions& given) {
  ModelOptions options = without_target_options(given);
  if (!options.prior_weight) options.prior_weight = default_policy.least_prior_weight;
  const TestedTree tested(rows, order, options);
  const Tree& tree = tested.tree;
  if (error_with(1, tested.left, tested.of_leaves.mean) <
      (1 - default_policy.least_gain_from_leaves) * error_with(0, tested.left, tested.of_leaves.mean)) {
    return {tree.with(tree.leaves.component()), tested.held_out,
            Prediction(tested.of_leaves).shifted(tested.of_trend.mean), "a tree of GPs under a network"};
  }
  ModelSummary summary = tree.trend.summary();
  summary.outliers = tree.outliers;
  return {{tree.trend.component(), summary}, tested.held_out, tested.of_trend, "an SVGP on a network"};
}

}  // namespace tapegp
