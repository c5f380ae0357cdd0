// Internal: a trained regressor given its rows, and what a Model makes of one or more of those.
#pragma once

#include <tapegp/models/local_scale.hpp>
#include <tapegp/models/model.hpp>
#include <tapegp/models/partition.hpp>

namespace tapegp {

class Conditioned {
 public:
  Conditioned(const Conditioned&) = delete;
  Conditioned& operator=(const Conditioned&) = delete;
  virtual ~Conditioned() = default;

  [[nodiscard]] Prediction predict(MatrixView x, int threads) const;
  /// Each of the last few training rows, predicted from all the others with the same parameters.
  [[nodiscard]] virtual Prediction leave_out_last(Index count, int threads) const = 0;

  /// Of a tree.
  [[nodiscard]] virtual std::optional<Partition::Record> cuts() const { return {}; }

  /// A tape for one query of the model.
  [[nodiscard]] Tape open_tape(int threads) const {
    return {regressor->parameters(), open_backend(summary.device, threads), Tape::Mode::prediction};
  }
  /// Covers some rows with calls of work(tape, first, count), where a row needs `passes` times a prediction's
  /// memory.
  using Work = std::function<void(Tape&, Index, Index)>;
  void for_each_chunk(Index rows, int threads, Index passes, const Work& work) const;
  /// Of an observation at z. An exact GP's jitter is noise like any other.
  [[nodiscard]] Var noise(Var z) const;
  /// Reads standardised moments into `out`, from row `first` on, in the target's units.
  void report(const Moments& f, Var noise, Index first, Prediction& out) const;

  std::shared_ptr<const Regressor> regressor;
  ModelSummary summary;
  int conditioning_threads;
  std::vector<double> metric;  ///< of the features, if it has looked for neighbours

 protected:
  Conditioned(std::shared_ptr<const Regressor> trained, ModelSummary known, int threads);

  virtual void for_each_query_chunk(Index rows, int threads, const Work& work) const {
    for_each_chunk(rows, threads, 1, work);
  }
  [[nodiscard]] virtual Moments moments(Var z) const = 0;
  /// Completes the summary, once the jitter is known.
  void summarise();

  Tape conditioning_;  ///< owns what lasts
  Index numbers_per_query_;
  Index shared_bytes_ = 0;
};

/// Every prediction draws on every row, or on every inducing point.
class GlobalPosterior final : public Conditioned {
 public:
  GlobalPosterior(std::shared_ptr<const Regressor> trained, ModelSummary known, int threads);
  /// An exact GP given further rows.
  GlobalPosterior(const GlobalPosterior& earlier, std::shared_ptr<const StandardRows> rows, int threads);

  [[nodiscard]] Prediction leave_out_last(Index count, int threads) const override;
  /// As constants of another tape.
  Posterior posterior(Tape& tape) const;
  /// The end of an exact GP's factor and weights. Those rows' parts of K⁻¹ and K⁻¹ r need no more.
  Posterior last_rows(Tape& tape, Index count) const;

  std::vector<std::shared_ptr<const StandardRows>> added;

 private:
  [[nodiscard]] Moments moments(Var z) const override {
    return marginals(regressor->prior(), posterior(z.tape()), z);
  }
  /// Takes the posterior that `make` computes, raising the jitter until that works.
  void settle(const std::function<Posterior(double jitter)>& make);

  Tensor anchors_, factor_, weights_, root_;
  Tensor observed_;  ///< an exact GP's targets, beside their noise
};

/// Each prediction draws on the rows nearest to its query.
std::shared_ptr<const Conditioned> local_posterior(std::shared_ptr<const Regressor> trained,
                                                   ModelSummary known, int threads);

/// Each prediction draws on the leaves that its query lies in or near. With no `cuts` it makes its own.
std::shared_ptr<const Conditioned> tree_posterior(std::shared_ptr<const Regressor> trained,
                                                  ModelSummary known, int threads,
                                                  const std::optional<Partition::Record>& cuts);
constexpr Index queries_for_a_tree = Index{1} << 20;  ///< at once

/// Whichever of those the regressor's model calls for.
std::shared_ptr<const Conditioned> condition(std::shared_ptr<const Regressor> trained, ModelSummary known,
                                             int threads, const std::optional<Partition::Record>& cuts = {});

/// About how many numbers a row's features take on a tape.
Index numbers_per_row(Index columns, const ModelOptions& options);
Prediction sized_prediction(Index rows);
/// The means, sds and probabilities of every rank.
Prediction gathered(Prediction own, const Ranks& ranks);

struct Model::State {
  struct Member {
    std::shared_ptr<const Conditioned> gp;
    std::shared_ptr<const LocalScale> scale;  ///< optional
    double weight = 1;                        ///< of its mean in the blend
    double sd_weight = 1;

    void rescale(MatrixView x, Prediction& p, int threads) const;

    [[nodiscard]] Prediction predict(MatrixView x, int threads) const;
  };

  /// The one GP, for what only a GP with a global posterior can answer. Otherwise it throws, naming `what`.
  [[nodiscard]] const GlobalPosterior& global(std::string_view what) const;
  [[nodiscard]] const GlobalPosterior& exact(std::string_view what) const;
  [[nodiscard]] bool is_one_exact_gp() const { return members.size() == 1 && is_exact(summary.model); }
  void require_queries(MatrixView x) const;
  [[nodiscard]] std::vector<std::uint8_t> far_rows(MatrixView x) const;

  std::vector<Member> members;
  ModelSummary summary;
};

/// One GP, of any model but the default. For tree-gp, its leaves alone.
Model::State::Member train_member(const Observations& own, const ModelOptions& options);
Model train_tree(const Observations& rows, const ModelOptions& given);

// The default model.

Model train_automatically(const Observations& rows, const ModelOptions& given);
Model train_automatically_at_scale(const Observations& rows, const ModelOptions& given);
/// Of the network that it blends in, or takes as a trend.
ModelOptions network_options(const ModelOptions& given, Index width);

}  // namespace tapegp
