// The built-in kernels. Below, r is the distance between two points, in lengthscales.
#pragma once

#include <tapegp/models/kernels/kernel.hpp>

namespace tapegp {

/// Starting values, in the data's units; each is one number, or where `ard` applies, one for each column. A
/// length that is shared by columns with different standard deviations is in standard deviations.
struct KernelOptions {
  std::vector<double>
      lengthscale;               ///< by default the points' spread; for `periodic` it has no unit, and is 1
  std::vector<double> variance;  ///< by default the target's; in a product, later factors' is fixed, at 1
  std::vector<double> period;    ///< of `periodic`; by default the points' spread
  std::vector<double> alpha;     ///< of `rational_quadratic`; by default 1
  bool ard = false;              ///< a lengthscale and period, or for `linear` a variance, for each column
  std::optional<Index>
      terms;  ///< the components of `spectral_mixture`, the order of `additive`, or the rank of `coregion`
};

KernelRecipe rbf(const KernelOptions& options = {});       ///< variance · exp(−r²/2)
KernelRecipe matern12(const KernelOptions& options = {});  ///< variance · exp(−r)
KernelRecipe matern32(const KernelOptions& options = {});  ///< variance · (1 + √3 r) exp(−√3 r)
KernelRecipe matern52(const KernelOptions& options = {});  ///< variance · (1 + √5 r + 5r²/3) exp(−√5 r)
/// variance · (1 + r² / 2α)^−α
KernelRecipe rational_quadratic(const KernelOptions& options = {});
/// variance · exp(−2 Σ sin²(π (a − b) / period) / lengthscale²), summed over the columns
KernelRecipe periodic(const KernelOptions& options = {});
/// Σ variance · (a − origin)(b − origin), summed over the columns
KernelRecipe linear(const KernelOptions& options = {});
KernelRecipe constant(const KernelOptions& options = {});  ///< variance

/// Σ variance · exp(−r²/2) · cos(2π Σ (a − b) / period), over 3 components by default. Each has a lengthscale
/// and a period for each column; starting values are one for each component.
KernelRecipe spectral_mixture(const KernelOptions& options = {});
/// For each order up to 1 by default: its variance times the mean, over the sets of that many inputs, of the
/// product of their RBF kernels.
KernelRecipe additive(const KernelOptions& options = {});
/// (W Wᵀ + diag(variance))[a, b] on the levels of one category, where W has 1 column by default. Times
/// another kernel, it lets related outputs or tasks inform each other.
KernelRecipe coregion(const KernelOptions& options = {});

/// Matérn 5/2 + Matérn 1/2, each with a lengthscale for each column: a kernel that suits most tables.
inline KernelRecipe smooth_and_rough() { return matern52({.ard = true}) + matern12({.ard = true}); }

}  // namespace tapegp
