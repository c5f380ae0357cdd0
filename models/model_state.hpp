// Internal: what a Model holds.
#pragma once

#include <tapegp/models/model.hpp>

namespace tapegp {

struct Model::State {
  /// Conditions on the training rows.
  State(std::shared_ptr<const Regressor> trained, ModelSummary known, int threads);
  /// Conditions on further rows.
  State(const State& earlier, std::shared_ptr<const StandardRows> rows, int threads);

  /// Takes the posterior that `make` computes on `conditioning`, raising the jitter until that works.
  void condition(const std::function<Posterior(double jitter)>& make);

  static Var targets_and_noise(const Prior& prior, const Rows& rows, double jitter) {
    return side_by_side(rows.y, 0 * rows.y + prior.noise(rows) + jitter);
  }

  /// The posterior, as constants of another tape.
  Posterior posterior(Tape& tape) const;
  /// A tape for one query of the model.
  [[nodiscard]] Tape open_tape(int threads) const {
    return {regressor->parameters(), open_backend(summary.device, threads), Tape::Mode::prediction};
  }
  void require_queries(MatrixView x) const;
  /// Covers the queries with calls of work(tape, inputs, first row), where a row needs `passes` times a
  /// prediction's memory.
  void for_each_chunk(MatrixView x, int threads, Index passes,
                      const std::function<void(Tape&, Var, Index)>& work) const;

  std::shared_ptr<const Regressor> regressor;
  ModelSummary summary;
  std::vector<std::shared_ptr<const StandardRows>> added;
  int conditioning_threads;
  Index feature_numbers;  ///< about how many a row's features take on a tape
  Tape conditioning;      ///< owns the tensors below
  Tensor anchors, factor, weights, root;
  Tensor observed;  ///< an exact GP's targets_and_noise
  double noise = 0;
};

}  // namespace tapegp
