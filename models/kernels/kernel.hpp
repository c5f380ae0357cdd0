#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <tapegp/autodiff/ops.hpp>

namespace tapegp {

/// How many times faster than network weights a GP's few hyperparameters learn. They may have far to go.
constexpr double hyperparameter_pace = 5;

/// A covariance function, written in tape ops. Points are rows.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// k(aᵢ, bⱼ)
  [[nodiscard]] virtual Var matrix(Var a, Var b) const = 0;
  /// k(aᵢ, aᵢ), as a column
  [[nodiscard]] virtual Var diagonal(Var a) const = 0;

  // Override these only to save time or memory.

  /// A matrix whose lower triangle is that of matrix(a, a).
  [[nodiscard]] virtual Var gram(Var a) const { return matrix(a, a); }
  [[nodiscard]] virtual Var add_matrix(const Consumable& onto, Var a, Var b) const {
    return onto.var() + matrix(a, b);
  }
  [[nodiscard]] virtual Var add_gram(const Consumable& onto, Var a) const { return onto.var() + gram(a); }

  /// For model files: what parse_kernel makes this kernel from, on those columns if any are given. Empty for
  /// a kernel that it does not know.
  [[nodiscard]] virtual std::string expression(std::span<const Index> /*columns*/) const { return {}; }
};

/// What a kernel is told of the points that it will see, which are centred and usually standardised.
struct KernelInputs {
  struct Column {
    double spread = 1;  ///< about how far the points lie from their centre
    double centre = 0;  ///< in the data's units, a point's value is centre + unit · value
    double unit = 1;
    double origin =
        0;  ///< where a linear kernel is 0: the centre, or if nothing is standardised, the data's own 0
    std::string name;  ///< if it has one; the columns that encode one input share its name
    bool continues_input =
        false;  ///< whether it comes from the same input as the column before, as a category's do
    bool shares_length = false;  ///< whether it also has that column's lengthscale
    bool is_indicator = false;   ///< of one level of a category
  };

  /// The first column of each input, and then the count of all.
  [[nodiscard]] std::vector<Index> input_starts() const;

  std::vector<Column> columns;
  double variance_unit = 1;   ///< a covariance of 1, in the target's units
  double mean = 0;            ///< of the targets as the model sees them
  double variance = 1;        ///< likewise: what a kernel's variance should start at
  bool are_features = false;  ///< whether the points are a network's features
  bool is_factor = false;     ///< whether it multiplies a kernel that already has a variance
  Index latents = 1;          ///< how many functions share the kernel
};

/// Makes a kernel for one fit, adding its parameters.
using KernelRecipe = std::function<std::unique_ptr<Kernel>(Parameters&, const KernelInputs&)>;

KernelRecipe operator+(KernelRecipe left, KernelRecipe right);
KernelRecipe operator*(KernelRecipe left, KernelRecipe right);
/// The kernel on those inputs alone, counted from 0.
KernelRecipe on_columns(std::vector<Index> columns, KernelRecipe kernel);

}  // namespace tapegp
