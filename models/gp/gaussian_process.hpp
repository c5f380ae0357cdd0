#pragma once

#include <tapegp/models/component.hpp>
#include <tapegp/models/gp/regressor.hpp>
#include <tapegp/models/inference/inference.hpp>

namespace tapegp {

/// A trained regressor, given its rows. Each inference derives its own posterior from it.
class GaussianProcess : public Component, public std::enable_shared_from_this<GaussianProcess> {
 public:
  static constexpr std::string_view key = "gp";
  static SharedComponent load(Archive archive, const Loading& loading);

  [[nodiscard]] Prediction predict(MatrixView x, int threads) const final;
  [[nodiscard]] Prediction predict_given(MatrixView /*x*/, const Prediction& of_gp,
                                         int /*threads*/) const final {
    return of_gp;
  }
  void save(Archive archive) const final;
  [[nodiscard]] const GaussianProcess& first_gp() const final { return *this; }
  [[nodiscard]] Index classes() const final { return summary.classes; }
  [[nodiscard]] bool is_one_gp() const final { return true; }

  /// If every prediction draws on one posterior.
  [[nodiscard]] virtual const GlobalPosterior* global() const { return nullptr; }
  [[nodiscard]] virtual bool can_leave_out() const { return false; }
  /// Each of the last few training rows, predicted from all the others with the same parameters.
  [[nodiscard]] virtual Prediction leave_out_last(Index count, int threads) const;
  /// For each query, the chance of a target at or below its value, as the likelihood gives it.
  [[nodiscard]] std::vector<double> distribution(MatrixView x, std::span<const double> y, int threads) const;

  /// A tape for one query of the model.
  [[nodiscard]] Tape open_tape(int threads) const {
    return {regressor->parameters(), open_backend(summary.device, threads), Tape::Mode::prediction};
  }
  /// Covers some rows with calls of work(tape, first, count), where a row needs `passes` times a prediction's
  /// memory.
  using Work = std::function<void(Tape&, Index, Index)>;
  void for_each_chunk(Index rows, int threads, Index passes, const Work& work) const;
  /// Of an observation at z, where the noise is Gaussian. An exact GP's jitter is noise like any other.
  [[nodiscard]] Var noise(Var z) const;
  /// Reads the moments of f, with Gaussian noise, into `out` from row `first` on, in the target's units.
  void report_with_noise(const Moments& f, Var noise, Index first, Prediction& out) const;

  std::shared_ptr<const Regressor> regressor;
  ModelSummary summary;
  int conditioning_threads;    ///< another count could change the last bits
  std::vector<double> metric;  ///< of the features, if it has looked for neighbours

 protected:
  explicit GaussianProcess(Conditioning trained);

  /// Of f.
  [[nodiscard]] virtual Moments moments(Var z) const = 0;
  virtual void for_each_query_chunk(Index rows, int threads, const Work& work) const {
    for_each_chunk(rows, threads, 1, work);
  }
  /// What `Conditioning::saved` will hold.
  virtual void save_posterior(Archive archive) const;
  /// Completes the summary, once the jitter is known.
  void summarise();

  Tape conditioning_;  ///< owns what lasts
  Index numbers_per_query_;
  Index shared_bytes_ = 0;

 private:
  /// The moments of y, and the variance of f.
  /// In the data's units. That share of the latent variance is still to be added to y's.
  void report(const Moments& y, Var latent_variance, double latent_share, Index first, Prediction& out) const;
  void report_outputs(Var z, const Moments& f, Index first, Prediction& out) const;
  [[nodiscard]] double jitter_as_noise() const {
    return regressor->inference().needs_rows() ? summary.jitter : 0;
  }
};

}  // namespace tapegp
