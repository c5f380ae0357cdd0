#pragma once

#include <tapegp/models/gp/formulas.hpp>
#include <tapegp/models/model.hpp>

namespace tapegp {

class GaussianProcess;
class Regressor;

/// How large each approximation is. An inference reads its own.
struct InferenceSizes {
  Index inducing = 0;
  Index neighbours = 0;
  Index leaf_size = 0;
};

/// A trained regressor, to be given its rows.
struct Conditioning {
  std::shared_ptr<const Regressor> regressor;
  ModelSummary summary;
  int threads = 0;
  Archive* saved = nullptr;  ///< in loading, what the posterior has saved of itself
};

/// A way to infer f from rows: the loss that trains it, and the posterior that predicts.
class Inference {
 public:
  virtual ~Inference() = default;

  /// As it is registered.
  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual InferenceSizes sizes() const { return {}; }
  /// Whether it conditions on rows exactly, so that it keeps them all, on every rank, and needs Gaussian
  /// noise.
  [[nodiscard]] virtual bool needs_rows() const = 0;
  /// About how many numbers it holds at most, with that many rows in all and in a step.
  [[nodiscard]] virtual double numbers_held(double rows, double features, double batch,
                                            double blocks) const = 0;

  /// Adds any of its own, starting them from a sample of the features. In loading there is no sample.
  virtual void add_parameters(Parameters& /*parameters*/, const KernelInputs& /*inputs*/,
                              MatrixView /*sample*/, Random& /*random*/) {}
  /// The loss per row, from a batch out of `total_rows`.
  [[nodiscard]] virtual Var loss(const Prior& prior, const Likelihood& likelihood, const Rows& batch,
                                 Index total_rows, double jitter) const = 0;
  /// Empty if there is no distribution to take such steps on.
  [[nodiscard]] virtual NaturalStep natural_step(Index /*total_rows*/, bool /*is_conjugate*/) const {
    return {};
  }

  [[nodiscard]] virtual std::shared_ptr<const GaussianProcess> condition(Conditioning trained) const = 0;
};

using InferenceRecipe = std::function<std::unique_ptr<Inference>(const InferenceSizes&)>;

}  // namespace tapegp
