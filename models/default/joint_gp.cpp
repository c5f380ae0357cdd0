#include <tapegp/models/default/joint_gp.hpp>
#include <tapegp/models/default/outliers.hpp>
#include <tapegp/models/default/policy.hpp>
#include <tapegp/models/gp/train.hpp>
#include <tapegp/models/kernels/kernels.hpp>
#include <tapegp/models/transform.hpp>

namespace tapegp {
namespace {

Model train_joint(const Dataset& rows, const ModelOptions& given) {
  const DefaultPolicy& policy = default_policy;
  const auto n = static_cast<double>(rows.rows());
  const auto latents = static_cast<double>(rows.class_names.size() + rows.output_names.size());
  ModelOptions options = without_target_options(given);
  options.model = ModelKind::svgp;
  if (!given.kernel) options.kernel = linear() + matern52({.ard = true});
  if (!given.inducing)
    options.inducing = std::clamp<Index>(std::lround(policy.joint_inducing_budget / std::sqrt(latents)),
                                         policy.fewest_joint_inducing, policy.most_joint_inducing);
  if (!given.pooling) options.pooling = policy.pooling_for(n, static_cast<double>(rows.columns));
  constexpr int steps_in_an_epoch = 10;
  TrainingOptions& training = options.training;
  training.steps_per_epoch = steps_in_an_epoch;
  training.epochs = std::min(training.epochs, policy.joint_steps / steps_in_an_epoch);
  training.learning_rate *= policy.joint_learning_rate / TrainingOptions().learning_rate;
  return train_gp(rows.view(), options);
}

}  // namespace

JointGp::JointGp(const Dataset& rows, const ModelOptions& given) : model(train_joint(rows, given)) {
  const DefaultPolicy& policy = default_policy;
  const Index n = rows.rows();
  if (n < policy.fewest_rows_for_a_stack) return;
  const Index judged =
      n <= policy.most_rows_for_every_fold ? n : std::min(n / policy.joint_folds, policy.most_held);
  const Index folds = judged == n ? policy.joint_folds : 1;
  for (Index fold = 0; fold < folds; ++fold) {
    const Index first = n - judged + fold * judged / folds;
    const Index count = n - judged + (fold + 1) * judged / folds - first;
    const Model trial = train_joint(rows.take(all_but(index_range(first, count), n)), given);
    out_of_sample.append(trial.predict(rows.x().row_range(first, count), given.threads));
  }
}

}  // namespace tapegp
