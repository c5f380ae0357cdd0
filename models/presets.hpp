#pragma once

#include <tapegp/models/inference/inference.hpp>

namespace tapegp {

/// The independent choices that make a GP, and how such a GP trains unless it is told.
struct Specification {
  ModelKind preset = ModelKind::gp;  ///< its name in summaries
  MlpOptions network = {{}};         ///< with no layers, the kernel sees the inputs
  FeaturesRecipe own_features;       ///< in place of that
  KernelRecipe kernel;
  LikelihoodRecipe likelihood;
  InferenceRecipe inference;
  InferenceSizes sizes;

  Index most_rows_at_once = 0;  ///< more are taken in batches
  Method on_all_rows = Method::adam;
  Method on_batches = Method::adam;
  Index block_size = 0;  ///< 0: it does not train on blocks
  Index most_blocks = 1;

  [[nodiscard]] bool has_network() const { return own_features || !network.widths.empty(); }
};

struct Preset {
  /// One GP, a composite around it, or a choice among several.
  Model (*train)(const Observations&, const ModelOptions&);
  std::optional<Specification> gp;  ///< none where it is chosen from the rows
};

/// The one place where a ModelKind means anything.
Preset preset_of(const ModelOptions& options);

/// Bernoulli or softmax.
LikelihoodRecipe likelihood_of_classes(const Observations& rows);

/// About how many numbers a row's features take on a tape.
Index numbers_per_row(Index columns, bool warp, const MlpOptions& network);

}  // namespace tapegp
