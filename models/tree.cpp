#include <algorithm>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/composites/locally_scaled.hpp>
#include <tapegp/models/composites/trend_plus_residual.hpp>
#include <tapegp/models/default/outliers.hpp>
#include <tapegp/models/gp/train.hpp>
#include <tapegp/models/tree.hpp>

namespace tapegp {
namespace {

/// A network, as an SVGP on its last few units. What the options leave at their defaults, it chooses.
ModelOptions network_options(const ModelOptions& given, Index width) {
  constexpr Index features = 8;
  constexpr Index inducing = 4;  // its linear mean does most of the work
  return {.model = ModelKind::ne_svgp,
          .mean = Mean::linear,
          .mlp = {given.mlp.widths != MlpOptions().widths ? given.mlp.widths
                                                          : std::vector{width, width, width, features},
                  given.mlp.activation.value_or(Activation::silu), given.mlp.dropout.value_or(0)},
          .inducing = given.inducing.value_or(inducing),
          .warp = true,
          .training = {.patience = 0,
                       .learning_rate = given.training.learning_rate,
                       .progress = given.training.progress,
                       .checkpoint = given.training.checkpoint},
          .device = given.device,
          .dtype = DType::f32,
          .threads = given.threads,
          .seed = given.seed,
          .ranks = given.ranks,
          .cycles = given.cycles};
}

ModelOptions trend_options(const Observations& rows, const ModelOptions& given) {
  constexpr Index few_rows = 10'000;    // for which a narrow network is enough
  constexpr Index many_rows = 100'000;  // from which larger batches pay
  // More rows need fewer passes over them. An epoch draws this many at a million, and grows by this power.
  constexpr double drawn_at_a_million = 60'000;
  constexpr double growth = 0.7;
  constexpr Index narrow = 48, wide = 128;
  constexpr Index small_batch = 256, large_batch = 1024;
  const Index total = given.ranks.total(rows.x.rows);
  ModelOptions options = network_options(given, total < few_rows ? narrow : wide);
  const Index batch =
      rows_per_step(total, given.training.batch_size.value_or(total < many_rows ? small_batch : large_batch));
  const double drawn = drawn_at_a_million * std::pow(static_cast<double>(total) / 1e6, growth);
  options.training.epochs = given.training.epochs;
  options.training.batch_size = batch;
  options.training.steps_per_epoch =
      given.training.steps_per_epoch.value_or(ceil_div(std::llround(drawn), batch));
  return options;
}

/// A network, and what it leaves of each of this rank's targets.
struct Trend {
  Trend(const Observations& fitted, const Observations& all, const ModelOptions& given)
      : model(train(fitted, trend_options(fitted, given))),
        left(residuals(all.y, model.predict(all.x, given.threads).mean)) {}

  [[nodiscard]] bool was_cancelled() const {
    return model.summary().training.stop_reason == StopReason::cancelled;
  }

  Model model;
  std::vector<double> left;
};

/// This rank's rows that are not `aside`, which are places among the rows of every rank.
std::vector<Index> own_rows_but(std::span<const Index> aside, Index own, const Ranks& ranks) {
  const Index first = ranks.total_before(own);
  return places_where(own, [&](Index row) { return !std::ranges::binary_search(aside, first + row); });
}

/// As places among the rows of every rank. A leaf would carry one over to the queries near it.
std::vector<Index> outliers_beside(const Trend& trend, const Observations& rows, const ModelOptions& given) {
  const Ranks& ranks = given.ranks;
  if (given.keep_outliers || trend.was_cancelled()) return {};
  return gross_outliers(ranks.gather(rows.y), ranks.gather(trend.left), [&](std::span<const Index> aside) {
    const Trend clean(rows.take(own_rows_but(aside, rows.x.rows, ranks)).view(), rows, given);
    return FitErrors{ranks.gather(clean.left), clean.model.summary().noise_sd};
  });
}

/// What a trend leaves is of short range. From the usual long lengths, training could take it all for noise.
KernelRecipe short_range_kernel(std::span<const double> left, const Ranks& ranks) {
  constexpr double rows_in_a_block = 256;
  const std::vector<double> all = ranks.gather(left);
  const double share = std::min(1.0, rows_in_a_block / static_cast<double>(all.size()));
  const double spread = Scaler::of(row_major(all, 1)).scale;
  const KernelOptions start{.variance = {std::clamp(spread > 0 ? spread * spread / 2 : 1, 1e-290, 1e290)},
                            .ard = true};
  return [=](Parameters& parameters, KernelInputs inputs) {
    const double across_a_block = std::pow(share, 1 / static_cast<double>(inputs.columns.size()));
    for (KernelInputs::Column& column : inputs.columns) column.spread *= across_a_block;
    return (matern52(start) + matern12(start))(parameters, inputs);
  };
}

Tree grown_without_some(const Observations& rows, std::span<const Index> order, const ModelOptions& options,
                        Dataset& held_out) {
  constexpr Index rows_for_each_held = 16;
  constexpr Index most_held = 25'000;
  const Index held = std::clamp<Index>(rows.x.rows / rows_for_each_held, 1, most_held / options.ranks.size());
  held_out = rows.take(order.last(held));
  return Tree::grow(rows.take(order.first(rows.x.rows - held)).view(), options);
}

}  // namespace

Tree Tree::grow(const Observations& rows, const ModelOptions& options) {
  constexpr int most_leaf_epochs = 75;
  const Trend trend(rows, rows, options);
  if (const std::vector<Index> aside = outliers_beside(trend, rows, options); !aside.empty()) {
    ModelOptions rest = options;
    rest.keep_outliers = true;
    Tree tree = grow(rows.take(own_rows_but(aside, rows.x.rows, options.ranks)).view(), rest);
    tree.outliers =
        named_outliers(options.ranks.gather(rows.y), options.ranks.gather(rows.row_numbers), aside);
    return tree;
  }
  ModelOptions leaves = options;
  leaves.model = ModelKind::tree_gp;
  leaves.noise.local_scale = false;
  constexpr int for_each_of_the_trends = 3;  // whose epochs are short
  leaves.training.epochs = trend.was_cancelled()
                               ? 0
                               : for_each_of_the_trends * std::min(options.training.epochs,
                                                                   most_leaf_epochs / for_each_of_the_trends);
  leaves.training.steps_per_epoch.reset();
  leaves.training.batch_size.reset();
  if (!options.kernel && !options.features) leaves.kernel = short_range_kernel(trend.left, options.ranks);
  return {trend.model, train_gp(rows.with_targets(trend.left), leaves)};
}

Model Tree::with(SharedComponent residual) const {
  ModelSummary summary = leaves.summary();
  summary.outliers = outliers;
  if (summary.training.epochs() == 0) summary.training = trend.summary().training;
  return {std::make_shared<TrendPlusResidual>(trend.component(), std::move(residual)), std::move(summary)};
}

TestedTree::TestedTree(const Observations& rows, std::span<const Index> order, const ModelOptions& options)
    : tree(grown_without_some(rows, order, options, held_out)) {
  of_trend = gathered(tree.trend.predict(held_out.x(), options.threads), options.ranks);
  of_leaves = gathered(tree.leaves.predict(held_out.x(), options.threads), options.ranks);
  held_out = gathered(std::move(held_out), options.ranks);
  left = residuals(held_out.y, of_trend.mean);
}

Model train_tree(const Observations& rows, const ModelOptions& options) {
  require<OptionError>(
      !options.ordinal && !options.likelihood,
      "tree-gp needs Gaussian noise; for an ordinal target or another likelihood, use svgp, ne-svgp or auto");
  if (!options.noise.local_scale) {
    const Tree tree = Tree::grow(rows, options);
    return tree.with(tree.leaves.component());
  }
  const TestedTree tested(
      rows, Random(options.seed, Random::Purpose::initialisation).permutation(rows.x.rows), options);
  return tested.tree.with(std::make_shared<LocallyScaled>(tested.tree.leaves.component(),
                                                          tested.held_out.view().with_targets(tested.left),
                                                          tested.of_leaves, options));
}

}  // namespace tapegp
