// The likelihoods of classes that have no order: Bernoulli and softmax.
#pragma once

#include <numeric>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/likelihoods/likelihood.hpp>

namespace tapegp {

constexpr Index most_labels = 1000;

/// A column for each class, with 1 in each row's own.
inline Var one_hot(Var classes_of_rows, Index count) {
  const Var codes = transpose(cumsum(classes_of_rows.tape().constant(1, {count}))) - 1;
  return relu(1 - abs(classes_of_rows - codes));
}

/// A target that is a class, by its number from 0.
class Labels : public Likelihood {
 public:
  Labels(Parameters& parameters, const LikelihoodInputs& inputs) : Likelihood(parameters) {
    const std::vector<double> met = inputs.distinct_targets();
    require(!met.empty() && met.back() < most_labels,
            "classes are numbered from 0, and there can be at most {}", most_labels);
    codes_.resize(static_cast<std::size_t>(std::max(1.0, met.back())) + 1);
    std::ranges::iota(codes_, 0);
  }

  [[nodiscard]] bool takes_raw_targets() const final { return true; }
  [[nodiscard]] bool has_labels() const final { return true; }
  [[nodiscard]] std::span<const double> classes() const final { return codes_; }
  [[nodiscard]] std::string_view objection_to(double y) const final {
    return y >= 0 && y == std::floor(y) ? "" : "must be the number of a class, from 0";
  }

 private:
  std::vector<double> codes_;
};

/// P(y = 1) = sigmoid(f)
class BernoulliLikelihood final : public Labels {
 public:
  static constexpr std::string_view key = "bernoulli";

  BernoulliLikelihood(Parameters& parameters, const LikelihoodInputs& inputs) : Labels(parameters, inputs) {
    require(classes().size() == 2, "the bernoulli likelihood is for 2 classes, but there are {}; use softmax",
            classes().size());
  }

  [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
    return -softplus((1 - 2 * rows.y) * f);
  }
  [[nodiscard]] Moments given(Var /*z*/, Var f) const override {
    return {sigmoid(f), sigmoid(f) * sigmoid(-f)};
  }
  [[nodiscard]] Var probabilities(Var /*z*/, const Moments& f) const override {
    return side_by_side(expectation(f, [](Var value) { return sigmoid(-value); }), expectation(f, sigmoid));
  }
  [[nodiscard]] std::string_view name() const override { return key; }
};

/// P(y = k) ∝ exp(fₖ), with a latent function for each class. No quadrature reaches so many dimensions, so
/// its integrals are means over draws.
class SoftmaxLikelihood final : public Labels {
 public:
  static constexpr std::string_view key = "softmax";
  static constexpr Index draws_in_training = 8;

  SoftmaxLikelihood(Parameters& parameters, const LikelihoodInputs& inputs)
      : Labels(parameters, inputs), arena_(parameters.backend()) {
    // Every query gets the same, so that none depends on which others come with it. Opposite pairs cancel
    // most of the error.
    constexpr Index pairs = 64;
    Random random(0);
    std::vector<double> draws(2 * pairs * latents());
    for (Index i = 0; i < pairs * latents(); ++i)
      draws[pairs * latents() + i] = -(draws[i] = random.normal());
    fixed_draws_ = arena_.copy_of(draws, {1, latents(), 2 * pairs}, parameters.dtype());
  }

  [[nodiscard]] Index latents() const override { return std::ssize(classes()); }
  [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
    return sum(one_hot(rows.y, latents()) * f, Per::row) - logsumexp(f, Per::row);
  }
  [[nodiscard]] Var expected_log_density(const Rows& rows, const Moments& f) const override {
    const Var draws = standard_normal(f.mean.tape(), {f.mean.rows(), latents(), draws_in_training / 2});
    return mean(log_density(rows, at_draws(f, draws)) + log_density(rows, at_draws(f, -draws)), Per::entry) /
           2;
  }
  /// Of being each class.
  [[nodiscard]] Moments given(Var /*z*/, Var f) const override {
    const Var p = softmax(f);
    return {p, p * (1 - p)};
  }
  [[nodiscard]] Var probabilities(Var z, const Moments& f) const override {
    return mean(softmax(at_draws(f, z.tape().constant(fixed_draws_))), Per::entry);
  }
  [[nodiscard]] std::string_view name() const override { return key; }

 private:
  static Var at_draws(const Moments& f, Var draws) { return f.mean + sd_of(f) * draws; }

  Arena arena_;
  Tensor fixed_draws_;
};

}  // namespace tapegp
