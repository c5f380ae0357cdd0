// The Gaussian-process formulas, on points z that may be raw inputs or learnt features.
#pragma once

#include <memory>

#include <tapegp/data/scaler.hpp>
#include <tapegp/models/cumulative_link.hpp>
#include <tapegp/models/kernel.hpp>
#include <tapegp/models/mlp.hpp>
#include <tapegp/models/training.hpp>

namespace tapegp {

enum class Mean : std::uint8_t { zero, constant, linear };
constexpr std::array<std::string_view, 3> mean_names{"zero", "constant", "linear"};

/// Observed rows.
struct Rows {
  Var z;
  Var y;
  Var known_noise;  ///< each row's own variance, if any is known
};

/// y = f(z) + noise, where f has the given mean and kernel.
class Prior {
 public:
  /// `target` gives the units in which people see the parameters.
  Prior(Parameters& parameters, const KernelRecipe& kernel, Mean mean, const KernelInputs& inputs,
        Scaler target = {});

  /// Lets the noise vary with z, by a small network that trains with the rest.
  void add_noise_head(Parameters& parameters, Index features, Random& random);

  /// Makes y one of these ascending classes, which f + noise falls into. For variational inference only.
  void add_classes(Parameters& parameters, std::span<const double> classes) {
    link_.emplace(parameters, classes);
  }

  [[nodiscard]] const Kernel& kernel() const { return *kernel_; }
  [[nodiscard]] const std::optional<CumulativeLink>& link() const { return link_; }

  // The kernel's results, with their shapes checked: a wrong one could broadcast unnoticed.
  [[nodiscard]] Var covariance(Var a, Var b) const;
  [[nodiscard]] Var gram(Var a) const;
  [[nodiscard]] Var variance(Var a) const;

  /// A column, or one number for all.
  [[nodiscard]] Var mean(Var z) const;
  /// The learnt variance: a column, or one number for all.
  [[nodiscard]] Var noise(Var z) const;
  [[nodiscard]] Var noise(const Rows& rows) const;
  /// E log p(y | f) for each row.
  [[nodiscard]] Var expected_log_likelihood(const Rows& rows, const Moments& f) const;

 private:
  std::unique_ptr<Kernel> kernel_;
  std::optional<Parameter> level_;
  std::optional<Parameter> slopes_;
  Parameter noise_;
  std::optional<Mlp> noise_head_;
  std::optional<CumulativeLink> link_;
};

/// What is known of f, through whitened values v = L⁻¹(u − mean) at the anchors: v ~ N(weights, S Sᵀ). For
/// the exact GP, u is the observed y, so S is absent.
struct Posterior {
  Var anchors;
  Triangle factor;  ///< L, of u's prior covariance
  Var weights;
  Triangle root;  ///< S
};

/// k(z, anchors) L⁻ᵀ, which takes whitened values to f(z).
Var projection(const Prior& prior, const Posterior& posterior, Var z);
Moments marginals(const Prior& prior, const Posterior& posterior, Var z, Var projected);
inline Moments marginals(const Prior& prior, const Posterior& posterior, Var z) {
  return marginals(prior, posterior, z, projection(prior, posterior, z));
}
Moments joint(const Prior& prior, const Posterior& posterior, Var z);
/// An exact GP's posterior given more rows, in O(n²) each.
Posterior extended(const Prior& prior, const Posterior& posterior, const Rows& rows, double jitter);

/// The diagonal of (L Lᵀ)⁻¹, as a constant.
Var inverse_diagonal(const Triangle& factor);

/// A way to infer f from rows.
class Inference {
 public:
  virtual ~Inference() = default;

  /// The loss per row, from a batch out of `total_rows`.
  [[nodiscard]] virtual Var loss(const Prior& prior, const Rows& batch, Index total_rows,
                                 double jitter) const = 0;
  /// The posterior given every row, which `all_rows` makes if they are needed.
  [[nodiscard]] virtual Posterior posterior(const Prior& prior, Tape& tape,
                                            const std::function<Rows()>& all_rows, double jitter) const = 0;
  /// Empty if there is no distribution to take such steps on.
  [[nodiscard]] virtual NaturalStep natural_step(Index /*total_rows*/) const { return {}; }
};

/// The exact GP. Its loss is the batch's negative log marginal likelihood.
class ExactInference final : public Inference {
 public:
  [[nodiscard]] Var loss(const Prior& prior, const Rows& batch, Index total_rows,
                         double jitter) const override;
  [[nodiscard]] Posterior posterior(const Prior& prior, Tape& tape, const std::function<Rows()>& all_rows,
                                    double jitter) const override;
};

/// The sparse variational GP (Hensman, Fusi and Lawrence, 2013), whitened. Its loss is the negative ELBO.
class VariationalInference final : public Inference {
 public:
  /// Starts with q(u) equal to the prior.
  VariationalInference(Parameters& parameters, MatrixView inducing_points, const KernelInputs& inputs);

  [[nodiscard]] Var loss(const Prior& prior, const Rows& batch, Index total_rows,
                         double jitter) const override;
  [[nodiscard]] Posterior posterior(const Prior& prior, Tape& tape, const std::function<Rows()>& all_rows,
                                    double jitter) const override;
  [[nodiscard]] NaturalStep natural_step(Index total_rows) const override;

 private:
  Parameter points_;
  Parameter mean_;
  Parameter root_;
};

}  // namespace tapegp
