#pragma once

#include <tapegp/models/corrections/cross_fitting.hpp>
#include <tapegp/models/default/policy.hpp>
#include <tapegp/models/options.hpp>

namespace tapegp {

/// How the default model trains networks of that size. It keeps any option that its user has changed.
inline NetworkTraining network_training(Index rows, Index columns, const DefaultPolicy::Network& size,
                                        const ModelOptions& given) {
  const DefaultPolicy& policy = default_policy;
  MlpOptions hidden = given.mlp;
  if (hidden.widths == MlpOptions().widths) hidden.widths.assign(size.depth, size.width);
  const Index ramps = std::min(rows / policy.rows_for_each_ramp, policy.most_ramps);
  const Index batch = rows < policy.fewest_rows_for_a_batch ? policy.small_batch : policy.batch;
  return {
      .hidden = hidden,
      .most_ramps = std::min(ramps, std::max(policy.fewest_ramps, policy.ramps_in_all / columns)),
      .steps = rows < policy.fewest_rows_for_a_network ? 0 : size.steps,
      .batch_size = rows_per_step(rows, given.training.batch_size.value_or(batch)),
      .learning_rate = size.learning_rate * given.training.learning_rate / TrainingOptions().learning_rate,
      .progress = given.training.progress};
}

}  // namespace tapegp
