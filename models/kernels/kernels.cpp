#include <numbers>

#include <tapegp/models/kernels/built_in.hpp>

namespace tapegp {
namespace {

using Numbers = std::vector<double>;

class Stationary : public BuiltIn {
 public:
  Stationary(Declarer& add, Profile profile)
      : Stationary(add, profile, add.length("lengthscale", add.options.lengthscale)) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override { return add_matrix(Var(), a, b); }
  [[nodiscard]] Var gram(Var a) const override { return add_gram(Var(), a); }
  [[nodiscard]] Var diagonal(Var a) const override { return for_each_row(a, a.tape()(variance_)); }
  [[nodiscard]] Var add_matrix(const Consumable& onto, Var a, Var b) const override {
    return covariance(profile_, a.tape()(variance_), scales(by_column(a, lengthscale_)), embed(a), embed(b),
                      onto);
  }
  [[nodiscard]] Var add_gram(const Consumable& onto, Var a) const override {
    return lower_covariance(profile_, a.tape()(variance_), scales(by_column(a, lengthscale_)), embed(a),
                            onto);
  }

 protected:
  Stationary(Declarer& add, Profile profile, Parameter lengthscale)
      : BuiltIn(add), profile_(profile), lengthscale_(lengthscale), variance_(add.variance()) {}

  [[nodiscard]] virtual Var embed(Var points) const { return points; }
  [[nodiscard]] virtual Var scales(Var lengthscale) const { return lengthscale; }

 private:
  Profile profile_;
  Parameter lengthscale_;
  Parameter variance_;
};

/// The RBF kernel of points wound round circles.
class Periodic final : public Stationary {
 public:
  explicit Periodic(Declarer& add)
      : Stationary(add, Profile::rbf,
                   add.positive("lengthscale", add.options.lengthscale, 1, Numbers(add.units().size(), 1))),
        period_(add.length("period", add.options.period)) {}

 private:
  [[nodiscard]] Var embed(Var points) const override {
    const Var angle = points * (2 * std::numbers::pi / by_column(points, period_));
    return side_by_side(sin(angle), cos(angle));
  }
  [[nodiscard]] Var scales(Var lengthscale) const override {
    return lengthscale.cols() == 1 ? lengthscale : side_by_side(lengthscale, lengthscale);
  }

  Parameter period_;
};

class RationalQuadratic final : public BuiltIn {
 public:
  explicit RationalQuadratic(Declarer& add)
      : BuiltIn(add),
        lengthscale_(add.length("lengthscale", add.options.lengthscale)),
        variance_(add.variance()),
        alpha_(add.positive("alpha", add.options.alpha, 1)) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override {
    Tape& tape = a.tape();
    const Var alpha = tape(alpha_);
    const Var scaled_r2 =
        covariance(Profile::squared_distance, 0.5 / alpha, by_column(a, lengthscale_), a, b);
    return tape(variance_) * exp(-alpha * log1p(scaled_r2));
  }
  [[nodiscard]] Var diagonal(Var a) const override { return for_each_row(a, a.tape()(variance_)); }

 private:
  Parameter lengthscale_, variance_, alpha_;
};

class Linear final : public BuiltIn {
 public:
  explicit Linear(Declarer& add)
      : BuiltIn(add),
        variance_(add.variance(per_squared(add.units()), std::pow(add.overall_spread(), -2))),
        origin_(add.origin()) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override {
    Tape& tape = a.tape();
    return matmul((a - tape(origin_)) * by_column(a, variance_), transpose(b - tape(origin_)));
  }
  [[nodiscard]] Var diagonal(Var a) const override {
    return sum(square(a - a.tape()(origin_)) * by_column(a, variance_), Per::row);
  }

 private:
  static Numbers per_squared(Numbers units) {
    for (double& unit : units) unit = 1 / (unit * unit);
    return units;
  }

  Parameter variance_, origin_;
};

class Constant final : public Kernel {
 public:
  explicit Constant(Declarer& add) : variance_(add.variance()) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override {
    return diagonal(a) * a.tape().constant(1, {1, b.rows(), b.shape().batch});
  }
  [[nodiscard]] Var diagonal(Var a) const override { return for_each_row(a, a.tape()(variance_)); }

  [[nodiscard]] std::string expression(std::span<const Index> /*columns*/) const override {
    return "constant";
  }

 private:
  Parameter variance_;
};

}  // namespace

KernelRecipe rbf(const KernelOptions& options) {
  return built_in_recipe<Stationary>("rbf", options, Profile::rbf);
}
KernelRecipe matern12(const KernelOptions& options) {
  return built_in_recipe<Stationary>("matern12", options, Profile::matern12);
}
KernelRecipe matern32(const KernelOptions& options) {
  return built_in_recipe<Stationary>("matern32", options, Profile::matern32);
}
KernelRecipe matern52(const KernelOptions& options) {
  return built_in_recipe<Stationary>("matern52", options, Profile::matern52);
}
KernelRecipe rational_quadratic(const KernelOptions& options) {
  return built_in_recipe<RationalQuadratic>("rational_quadratic", options);
}
KernelRecipe periodic(const KernelOptions& options) { return built_in_recipe<Periodic>("periodic", options); }
KernelRecipe linear(const KernelOptions& options) { return built_in_recipe<Linear>("linear", options); }
KernelRecipe constant(const KernelOptions& options) { return built_in_recipe<Constant>("constant", options); }

}  // namespace tapegp
