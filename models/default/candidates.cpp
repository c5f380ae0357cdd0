#include <algorithm>
#include <numbers>
#include <numeric>

#include <tapegp/engine/order.hpp>
#include <tapegp/models/composites/locally_scaled.hpp>
#include <tapegp/models/default/candidates.hpp>
#include <tapegp/models/default/outliers.hpp>
#include <tapegp/models/default/policy.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>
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

ModelOptions gp_options(Index rows, Index columns, const ModelOptions& given) {
  const DefaultPolicy& policy = default_policy;
  ModelOptions options = given;
  options.model = rows <= policy.most_exact_rows ? ModelKind::gp : ModelKind::local_gp;
  if (!given.kernel) options.kernel = smooth_and_rough();
  options.warp =
      given.warp || (!given.kernel && given.mean != Mean::linear);  // it would bend a period or a trend
  options.noise.local_scale = false;                                // one is tried for whatever is chosen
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

}  // namespace

GpCandidate::GpCandidate(Dataset shuffled, const ModelOptions& given)
    : rows(std::move(shuffled)), model(train(rows.view(), gp_options(rows.rows(), rows.columns, given))) {
  if (rows.rows() > 1)
    left_out = model.component()->first_gp().leave_out_last(
        std::min(rows.rows(), default_policy.most_left_out), given.threads);
}

std::vector<double> GpCandidate::all_errors(int threads) const {
  if (judged().x.rows == rows.rows()) return errors();
  return residuals(rows.y, model.component()->first_gp().leave_out_last(rows.rows(), threads).mean);
}

std::vector<Outlier> GpCandidate::set_outliers_aside(const ModelOptions& given) {
  if (left_out.mean.empty() || !may_have_outliers(rows.y, errors())) return {};
  std::optional<GpCandidate> latest;
  std::vector<Index> latest_aside;
  const auto refit = [&](std::span<const Index> aside) {
    const std::vector<Index> kept = all_but(aside, rows.rows());
    latest_aside.assign(aside.begin(), aside.end());
    const GpCandidate& trial = latest.emplace(rows.take(kept), given);
    const Dataset others = rows.take(aside);
    FitErrors found{std::vector<double>(rows.rows()), trial.model.summary().noise_sd};
    for (Index i = 0; const double error : trial.all_errors(given.threads)) found.values[kept[i++]] = error;
    for (Index i = 0;
         const double error : residuals(others.y, trial.model.predict(others.x(), given.threads).mean))
      found.values[aside[i++]] = error;
    return found;
  };
  const std::vector<Index> aside = gross_outliers(rows.y, all_errors(given.threads), refit);
  std::vector<Outlier> named = named_outliers(rows.y, rows.row_numbers, aside);
  if (!aside.empty())
    *this = latest && aside == latest_aside ? std::move(*latest)
                                            : GpCandidate(rows.take(all_but(aside, rows.rows())), given);
  return named;
}

bool GpCandidate::finds_signal(const ModelOptions& given) const {
  const DefaultPolicy& policy = default_policy;
  const Index n = rows.rows();
  const std::vector<double>& losses = model.summary().training.losses;
  if (n < 2 * policy.folds || n > policy.most_unblocked_rows || losses.empty()) return true;
  const double loss_of_noise = 0.5 * std::log(2 * std::numbers::pi * std::numbers::e);
  const double evidence = static_cast<double>(n) * (loss_of_noise - losses.back());
  if (evidence > policy.undoubted_evidence + static_cast<double>(rows.columns)) return true;
  double gain = 0;
  for (Index fold = 0; fold < policy.folds; ++fold) {
    const auto is_checked = [&](Index row) { return row % policy.folds == fold; };
    const GpCandidate trial(rows.take(places_where(n, std::not_fn(is_checked))), given);
    const Dataset check = rows.take(places_where(n, is_checked));
    const Scaler target = trial.model.component()->first_gp().regressor->target_scaler();
    for (Index i = 0; const double mean : trial.model.predict(check.x(), given.threads).mean) {
      const double y = target.standardise(check.y[i++]);
      gain += (1 - policy.least_gain_over_constant) * std::abs(y) - std::abs(y - target.standardise(mean));
    }
  }
  return gain > 0;
}

Model train_network(const Observations& rows, Index width, Index steps, const ModelOptions& given) {
  ModelOptions options = network_options(given, width);
  const Index batch =
      rows_per_step(rows.x.rows, given.training.batch_size.value_or(default_policy.network_batch));
  options.training.epochs = static_cast<int>(ceil_div(steps * batch, rows.x.rows));
  options.training.batch_size = batch;
  return train(rows, options);
}

Model train_tree_candidate(const Observations& rows, const ModelOptions& given) {
  ModelOptions options = given;
  if (!options.prior_weight) options.prior_weight = default_policy.least_prior_weight;
  const TestedTree tested(rows, options);
  const Tree& tree = tested.tree;
  const bool leaves_help =
      error_with(1, tested.left, tested.of_leaves.mean) <
      (1 - default_policy.least_gain_from_leaves) * error_with(0, tested.left, tested.of_leaves.mean);
  const Model& last = leaves_help ? tree.leaves : tree.trend;
  const auto scaled = std::make_shared<LocallyScaled>(
      last.component(), Observations{tested.held_out.x(), leaves_help ? tested.left : tested.held_out.y},
      leaves_help ? tested.of_leaves : tested.of_trend, given);
  const SharedComponent spread = scaled->varies() ? scaled : last.component();
  const Model model = leaves_help ? tree.with(spread) : Model(spread, tree.trend.summary());
  ModelSummary summary = model.summary();
  summary.outliers = tree.outliers;
  summary.rows = given.ranks.total(rows.x.rows) - std::ssize(tree.outliers);
  summary.rows_in_order = false;
  summary.choice = fmt::format("{} with {} local scale",
                               leaves_help ? "a tree of GPs under a network"
                                           : "an SVGP on a network, which a tree of GPs did not improve,",
                               scaled->varies() ? "a" : "no");
  summary.trials = {{summary.choice, 1, 1}};
  return {model.component(), std::move(summary)};
}

Model train_constant(const Observations& rows, const ModelOptions& given) {
  constexpr double least_variance = 1e-290;  // for a target that never varies
  const double sd = default_policy.constant_sd * Scaler::of(row_major(rows.y, 1)).scale;
  ModelOptions options = given;
  options.model = ModelKind::gp;
  options.kernel = constant({.variance = {std::max(least_variance, sd * sd)}});
  options.training = {.epochs = default_policy.constant_evaluations};
  return train(rows, options);
}

}  // namespace tapegp
