#pragma once

#include <map>
#include <memory>
#include <string_view>

#include <tapegp/data/dataset.hpp>
#include <tapegp/models/gp.hpp>
#include <tapegp/models/kernels.hpp>
#include <tapegp/models/mlp.hpp>

namespace tapegp {

/// The exact and the sparse variational GP, each on MLP features ("neural-enhanced") or on the inputs
/// themselves. `local_gp` predicts from each query's nearest rows, and `tree_gp` from the leaves of a tree,
/// under a network. `automatic` chooses among these.
enum class ModelKind : std::uint8_t { ne_gp, ne_svgp, gp, svgp, local_gp, tree_gp, automatic };
constexpr std::array<std::string_view, 7> model_names{"ne-gp",    "ne-svgp", "gp",  "svgp",
                                                      "local-gp", "tree-gp", "auto"};

constexpr std::string_view name_of(ModelKind kind) { return model_names.at(static_cast<std::size_t>(kind)); }
constexpr bool is_exact(ModelKind kind) { return kind == ModelKind::ne_gp || kind == ModelKind::gp; }
constexpr bool is_sparse(ModelKind kind) { return kind == ModelKind::ne_svgp || kind == ModelKind::svgp; }
constexpr bool is_local(ModelKind kind) { return kind == ModelKind::local_gp || kind == ModelKind::tree_gp; }
constexpr bool is_neural(ModelKind kind) { return kind == ModelKind::ne_gp || kind == ModelKind::ne_svgp; }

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
  Index neighbours = 64;  ///< that local_gp predicts from
  /// Train on blocks of at most this many neighbouring rows; 0: do not. Unset: 256 for local_gp and tree_gp,
  /// and else 0.
  std::optional<Index> block_size;
  Index blocks = 32;      ///< at most
  Index leaf_size = 128;  ///< of tree_gp, at most
};

struct ModelOptions {
  ModelKind model = ModelKind::automatic;
  KernelRecipe kernel;  ///< empty: rbf(), or for local_gp, tree_gp and automatic, Matérn 5/2 + 1/2 with ARD
  Mean mean = Mean::constant;
  MlpOptions mlp;
  Index inducing = 128;  ///< at most; no more than there are distinct rows
  bool warp = false;     ///< whether each input is bent by a learnt curve
  NoiseOptions noise;
  LocalOptions local;
  double prior_weight =
      0;  ///< times the squared distance of the stored parameters from their start, against the summed loss
          /// By name, and in the data's units: such as {{"noise", {.value = {0.25}, .frozen = true}}}.
  std::map<std::string, ParameterSetting> parameters;
  Standardise standardise;
  TrainingOptions training;
  Device device = Device::cpu;
  DType dtype = DType::f64;
  int threads = 0;  ///< 0: OMP_NUM_THREADS, or else every core
  std::uint64_t seed = 42;
  bool ordinal = false;        ///< whether the targets are ordered classes; for the SVGPs and `automatic`
  Ranks ranks;                 ///< each gives its own rows and the same options, and gets the same model
  bool keep_outliers = false;  ///< whether `automatic` and tree_gp train on gross outliers too
};

/// Rows with targets, and if it is known, each one's own noise variance, which adds to the learnt one.
struct Observations {
  MatrixView x;
  std::span<const double> y;
  std::span<const double> noise_variances;
  std::span<const std::string> names;  ///< of the columns, for kernels that choose them by name; optional
  std::span<const Index> row_numbers;  ///< as in Dataset; optional
};

inline Observations observations_of(const Dataset& rows) {
  return {rows.x(), rows.y, {}, rows.names, rows.row_numbers};
}

/// Rows in a model's standardised units, column by column.
struct StandardRows {
  std::vector<double> x, y, known_noise;
};

struct LoadOptions {
  Device device = Device::cpu;
  int threads = 0;      ///< 0: as when it was trained
  KernelRecipe kernel;  ///< needed only if it was trained with a kernel of your own: the same recipe
};

struct RegressorRecord;

/// The trainable part of a model: scalers, features, prior and inference, with the rows on the device.
class Regressor {
 public:
  /// Copies and standardises the rows, and starts the parameters from them. It does not read
  /// `options.training`. An SVGP takes this rank's rows, and any other model all of them.
  Regressor(const Observations& rows, const ModelOptions& options);
  Regressor(const RegressorRecord& record, const LoadOptions& options);
  Regressor(const Regressor&) = delete;
  Regressor& operator=(const Regressor&) = delete;
  ~Regressor() = default;

  [[nodiscard]] Parameters& parameters() { return parameters_; }
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  [[nodiscard]] const std::vector<Scaler>& input_scalers() const { return inputs_; }
  [[nodiscard]] Scaler target_scaler() const { return target_; }
  [[nodiscard]] const std::vector<double>& classes() const { return classes_; }
  [[nodiscard]] const ModelOptions& options() const { return options_; }
  [[nodiscard]] RegressorRecord record() const;
  [[nodiscard]] StandardRows standardised(const Observations& observations) const;
  /// Valid while this object lives. With `blocks`, a batch of lists of rows, the loss is the mean of theirs,
  /// and of the other ranks' if there are `sharing`.
  [[nodiscard]] Objective objective(std::optional<RowIndices> blocks = {}, const Ranks& sharing = {}) const;
  /// An SVGP needs them only to train.
  void forget_rows();

  // On a tape, in standardised units.

  [[nodiscard]] const Prior& prior() const { return *prior_; }
  [[nodiscard]] const Inference& inference() const { return *inference_; }
  /// Copies queries, which must be finite and have the right columns.
  Var inputs(Tape& tape, MatrixView x) const;
  [[nodiscard]] Var features(Var inputs) const { return (*features_)(warp_ ? (*warp_)(inputs) : inputs); }
  Rows rows(Tape& tape, const StandardRows& further) const {
    return rows_of(upload(tape.arena(), further), {tape});
  }
  Rows training_rows(Tape& tape) const { return rows_of(data_, {tape}); }

 private:
  struct Data {
    Tensor x, y, known_noise;
  };
  [[nodiscard]] bool has_network() const { return is_neural(options_.model) && !options_.mlp.widths.empty(); }
  void add_features(Random& random);
  void add_gp(std::span<const std::string> names, Scaler targets, std::span<const double> inducing_points,
              Random& random);
  [[nodiscard]] Var squared_distance_from_start(Tape& tape) const;
  Data upload(Arena& arena, const StandardRows& rows) const;
  [[nodiscard]] Rows rows_of(const Data& data, const Batch& batch) const;

  ModelOptions options_;
  Parameters parameters_;
  Arena arena_, rows_arena_;
  std::vector<Scaler> inputs_;
  Scaler target_;
  std::vector<double> spreads_;
  std::vector<double> classes_;  ///< of an ordinal target
  Data data_;

  std::vector<Tensor> starts_;  ///< of each parameter, as stored
  std::optional<Warp> warp_;
  std::unique_ptr<Mlp> features_;
  std::unique_ptr<Prior> prior_;
  std::unique_ptr<Inference> inference_;
};

}  // namespace tapegp
