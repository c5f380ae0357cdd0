#pragma once

#include <map>
#include <string_view>

#include <tapegp/data/target_range.hpp>
#include <tapegp/data/target_scale.hpp>
#include <tapegp/models/features/mlp.hpp>
#include <tapegp/models/kernels/kernels.hpp>
#include <tapegp/models/likelihoods/likelihood.hpp>
#include <tapegp/training/minimise.hpp>

namespace tapegp {

/// The presets. The exact and the sparse variational GP, each on MLP features ("neural-enhanced") or on the
/// inputs themselves. `local_gp` predicts from each query's nearest rows, and `tree_gp` from the leaves of a
/// tree, under a network. `automatic` chooses among these.
enum class ModelKind : std::uint8_t { ne_gp, ne_svgp, gp, svgp, local_gp, tree_gp, automatic };
constexpr std::array<std::string_view, 7> model_names{"ne-gp",    "ne-svgp", "gp",  "svgp",
                                                      "local-gp", "tree-gp", "auto"};

constexpr std::string_view name_of(ModelKind kind) { return model_names.at(static_cast<std::size_t>(kind)); }

enum class Mean : std::uint8_t { zero, constant, linear };
constexpr std::array<std::string_view, 3> mean_names{"zero", "constant", "linear"};

struct Standardise {
  bool inputs = true;
  bool target = true;
};

/// Ways for the noise to vary with the input.
struct NoiseOptions {
  bool head = false;         ///< a small network that trains with the rest
  bool local_scale = false;  ///< a LocalScale, learnt afterwards from the training rows' errors
};

struct LocalOptions {
  std::optional<Index> neighbours;  ///< that local_gp predicts from. Unset: 64
  /// Train on blocks of at most this many neighbouring rows; 0: do not. Unset: 256 for local_gp and tree_gp,
  /// and else 0.
  std::optional<Index> block_size;
  std::optional<Index> blocks;  ///< at most. Unset: 32
  Index leaf_size = 128;        ///< of tree_gp, at most
};

/// The default model chooses for itself whatever is unset.
struct ModelOptions {
  static constexpr Index usual_inducing = 128;

  ModelKind model = ModelKind::automatic;
  KernelRecipe kernel;  ///< empty: rbf(), or for local_gp, tree_gp and automatic, Matérn 5/2 + 1/2 with ARD
  Mean mean = Mean::constant;
  MlpOptions mlp;
  std::optional<Index> inducing;  ///< at most, and no more than there are distinct rows
  bool warp = false;              ///< whether each input is bent by a learnt curve
  NoiseOptions noise;
  LocalOptions local;
  /// Times the squared distance of the stored parameters from their start, against the summed loss. Unset: 0.
  std::optional<double> prior_weight;
  /// By name, and in the data's units: such as {{"noise", {.value = {0.25}, .frozen = true}}}.
  std::map<std::string, ParameterSetting> parameters;
  Standardise standardise;
  TrainingOptions training;
  Device device = Device::cpu;
  DType dtype = DType::f64;
  int threads = 0;  ///< 0: OMP_NUM_THREADS, or else every core that the process may use
  std::uint64_t seed = 42;
  bool ordinal = false;         ///< whether the targets are ordered classes; for the SVGPs and `automatic`
  Ranks ranks;                  ///< each gives its own rows and the same options, and gets the same model
  bool keep_outliers = false;   ///< whether `automatic` and tree_gp train on gross outliers too
  LikelihoodRecipe likelihood;  ///< `likelihood_named`, or your own; for the SVGPs and `automatic`
  FeaturesRecipe features;      ///< your own, in place of the inputs or the MLP
  /// How firmly each input's length and warp are held near the others', on the scale of `prior_weight`.
  /// Unset: 0.
  std::optional<double> pooling;
  std::optional<Transform> transform;  ///< of the target. Unset: none, or in the default model learnt
  /// What the target can be, which means and intervals keep to. Unset: anything, or in the default model what
  /// the training targets show.
  std::optional<TargetRange> target_range;
  bool cycles = false;  ///< whether a time also gives its yearly, weekly and daily cycles
};

/// Code cannot be saved, so a model with parts of your own needs the same recipes again.
struct LoadOptions {
  Device device = Device::cpu;
  int threads = 0;  ///< 0: as when it was trained
  KernelRecipe kernel;
  LikelihoodRecipe likelihood;
  FeaturesRecipe features;
};

}  // namespace tapegp
