#pragma once

#include <numbers>

#include <tapegp/models/kernels/kernel.hpp>
#include <tapegp/models/likelihoods/noise.hpp>

namespace tapegp {

/// y = f + noise with heavy tails, so that a few wild targets do not pull f. Its degrees of freedom ν are
/// above 2, for a finite variance.
class StudentTLikelihood final : public Likelihood {
 public:
  static constexpr std::string_view key = "student-t";

  StudentTLikelihood(Parameters& parameters, const LikelihoodInputs& inputs)
      : Likelihood(parameters),
        squared_scale_(parameters, inputs),
        excess_(parameters.add("freedom_above_2", 2, {.positive = true, .pace = hyperparameter_pace})) {}

  [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
    const Var nu = 2 + f.tape()(excess_);
    const Var spread = nu * squared_scale_.of(rows);
    const Var constant = lgamma((nu + 1) / 2) - lgamma(nu / 2) - 0.5 * log(std::numbers::pi * spread);
    return constant - (nu + 1) / 2 * log1p(square(rows.y - f) / spread);
  }
  [[nodiscard]] Moments given(Var z, Var f) const override {
    return {f, squared_scale_.at(z) * (1 + 2 / f.tape()(excess_))};
  }
  [[nodiscard]] Moments predictive(Var z, const Moments& f) const override {
    return {f.mean, f.variance + given(z, f.mean).variance};
  }
  [[nodiscard]] std::string_view name() const override { return key; }

 private:
  Noise squared_scale_;
  Parameter excess_;
};

}  // namespace tapegp
