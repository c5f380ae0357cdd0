#pragma once

#include <numbers>

#include <tapegp/models/likelihoods/noise.hpp>

namespace tapegp {

/// y = f + normal noise
class Gaussian final : public Likelihood {
 public:
  static constexpr std::string_view key = "gaussian";

  Gaussian(Parameters& parameters, const LikelihoodInputs& inputs)
      : Likelihood(parameters), noise_(parameters, inputs) {}

  [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
    return expected_log_density(rows, {f, f.tape().constant(0)});
  }
  [[nodiscard]] Moments given(Var z, Var f) const override { return {f, noise_.at(z)}; }

  [[nodiscard]] Var expected_log_density(const Rows& rows, const Moments& f) const override {
    const Var variance = noise_.of(rows);
    return -0.5 * (log(2 * std::numbers::pi * variance) + (square(rows.y - f.mean) + f.variance) / variance);
  }
  [[nodiscard]] Moments predictive(Var z, const Moments& f) const override {
    return {f.mean, f.variance + noise_.at(z)};
  }

  [[nodiscard]] Var gaussian_noise(Var z) const override { return noise_.at(z); }
  [[nodiscard]] std::string_view name() const override { return key; }

 private:
  Noise noise_;
};

}  // namespace tapegp
