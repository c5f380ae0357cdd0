// The Gaussian-process formulas, on points z that may be raw inputs or learnt features.
#pragma once

#include <memory>

#include <tapegp/models/kernel.hpp>

namespace tapegp {

/// y = f(z) + noise, where f has a constant mean and the given kernel.
class Prior {
 public:
  /// The noise variance starts at `noise`, and training keeps it above `least_noise`.
  Prior(Parameters& parameters, std::unique_ptr<Kernel> kernel, double noise, double least_noise);

  // The kernel's results, with their shapes checked: a wrong one could broadcast unnoticed.
  [[nodiscard]] Var covariance(Var a, Var b) const;
  [[nodiscard]] Var gram(Var a) const;
  [[nodiscard]] Var variance(Var a) const;

  Var mean(Tape& tape) const { return tape(mean_); }
  Var noise(Tape& tape) const { return exp(tape(log_noise_)) + least_noise_; }

 private:
  std::unique_ptr<Kernel> kernel_;
  Parameter mean_;
  Parameter log_noise_;
  double least_noise_;
};

/// What is known of f, through whitened values v = L⁻¹(u − mean) at the anchors: v ~ N(weights, S Sᵀ). For
/// the exact GP, u is the observed y, so S is absent.
struct Posterior {
  Var anchors;
  Triangle factor;  ///< L, of u's prior covariance
  Var weights;
  Triangle root;  ///< S
};

/// The mean and variance of f at each point, as columns.
struct Marginals {
  Var mean;
  Var variance;
};

Marginals marginals(const Prior& prior, const Posterior& posterior, Var z);

/// A way to infer f from rows (z, y).
class Inference {
 public:
  virtual ~Inference() = default;

  /// The loss per row, from a batch out of `total_rows`.
  [[nodiscard]] virtual Var loss(const Prior& prior, Var z, Var y, Index total_rows, double jitter) const = 0;
  /// The posterior given every row. `rows` makes (z, y), if they are needed.
  using Rows = std::function<std::pair<Var, Var>()>;
  [[nodiscard]] virtual Posterior posterior(const Prior& prior, Tape& tape, const Rows& rows,
                                            double jitter) const = 0;
};

/// The exact GP. Its loss is the batch's negative log marginal likelihood.
class ExactInference final : public Inference {
 public:
  [[nodiscard]] Var loss(const Prior& prior, Var z, Var y, Index total_rows, double jitter) const override;
  [[nodiscard]] Posterior posterior(const Prior& prior, Tape& tape, const Rows& rows,
                                    double jitter) const override;
};

/// The sparse variational GP (Hensman, Fusi and Lawrence, 2013), whitened. Its loss is the negative ELBO.
class VariationalInference final : public Inference {
 public:
  /// Starts with q(u) equal to the prior.
  VariationalInference(Parameters& parameters, MatrixView inducing_points);

  [[nodiscard]] Var loss(const Prior& prior, Var z, Var y, Index total_rows, double jitter) const override;
  [[nodiscard]] Posterior posterior(const Prior& prior, Tape& tape, const Rows& rows,
                                    double jitter) const override;

 private:
  Parameter points_;
  Parameter mean_;
  Parameter root_;
};

}  // namespace tapegp
