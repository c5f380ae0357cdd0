#pragma once

#include <memory>

#include <tapegp/data/expansion.hpp>
#include <tapegp/models/options.hpp>

namespace tapegp {

class Archive;
class Inference;
class Prior;
struct Specification;

/// Rows in a model's standardised units, column by column.
struct StandardRows {
  std::vector<double> x, y, known_noise;
  std::vector<double> present;  ///< as in Rows. Only an SVGP has it, so it is never saved
};
void fields(Archive& archive, StandardRows& rows);

/// The trainable part of a GP: scalers, features, prior, likelihood and inference, with the rows on the
/// device.
class Regressor {
 public:
  /// Copies and standardises the rows, and starts the parameters from them. It does not read
  /// `options.training`. An SVGP takes this rank's rows, and any other model all of them.
  Regressor(const Observations& rows, const ModelOptions& options);
  Regressor(Archive archive, const LoadOptions& options);
  Regressor(const Regressor&) = delete;
  Regressor& operator=(const Regressor&) = delete;
  ~Regressor();

  [[nodiscard]] Parameters& parameters() { return parameters_; }
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  /// Valid while this object lives. With `blocks`, a batch of lists of rows, the loss is the mean of theirs,
  /// and of the other ranks' if there are `sharing`.
  [[nodiscard]] Objective objective(std::optional<RowIndices> blocks = {}, const Ranks& sharing = {}) const;

  // For the library's own use.

  void save(Archive archive) const;
  /// An SVGP needs them only to train.
  void forget_rows();
  [[nodiscard]] ModelKind preset() const { return form_.preset; }
  [[nodiscard]] const Expansion& expansion() const { return form_.expansion; }
  /// Of the columns of that expansion.
  [[nodiscard]] const std::vector<Scaler>& input_scalers() const { return form_.inputs; }
  [[nodiscard]] Scaler target_scaler() const { return form_.target; }
  [[nodiscard]] StandardRows standardised(const Observations& observations) const;
  [[nodiscard]] bool has_network() const { return form_.has_own_features || !form_.network.widths.empty(); }
  [[nodiscard]] bool has_gaussian_noise() const { return has_gaussian_noise_; }
  /// About how many numbers a query's features and likelihood take on a tape.
  [[nodiscard]] Index numbers_per_row() const;

  // On a tape, in standardised units.

  [[nodiscard]] const Prior& prior() const { return *prior_; }
  [[nodiscard]] const Likelihood& likelihood() const { return *likelihood_; }
  [[nodiscard]] const Inference& inference() const { return *inference_; }
  /// Copies queries, which must be finite and have the right columns.
  Var inputs(Tape& tape, MatrixView x) const;
  [[nodiscard]] Var features(Var inputs) const;
  Rows rows(Tape& tape, const StandardRows& further) const {
    return rows_of(upload(tape.arena(), further), {tape});
  }
  Rows training_rows(Tape& tape) const { return rows_of(data_, {tape}); }

  /// All that shapes it, beside its parts' recipes.
  struct Form {
    ModelKind preset = ModelKind::gp;
    bool warp = false;
    MlpOptions network;
    bool has_own_features = false;
    Mean mean = Mean::constant;
    bool noise_head = false;
    Standardise standardise;
    std::vector<Scaler> inputs;
    Scaler target;
    std::vector<double> spreads;  ///< of the features, as the kernel was told
    Expansion expansion;
    std::vector<Index> unbent;  ///< the columns that a warp leaves alone
  };

 private:
  struct Data {
    Tensor x, y, known_noise, present;
  };
  /// The starting values of a fit.
  struct Start {
    std::span<const std::string> names;
    Scaler targets;  ///< as the model sees them
    std::function<std::vector<double>()> distinct_targets;
    MatrixView sample;  ///< of the features
    Index outputs = 1;
  };
  using Stored = std::map<std::string, std::vector<double>>;

  Regressor(Archive archive, const LoadOptions& options, const Stored& values);
  void require_possible_targets(const Observations& rows) const;
  void find_scalers(MatrixView x, Scaler targets);
  void add_features(const FeaturesRecipe& own, Random& random);
  void add_gp(const Specification& specification, Start start, Random& random);
  [[nodiscard]] bool has_own_parts() const { return form_.has_own_features || likelihood_->name().empty(); }
  /// What the features and the likelihood give at one point, by which a wrong recipe shows in loading.
  [[nodiscard]] std::vector<double> probe() const;
  [[nodiscard]] Var penalty(Tape& tape) const;
  /// Of rows whose inputs are already expanded.
  [[nodiscard]] StandardRows standardised(MatrixView x, const Observations& observations) const;
  Data upload(Arena& arena, const StandardRows& rows) const;
  [[nodiscard]] Rows rows_of(const Data& data, const Batch& batch) const;

  Form form_;
  Ranks ranks_;  ///< that share its rows
  double prior_weight_ = 0, pooling_ = 0;
  Parameters parameters_;
  Arena arena_, rows_arena_;
  Data data_;
  std::vector<Tensor> starts_;  ///< of each parameter, as stored

  std::vector<std::unique_ptr<Features>> features_;  ///< in turn
  std::unique_ptr<Prior> prior_;
  std::unique_ptr<Likelihood> likelihood_;
  std::unique_ptr<Inference> inference_;
  bool has_gaussian_noise_ = false;
};

}  // namespace tapegp
