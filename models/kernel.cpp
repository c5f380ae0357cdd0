#include <tapegp/engine/require.hpp>
#include <tapegp/models/kernel.hpp>

namespace tapegp {
namespace {

class Stationary final : public Kernel {
 public:
  Stationary(Parameters& parameters, Profile profile, double lengthscale, double variance)
      : profile_(profile),
        log_lengthscale_(
            parameters.add("kernel.log_lengthscale", std::log(lengthscale), hyperparameter_pace)),
        log_variance_(parameters.add("kernel.log_variance", std::log(variance), hyperparameter_pace)) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override {
    return covariance(profile_, variance(a.tape()), lengthscale(a.tape()), a, b);
  }
  [[nodiscard]] Var gram(Var a) const override {
    return lower_covariance(profile_, variance(a.tape()), lengthscale(a.tape()), a);
  }
  [[nodiscard]] Var diagonal(Var a) const override {
    return a.tape().constant(1, {a.rows(), 1, a.shape().batch}) * variance(a.tape());
  }

 private:
  Var lengthscale(Tape& tape) const { return exp(tape(log_lengthscale_)); }
  Var variance(Tape& tape) const { return exp(tape(log_variance_)); }

  Profile profile_;
  Parameter log_lengthscale_;
  Parameter log_variance_;
};

}  // namespace

KernelRecipe stationary(Profile profile, const StationaryOptions& options) {
  for (const double value : {options.lengthscale.value_or(1), options.variance}) {
    require<OptionError>(value > 0 && std::isfinite(value),
                         "a kernel's lengthscale and variance must be above 0, not {}", value);
  }
  return [=](Parameters& parameters, KernelInputs inputs) {
    return std::make_unique<Stationary>(parameters, profile, options.lengthscale.value_or(inputs.spread),
                                        options.variance);
  };
}

}  // namespace tapegp
