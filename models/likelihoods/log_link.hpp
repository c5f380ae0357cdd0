// The likelihoods of counts and of positive amounts: Poisson, negative binomial and gamma.
#pragma once

#include <cmath>

#include <tapegp/models/kernels/kernel.hpp>
#include <tapegp/models/likelihoods/likelihood.hpp>

namespace tapegp {

/// A target whose mean is exp(f).
class LogLink : public Likelihood {
 public:
  using Likelihood::Likelihood;

  [[nodiscard]] bool takes_raw_targets() const final { return true; }
  [[nodiscard]] TargetRange range() const final { return {.lowest = 0}; }

 protected:
  static std::string_view objection_to_count(double y) {
    return y >= 0 && y == std::floor(y) ? "" : "must be a whole number, from 0";
  }
};

class PoissonLikelihood final : public LogLink {
 public:
  static constexpr std::string_view key = "poisson";

  PoissonLikelihood(Parameters& parameters, const LikelihoodInputs& /*inputs*/) : LogLink(parameters) {}

  [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
    return rows.y * f - exp(f) - lgamma(rows.y + 1);
  }
  [[nodiscard]] Var expected_log_density(const Rows& rows, const Moments& f) const override {
    return rows.y * f.mean - exp(f.mean + f.variance / 2) - lgamma(rows.y + 1);
  }
  [[nodiscard]] Moments given(Var /*z*/, Var f) const override { return {exp(f), exp(f)}; }
  [[nodiscard]] std::string_view objection_to(double y) const override { return objection_to_count(y); }
  [[nodiscard]] std::string_view name() const override { return key; }
};

/// Counts that vary more than Poisson's: by mean + mean² / size.
class NegativeBinomialLikelihood final : public LogLink {
 public:
  static constexpr std::string_view key = "negative-binomial";

  NegativeBinomialLikelihood(Parameters& parameters, const LikelihoodInputs& /*inputs*/)
      : LogLink(parameters),
        size_(parameters.add("size", 2, {.positive = true, .pace = hyperparameter_pace})) {}

  [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
    const Var size = f.tape()(size_);
    const Var log_odds = f - log(size);
    const Var log_choices = lgamma(rows.y + size) - lgamma(size) - lgamma(rows.y + 1);
    return log_choices + rows.y * log_odds - (rows.y + size) * softplus(log_odds);
  }
  [[nodiscard]] Moments given(Var /*z*/, Var f) const override {
    const Var mean = exp(f);
    return {mean, mean + square(mean) / f.tape()(size_)};
  }
  [[nodiscard]] std::string_view objection_to(double y) const override { return objection_to_count(y); }
  [[nodiscard]] std::string_view name() const override { return key; }

 private:
  Parameter size_;
};

/// Positive amounts whose sd is a fixed share of their mean: 1 / √shape.
class GammaLikelihood final : public LogLink {
 public:
  static constexpr std::string_view key = "gamma";

  GammaLikelihood(Parameters& parameters, const LikelihoodInputs& /*inputs*/)
      : LogLink(parameters),
        shape_(parameters.add("shape", 2, {.positive = true, .pace = hyperparameter_pace})) {}

  [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
    return expected_log_density(rows, {f, f.tape().constant(0)});
  }
  [[nodiscard]] Var expected_log_density(const Rows& rows, const Moments& f) const override {
    const Var shape = rows.y.tape()(shape_);
    const Var log_ratio = log(rows.y) - f.mean;
    return shape * (log(shape) + log_ratio - exp(log_ratio + f.variance / 2)) - lgamma(shape) - log(rows.y);
  }
  [[nodiscard]] Moments given(Var /*z*/, Var f) const override {
    return {exp(f), exp(2 * f) / f.tape()(shape_)};
  }
  [[nodiscard]] std::string_view objection_to(double y) const override {
    return y > 0 ? "" : "must be above 0";
  }
  [[nodiscard]] std::string_view name() const override { return key; }

 private:
  Parameter shape_;
};

}  // namespace tapegp
