// The Gaussian-process formulas, on points z that may be raw inputs or learnt features.
#pragma once

#include <tapegp/models/kernels/kernel.hpp>
#include <tapegp/models/likelihoods/likelihood.hpp>
#include <tapegp/models/options.hpp>

namespace tapegp {

/// f ~ GP(mean, kernel)
class Prior {
 public:
  /// `target` gives the units in which people see the parameters.
  Prior(Parameters& parameters, const KernelRecipe& kernel, Mean mean, const KernelInputs& inputs,
        Scaler target = {});

  [[nodiscard]] const Kernel& kernel() const { return *kernel_; }

  // The kernel's results, with their shapes checked: a wrong one could broadcast unnoticed.
  [[nodiscard]] Var covariance(Var a, Var b) const;
  [[nodiscard]] Var gram(Var a) const;
  [[nodiscard]] Var variance(Var a) const;

  /// A column, or one number for all.
  [[nodiscard]] Var mean(Var z) const;

 private:
  std::unique_ptr<Kernel> kernel_;
  std::optional<Parameter> level_;
  std::optional<Parameter> slopes_;
};

/// What is known of f, through whitened values v = L⁻¹(u − mean) at the anchors: v ~ N(weights, S Sᵀ). For
/// the exact GP, u is the observed y, so S is absent. Several latent functions each have a column of weights,
/// and a matrix of the batch S.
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
/// The variance of each row's Gaussian noise, learnt and known.
Var noise_of(const Likelihood& likelihood, const Rows& rows);
/// Given rows whose noise is Gaussian, with those variances.
Posterior exact_posterior(const Prior& prior, const Rows& rows, Var noise);
/// The same given more rows, in O(n²) each.
Posterior extended(const Prior& prior, const Posterior& posterior, const Rows& rows, Var noise);

/// The diagonal of (L Lᵀ)⁻¹, as a constant.
Var inverse_diagonal(const Triangle& factor);
/// a aᵀ
inline Var outer(Var a) { return matmul(a, transpose(a)); }

}  // namespace tapegp
