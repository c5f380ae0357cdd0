#pragma once

#include <tapegp/models/inference/global_posterior.hpp>

namespace tapegp {

/// The exact GP. Its loss is the batch's negative log marginal likelihood.
class ExactInference : public Inference {
 public:
  static constexpr std::string_view key = "exact";

  explicit ExactInference(const InferenceSizes& /*sizes*/ = {}) {}

  [[nodiscard]] std::string_view name() const override { return key; }
  [[nodiscard]] bool needs_rows() const override { return true; }
  [[nodiscard]] double numbers_held(double rows, double features, double batch,
                                    double blocks) const override {
    return std::max(numbers_in_a_step(batch, blocks), rows * (rows + features));
  }

  [[nodiscard]] Var loss(const Prior& prior, const Likelihood& likelihood, const Rows& batch,
                         Index /*total_rows*/, double jitter) const override {
    const Var log_likelihood = gaussian_log_density(prior.gram(batch.z), noise_of(likelihood, batch) + jitter,
                                                    batch.y - prior.mean(batch.z));
    return -mean(log_likelihood) / static_cast<double>(batch.z.rows());
  }

  [[nodiscard]] std::shared_ptr<const GaussianProcess> condition(Conditioning trained) const override {
    return GlobalPosterior::exact(std::move(trained));
  }

 protected:
  static double numbers_in_a_step(double batch, double blocks) { return batch * batch * blocks; }
};

}  // namespace tapegp
