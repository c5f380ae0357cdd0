#include <numeric>
#include <utility>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/default/choice.hpp>
#include <tapegp/models/gp/train.hpp>
#include <tapegp/models/outputs.hpp>
#include <tapegp/models/presets.hpp>
#include <tapegp/models/registry.hpp>
#include <tapegp/models/transform.hpp>
#include <tapegp/models/tree.hpp>

namespace tapegp {

Preset preset_of(const ModelOptions& options) {
  // A step of an exact GP costs rows³, and on large sets many small steps learn more than a few whole ones.
  // L-BFGS needs fewer whole steps than Adam, so pays for longer.
  constexpr Index most_rows_for_lbfgs = 4096;
  constexpr Index most_rows_for_adam = 1024;
  constexpr Index local_block_size = 256;
  constexpr Index usual_blocks = 32;
  constexpr Index usual_neighbours = 64;
  require<OptionError>(!options.ordinal || !options.likelihood,
                       "an ordinal target has a likelihood of its own; leave one out");

  Specification gp{.preset = options.model,
                   .own_features = options.features,
                   .kernel = rbf(),
                   .likelihood = options.likelihood
                                     ? options.likelihood
                                     : likelihood_named(options.ordinal ? "ordinal" : "gaussian"),
                   .inference = inference_named("exact"),
                   .sizes = {options.inducing.value_or(ModelOptions::usual_inducing),
                             options.local.neighbours.value_or(usual_neighbours), options.local.leaf_size},
                   .most_rows_at_once = most_rows_for_lbfgs,
                   .on_all_rows = Method::lbfgs,
                   .most_blocks = options.local.blocks.value_or(usual_blocks)};
  require<OptionError>(
      std::min({gp.sizes.inducing, gp.sizes.neighbours, gp.sizes.leaf_size, gp.most_blocks}) > 0,
      "the inducing points, neighbours, leaf size and count of blocks must each be at least 1");
  const auto make_neural = [&] {
    gp.network = {options.mlp.widths, options.mlp.activation.value_or(MlpOptions::usual_activation),
                  options.mlp.dropout.value_or(MlpOptions::usual_dropout)};
    gp.most_rows_at_once = std::min(gp.most_rows_at_once, most_rows_for_adam);
    gp.on_all_rows = gp.on_batches = Method::adam;
  };
  const auto make_sparse = [&] {
    gp.inference = inference_named("variational");
    gp.most_rows_at_once = 0;
    gp.on_all_rows = gp.on_batches = Method::natural;
  };
  const auto make_local = [&](std::string_view inference) {
    gp.inference = inference_named(inference);
    gp.kernel = smooth_and_rough();
    gp.block_size = local_block_size;
  };

  auto* train = &train_gp;
  switch (options.model) {
    case ModelKind::gp: break;
    case ModelKind::ne_gp: make_neural(); break;
    case ModelKind::svgp: make_sparse(); break;
    case ModelKind::ne_svgp:
      make_sparse();
      make_neural();
      break;
    case ModelKind::local_gp: make_local("neighbours"); break;
    case ModelKind::tree_gp:
      make_local("leaves");
      train = &train_tree;
      break;
    case ModelKind::automatic:
      if (!options.ordinal && !options.likelihood) return {train_default, {}};
      // Its candidates all have Gaussian noise.
      make_sparse();
      gp.preset = ModelKind::svgp;
      gp.kernel = matern52({.ard = true});
  }
  if (options.features) {
    make_neural();
    gp.network = {{}};
  }
  if (options.kernel) gp.kernel = options.kernel;
  gp.block_size = options.local.block_size.value_or(gp.block_size);
  return {train, gp};
}

Index numbers_per_row(Index columns, bool warp, const MlpOptions& network) {
  constexpr Index in_a_warp = 5;
  return (2 + (warp ? in_a_warp : 0)) * columns +
         2 * std::reduce(network.widths.begin(), network.widths.end());
}

LikelihoodRecipe likelihood_of_classes(const Observations& rows) {
  return likelihood_named(rows.class_names.size() == 2 ? "bernoulli" : "softmax");
}

namespace {

Model train_classes(const Observations& rows, ModelOptions options) {
  require(rows.class_names.size() >= 2, "the target is '{}' in every row, so there is nothing to predict",
          rows.class_names[0]);
  require(std::ranges::min(rows.y) >= 0, "a training row has no class");
  require<OptionError>(!options.ordinal,
                       "labels have no order; for an ordinal target, give its classes as numbers");
  require<OptionError>(!options.target_range &&
                           options.transform.value_or(Transform::none) == Transform::none &&
                           !options.noise.local_scale,
                       "the target is a class, so it takes no `transform`, `target_range` or local scale");
  if (!preset_of(options).gp) return train_default(rows, options);
  if (!options.likelihood) options.likelihood = likelihood_of_classes(rows);
  return train_gp(rows, options);
}

Model train_named_outputs(const Observations& rows, ModelOptions options) {
  const Dataset all = gathered(rows, std::exchange(options.ranks, {}));
  return train_outputs(all, options);
}

}  // namespace

Model train(const Observations& rows, const ModelOptions& options) {
  require_sound(rows, "training");
  const Ranks& ranks = options.ranks;
  require(!ranks.any(ranks.total(rows.x.cols) != rows.x.cols * ranks.size()),
          "the ranks' rows do not have the same columns");
  require<OptionError>(ranks.total(options.training.checkpoint ? 1 : 0) % ranks.size() == 0,
                       "every rank needs a checkpoint, if one has");
  const Preset preset = preset_of(options);
  const bool shares_rows = preset.gp && !preset.gp->inference(preset.gp->sizes)->needs_rows();
  require_trainable(shares_rows ? rows.x.rows : ranks.total(rows.x.rows), rows.x.cols, options);
  if (!rows.class_names.empty()) return train_classes(rows, options);
  if (rows.outputs.cols > 0)
    return preset.gp ? train_named_outputs(rows, options) : train_default(rows, options);
  require<OptionError>(!options.ordinal || !options.target_range,
                       "an ordinal target keeps to its classes; leave out `target_range`");
  if (options.target_range)
    require_within(*options.target_range, ranks.gather(rows.y),
                   ranks.gather(std::vector(rows.row_numbers.begin(), rows.row_numbers.end())));
  const bool is_transformed = preset.gp && options.transform.value_or(Transform::none) != Transform::none;
  Model model = (is_transformed ? train_transformed : preset.train)(rows, options);
  if (!options.target_range || !preset.gp) return model;
  ModelSummary summary = model.summary();
  summary.target_range = *options.target_range;
  return {model.component(), std::move(summary)};
}

}  // namespace tapegp
