#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <tapegp/autodiff/ops.hpp>

namespace tapegp {

/// How many times faster than network weights a GP's few hyperparameters learn. They are stored as logarithms
/// and may have far to go.
constexpr double hyperparameter_pace = 5;

/// A covariance function, written in tape ops. Points are rows.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// k(aᵢ, bⱼ)
  [[nodiscard]] virtual Var matrix(Var a, Var b) const = 0;
  /// k(aᵢ, aᵢ), as a column
  [[nodiscard]] virtual Var diagonal(Var a) const = 0;
  /// A matrix whose lower triangle is that of matrix(a, a). Override it to save the other half.
  [[nodiscard]] virtual Var gram(Var a) const { return matrix(a, a); }
};

/// The points that a kernel will see.
struct KernelInputs {
  Index columns = 1;
  double spread = 1;  ///< about how far they lie from their centre
};

/// Makes a kernel for one fit, adding its parameters.
using KernelRecipe = std::function<std::unique_ptr<Kernel>(Parameters&, KernelInputs)>;

/// Starting values, in standardised units.
struct StationaryOptions {
  std::optional<double> lengthscale;  ///< by default the points' spread
  double variance = 1;
};

/// variance · profile(|a − b|² / lengthscale²)
KernelRecipe stationary(Profile profile, const StationaryOptions& options = {});
inline KernelRecipe rbf(const StationaryOptions& options = {}) { return stationary(Profile::rbf, options); }

}  // namespace tapegp
