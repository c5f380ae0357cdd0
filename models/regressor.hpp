#pragma once

#include <map>
#include <memory>
#include <string_view>

#include <tapegp/models/gp.hpp>
#include <tapegp/models/kernels.hpp>
#include <tapegp/models/mlp.hpp>

namespace tapegp {

/// The exact and the sparse variational GP, each on MLP features ("neural-enhanced") or on the inputs
/// themselves.
enum class ModelKind : std::uint8_t { ne_gp, ne_svgp, gp, svgp };
constexpr std::array<std::string_view, 4> model_names{"ne-gp", "ne-svgp", "gp", "svgp"};

constexpr std::string_view name_of(ModelKind kind) { return model_names.at(static_cast<std::size_t>(kind)); }
constexpr bool is_exact(ModelKind kind) { return kind == ModelKind::ne_gp || kind == ModelKind::gp; }
constexpr bool is_neural(ModelKind kind) { return kind == ModelKind::ne_gp || kind == ModelKind::ne_svgp; }

struct Standardise {
  bool inputs = true;
  bool target = true;
};

struct ModelOptions {
  ModelKind model = ModelKind::ne_gp;
  KernelRecipe kernel = rbf();
  Mean mean = Mean::constant;
  MlpOptions mlp;
  Index inducing = 128;  ///< at most; no more than there are distinct rows
  /// By name, and in the data's units: such as {{"noise", {.value = {0.25}, .frozen = true}}}.
  std::map<std::string, ParameterSetting> parameters;
  Standardise standardise;
  TrainingOptions training;
  Device device = Device::cpu;
  DType dtype = DType::f64;
  int threads = 0;  ///< 0: OMP_NUM_THREADS, or else every core
  std::uint64_t seed = 42;
};

/// Rows with targets, and if it is known, each one's own noise variance, which adds to the learnt one.
struct Observations {
  MatrixView x;
  std::span<const double> y;
  std::span<const double> noise_variances;
  std::span<const std::string> names;  ///< of the columns, for kernels that choose them by name; optional
};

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
  /// `options.training`.
  Regressor(const Observations& rows, const ModelOptions& options);
  Regressor(const RegressorRecord& record, const LoadOptions& options);
  Regressor(const Regressor&) = delete;
  Regressor& operator=(const Regressor&) = delete;
  ~Regressor() = default;

  [[nodiscard]] Parameters& parameters() { return parameters_; }
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  [[nodiscard]] const std::vector<Scaler>& input_scalers() const { return inputs_; }
  [[nodiscard]] Scaler target_scaler() const { return target_; }
  [[nodiscard]] const ModelOptions& options() const { return options_; }
  [[nodiscard]] RegressorRecord record() const;
  [[nodiscard]] StandardRows standardised(const Observations& observations) const;
  /// Valid while this object lives.
  [[nodiscard]] Objective objective() const;

  // On a tape, in standardised units.

  [[nodiscard]] const Prior& prior() const { return *prior_; }
  [[nodiscard]] const Inference& inference() const { return *inference_; }
  /// Copies queries, which must be finite and have the right columns.
  Var inputs(Tape& tape, MatrixView x) const;
  [[nodiscard]] Var features(Var inputs) const { return (*features_)(inputs); }
  Rows rows(Tape& tape, const StandardRows& further) const {
    return rows_of(upload(tape.arena(), further), {tape});
  }
  Rows training_rows(Tape& tape) const { return rows_of(data_, {tape}); }

 private:
  struct Data {
    Tensor x, y, known_noise;
  };
  [[nodiscard]] bool has_network() const { return is_neural(options_.model) && !options_.mlp.widths.empty(); }
  void add_gp(std::span<const std::string> names, Scaler targets, std::span<const double> inducing_points);
  Data upload(Arena& arena, const StandardRows& rows) const;
  [[nodiscard]] Rows rows_of(const Data& data, const Batch& batch) const;

  ModelOptions options_;
  Parameters parameters_;
  Arena arena_;
  std::vector<Scaler> inputs_;
  Scaler target_;
  std::vector<double> spreads_;
  Data data_;

  std::unique_ptr<Mlp> features_;
  std::unique_ptr<Prior> prior_;
  std::unique_ptr<Inference> inference_;
};

}  // namespace tapegp
