#pragma once

#include <memory>
#include <vector>

#include <tapegp/data/dataset.hpp>
#include <tapegp/models/options.hpp>
#include <tapegp/models/prediction.hpp>

namespace tapegp {

/// The underlying function at all the queries together.
struct JointPrediction {
  std::vector<double> mean;
  std::vector<double> latent_covariance;  ///< queries x queries
};

/// Slopes with respect to each query's inputs, query after query.
struct PredictionGradients {
  std::vector<double> mean;
  std::vector<double> variance;  ///< latent and observed alike
};

/// log p(y) = data_fit + complexity + constant, for y in the target's units.
struct MarginalLikelihood {
  double value;
  double data_fit;    ///< −½ rᵀ K⁻¹ r
  double complexity;  ///< −½ log det K
  double constant;    ///< −½ n log 2π
};

enum class Given : std::uint8_t { data, nothing };  ///< the posterior, or the prior

struct SampleOptions {
  Index count = 1;
  Given given = Given::data;
  std::uint64_t seed = 42;
  int threads = 0;
};

/// A training row that was set aside.
struct Outlier {
  Index row = 0;  ///< its number, as in Dataset
  double target = 0;
};

/// A candidate of the default model, as it did on held-out training rows.
struct Trial {
  std::string candidate;
  double error = 1;   ///< its pinball loss, or for classes its log loss, over that of the GP
  double weight = 0;  ///< in the model that was chosen
};

/// Of a model of several parts, it tells of the first GP.
struct ModelSummary {
  ModelKind model = ModelKind::ne_gp;
  Device device = Device::cpu;
  Index rows = 0;
  Index columns = 0;
  std::vector<Index> unused_columns;  ///< constant in the training rows; counted from 0
  std::vector<Extent> extents;        ///< of each input
  TrainingSummary training;
  double jitter = 0;     ///< added to the diagonal for the posterior, in standardised units
  double noise_sd = 0;   ///< in the target's units, at the inputs' centre
  Index neighbours = 0;  ///< of a local GP
  Index leaves = 0;      ///< of a tree
  Index inducing = 0;    ///< points of an SVGP: no more than there are distinct rows
  std::vector<Outlier> outliers;
  Transform transform = Transform::none;  ///< the scale that its GP works on, and that `noise_sd` is in
  TargetRange target_range;               ///< as stated, or as the default model found it
  bool rows_in_order = true;              ///< whether it holds its rows as they were given

  Index classes = 0;  ///< of a target that is a label
  Index outputs = 1;
  // Of the default model.

  std::vector<Trial> trials;
  bool free_of_noise = false;  ///< whether it found its rows so; then no extreme is an outlier
  std::string choice;          ///< what it chose, in words
  std::optional<double>
      held_out_rmse;  ///< on training rows that the chosen candidates did not see. A file does not keep it
};

/// What a model can answer, beside `predict`.
struct Abilities {
  bool joint = false;  ///< joint predictions, samples and gradients
  bool leave_one_out = false;
  bool exact = false;  ///< the marginal likelihood, added rows, and full conformal prediction
};

class Archive;
class Component;
class GlobalPosterior;

/// A trained model, with no conformal intervals yet. It never changes, so copies are cheap and any number of
/// threads may use it. Results are in the data's units, and `threads` is as in ModelOptions.
class Model {
 public:
  [[nodiscard]] Prediction predict(MatrixView x, int threads = 0) const;
  [[nodiscard]] JointPrediction predict_jointly(MatrixView x, Given given = Given::data,
                                                int threads = 0) const;
  [[nodiscard]] PredictionGradients gradients(MatrixView x, int threads = 0) const;
  /// The values of random functions at the queries, function after function, without noise.
  [[nodiscard]] std::vector<double> sample(MatrixView x, const SampleOptions& options = {}) const;

  // For exact GPs only.

  [[nodiscard]] MarginalLikelihood marginal_likelihood() const;
  /// Each training row, predicted from all the others with the same parameters.  For local_gp too.
  [[nodiscard]] Prediction leave_one_out(int threads = 0) const;
  /// The model given these rows too, with the same parameters and scalers, in O(n²) a row.
  [[nodiscard]] Model with_rows(const Observations& rows, int threads = 0) const;

  [[nodiscard]] Abilities abilities() const;
  [[nodiscard]] const ModelSummary& summary() const { return *summary_; }
  [[nodiscard]] const Parameters& parameters() const;

  // For the library's own use.

  Model(std::shared_ptr<const Component> component, ModelSummary summary);
  static Model load(Archive archive, const LoadOptions& options);
  void save(Archive archive) const;
  [[nodiscard]] const std::shared_ptr<const Component>& component() const { return component_; }
  /// The one GP, if it has a posterior for all queries, or an exact one. Otherwise it throws, naming `what`.
  [[nodiscard]] const GlobalPosterior& global(std::string_view what) const;
  [[nodiscard]] const GlobalPosterior& exact(std::string_view what) const;
  void require_queries(MatrixView x) const;
  /// A prediction of its component, with its far rows and its range.
  [[nodiscard]] Prediction completed(Prediction p, MatrixView x) const;

 private:
  [[nodiscard]] std::vector<std::uint8_t> far_rows(MatrixView x) const;

  std::shared_ptr<const Component> component_;
  std::shared_ptr<const ModelSummary> summary_;
};

/// Standardises, trains and conditions on all the given rows: with `options.ranks`, on those of every rank.
Model train(const Observations& rows, const ModelOptions& options = {});
inline Model train(MatrixView x, std::span<const double> y, const ModelOptions& options = {}) {
  return train({x, y}, options);
}

/// Throws if training on that many rows cannot work: a training option is out of range, or the memory would
/// not do.
void require_trainable(Index rows, Index columns, const ModelOptions& options);

}  // namespace tapegp
