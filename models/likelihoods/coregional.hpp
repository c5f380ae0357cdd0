#pragma once

#include <numbers>

#include <tapegp/models/gp/formulas.hpp>

namespace tapegp {

/// Several outputs: y = W f + noise, with as many latent functions as outputs. As those share a kernel, the
/// outputs' covariance is W Wᵀ times that kernel, which is the intrinsic coregionalisation model. The noise
/// has a full covariance Σ, so one output's surprise in a row tells of another's that is missing.
class CoregionalLikelihood final : public Likelihood {
 public:
  static constexpr std::string_view key = "coregional";

  /// The outputs have been standardised.
  CoregionalLikelihood(Parameters& parameters, const LikelihoodInputs& inputs)
      : Likelihood(parameters), outputs_(inputs.outputs) {
    constexpr double first_noise_sd = 0.5;
    require(outputs_ >= 2, "the coregional likelihood needs several outputs");
    parameters.require_room({outputs_, outputs_});
    const auto diagonal_of = [&](double value) {
      std::vector<double> matrix(outputs_ * outputs_);
      for (Index k = 0; k < outputs_; ++k) matrix[k * outputs_ + k] = value;
      return matrix;
    };
    mixing_ = parameters.add("outputs.mixing", {outputs_, outputs_}, diagonal_of(1), {.pace = 2});
    noise_ =
        parameters.add("outputs.noise", {outputs_}, std::vector(outputs_, first_noise_sd * first_noise_sd),
                       {.positive = true, .pace = hyperparameter_pace});
    noise_slopes_ = parameters.add("outputs.noise_slopes", {outputs_, outputs_}, diagonal_of(0), {.pace = 2});
  }

  [[nodiscard]] Index latents() const override { return outputs_; }
  [[nodiscard]] Index outputs() const override { return outputs_; }
  [[nodiscard]] bool takes_raw_targets() const override { return true; }

  [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
    return expected_log_density(rows, {f, 0 * f});
  }

  // −½ (rᵀ Σ⁻¹ r + tr(Σ⁻¹ W V Wᵀ) + log det 2πΣ), over the outputs that a row has.
  [[nodiscard]] Var expected_log_density(const Rows& rows, const Moments& f) const override {
    Tape& tape = f.mean.tape();
    const Index n = f.mean.rows();
    // With gaps each row has its own Σ, so the rows make a batch. A missing output is then apart from the
    // rest, with variance 1 and no error.
    const Shape by_row = rows.present ? Shape{outputs_, 1, n} : Shape{outputs_, n};
    const auto as_columns = [&](Var values) { return reshape(transpose(values), by_row); };
    const Var has = rows.present ? as_columns(rows.present) : tape.constant(1, {outputs_});
    const Triangle root = cholesky(add_diagonal(outer(has * noise_root(tape)), where(has, least_noise, 1)));
    const Var errors = solve(root, has * as_columns(rows.y - mixed(f.mean)));
    const Var reach = transpose(sum_of_squares(solve(root, has * tape(mixing_)), Per::column));
    const Var twice_misfit =
        sum(square(errors) + reach * as_columns(f.variance) + has * std::log(2 * std::numbers::pi),
            Per::column) +
        log_determinant(root);
    return reshape(-0.5 * twice_misfit, {n});
  }

  [[nodiscard]] Moments given(Var /*z*/, Var f) const override {
    return {mixed(f), transpose(sum_of_squares(noise_root(f.tape()), Per::row)) + least_noise};
  }
  [[nodiscard]] Moments predictive(Var z, const Moments& f) const override {
    const Moments y = given(z, f.mean);
    return {y.mean, y.variance + matmul(relu(f.variance), transpose(square(z.tape()(mixing_))))};
  }
  [[nodiscard]] std::string_view name() const override { return key; }

 private:
  static constexpr double least_noise = 1e-6;  // outputs can be equal, or add up

  [[nodiscard]] Var mixed(Var f) const { return matmul(f, transpose(f.tape()(mixing_))); }
  /// Of Σ. Each output's noise is its own, plus shares of the earlier outputs'.
  [[nodiscard]] Var noise_root(Tape& tape) const {
    const Var slopes = tape(noise_slopes_);
    return add_diagonal(tril(slopes), 1 - diagonal(slopes)) * transpose(sqrt(tape(noise_)));
  }

  Index outputs_;
  Parameter mixing_, noise_, noise_slopes_;
};

}  // namespace tapegp
