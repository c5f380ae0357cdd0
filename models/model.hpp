#pragma once

#include <memory>
#include <vector>

#include <tapegp/models/regressor.hpp>

namespace tapegp {

/// A Gaussian prediction for each query, in the target's units.
struct Prediction {
  std::vector<double> mean;
  std::vector<double> sd;         ///< of a new observation: noise included
  std::vector<double> latent_sd;  ///< of the underlying function
};

struct ModelSummary {
  ModelKind model = ModelKind::ne_gp;
  Device device = Device::cpu;
  Index rows = 0;
  Index columns = 0;
  std::vector<Index> unused_columns;  ///< constant in the training rows; counted from 0
  TrainingSummary training;
  double jitter = 0;    ///< added to the diagonal for the posterior, in standardised units
  double noise_sd = 0;  ///< in the target's units
};

/// A trained model, with no conformal intervals yet. It never changes, so copies are cheap and any number of
/// threads may predict from it.
class Model {
 public:
  /// `threads` as in ModelOptions.
  [[nodiscard]] Prediction predict(MatrixView x, int threads = 0) const;
  [[nodiscard]] const ModelSummary& summary() const;
  /// In standardised units.
  [[nodiscard]] const Parameters& parameters() const;

 private:
  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  friend Model train(MatrixView x, std::span<const double> y, const ModelOptions& options);

  std::shared_ptr<const State> state_;
};

/// Standardises, trains and conditions on all the given rows.
Model train(MatrixView x, std::span<const double> y, const ModelOptions& options = {});

/// Throws if training on that many rows cannot work: a training option is out of range, or the memory would
/// not do.
void require_trainable(Index rows, Index columns, const ModelOptions& options);

}  // namespace tapegp
