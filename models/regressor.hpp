#pragma once

#include <memory>
#include <string_view>

#include <tapegp/models/gp.hpp>
#include <tapegp/models/mlp.hpp>
#include <tapegp/models/training.hpp>

namespace tapegp {

/// The exact and the sparse variational GP, each on MLP features ("neural-enhanced") or on the inputs
/// themselves.
enum class ModelKind : std::uint8_t { ne_gp, ne_svgp, gp, svgp };
constexpr std::array<std::string_view, 4> model_names{"ne-gp", "ne-svgp", "gp", "svgp"};

constexpr std::string_view name_of(ModelKind kind) { return model_names.at(static_cast<std::size_t>(kind)); }
constexpr bool is_exact(ModelKind kind) { return kind == ModelKind::ne_gp || kind == ModelKind::gp; }
constexpr bool is_neural(ModelKind kind) { return kind == ModelKind::ne_gp || kind == ModelKind::ne_svgp; }

struct ModelOptions {
  ModelKind model = ModelKind::ne_gp;
  KernelRecipe kernel = rbf();
  MlpOptions mlp;
  Index inducing = 128;  ///< at most; no more than there are distinct rows
  double noise =
      0.1;  ///< the variance to start from, in standardised units; 0 is for noise-free data, and stays 0
  bool standardise_inputs = true;
  bool standardise_target = true;
  TrainingOptions training;
  Device device = Device::cpu;
  DType dtype = DType::f64;
  int threads = 0;  ///< 0: OMP_NUM_THREADS, or else every core
  std::uint64_t seed = 42;
};

/// The trainable part of a model: features, prior and inference, over standardised rows on the device.
class Regressor {
 public:
  /// Copies the rows, and starts the parameters from them. Of the options, it reads neither `training` nor
  /// the two about standardising.
  Regressor(MatrixView x, std::span<const double> y, const ModelOptions& options);
  Regressor(const Regressor&) = delete;
  Regressor& operator=(const Regressor&) = delete;
  ~Regressor() = default;

  [[nodiscard]] Parameters& parameters() { return parameters_; }
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  [[nodiscard]] const Prior& prior() const { return *prior_; }

  /// Valid while this object lives.
  [[nodiscard]] Objective objective() const;
  [[nodiscard]] Posterior posterior(Tape& tape, double jitter) const;
  [[nodiscard]] Marginals predict(const Posterior& posterior, Var x) const;

 private:
  Parameters parameters_;
  Arena arena_;
  Tensor x_;
  Tensor y_;
  double least_jitter_;
  std::unique_ptr<Mlp> features_;
  std::unique_ptr<Prior> prior_;
  std::unique_ptr<Inference> inference_;
};

}  // namespace tapegp
