#include <tapegp/engine/order.hpp>
#include <tapegp/models/composites/several_outputs.hpp>
#include <tapegp/models/default/joint_gp.hpp>
#include <tapegp/models/default/policy.hpp>
#include <tapegp/models/gp/train.hpp>
#include <tapegp/models/likelihoods/coregional.hpp>
#include <tapegp/models/outputs.hpp>
#include <tapegp/models/presets.hpp>
#include <tapegp/models/transform.hpp>

namespace tapegp {
namespace {

/// The rows that have one output, with that as their target.
Dataset rows_with_output(const Dataset& rows, Index output) {
  const std::vector<double> y = columns_of(rows.output_matrix().column(output));
  Dataset own =
      rows.view().with_targets(y).take(places_where(rows.rows(), [&](Index i) { return !std::isnan(y[i]); }));
  require(own.rows() >= default_policy.fewest_values_of_an_output,
          "output {} has a value in {} of the training rows, but needs at least {}", output + 1, own.rows(),
          default_policy.fewest_values_of_an_output);
  return own;
}

/// With the other outputs as further inputs. Their own gaps take their medians.
Dataset with_other_outputs(const Dataset& rows, Index output) {
  Dataset wider = rows.with_inputs(columns_of(rows.x()), rows.columns + std::ssize(rows.output_names) - 1);
  for (Index k = 0; k < std::ssize(rows.output_names); ++k) {
    if (k == output) continue;
    std::vector<double> values = columns_of(rows.output_matrix().column(k));
    std::vector<double> present = rows_with_output(rows, k).y;
    std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, median(present));
    extend(wider.inputs, values);
  }
  wider.inputs = rows_of(column_major(wider.inputs, wider.columns));
  wider.kinds = rows.kinds;
  if (!wider.kinds.empty()) wider.kinds.resize(wider.columns, ColumnKind::number);
  return wider;
}

/// The default model of one output. Where a row's other outputs tell much of a missing one, that is filled in
/// from them, and trains too.
Model own_model(const Dataset& rows, Index output, ModelOptions options) {
  const DefaultPolicy& policy = default_policy;
  options.parameters.clear();  // they are the joint GP's
  const Dataset observed = rows_with_output(rows, output);
  Model alone = train(observed.view(), options);
  const std::optional<double> error = alone.summary().held_out_rmse;
  if (!error || static_cast<double>(observed.rows()) >
                    (1 - policy.least_share_to_impute) * static_cast<double>(rows.rows()))
    return alone;
  const Dataset wider = with_other_outputs(rows, output);
  ModelOptions imputing = options;
  imputing.kernel = nullptr;  // it is of the inputs alone
  const Model imputer = train(rows_with_output(wider, output).view(), imputing);
  if (imputer.summary().held_out_rmse.value_or(HUGE_VAL) > policy.imputed_error_within * *error) return alone;
  std::vector<double> y = columns_of(rows.output_matrix().column(output));
  for (auto value = y.begin(); const double mean : imputer.predict(wider.x(), options.threads).mean) {
    if (std::isnan(*value)) *value = alone.summary().target_range.nearest(mean);
    ++value;
  }
  const Model completed = train(rows.view().with_targets(y), options);
  ModelSummary summary = completed.summary();
  summary.held_out_rmse = std::lerp(*error, summary.held_out_rmse.value_or(*error),
                                    0.5);  // its own is flattered by the rows that were filled in
  return {completed.component(), std::move(summary)};
}

SeveralOutputs::Output prepared(const Dataset& rows, Index k, const ModelOptions& given, bool is_default) {
  const Dataset own = rows_with_output(rows, k);
  SeveralOutputs::Output output;
  if (given.target_range) require_within(output.form.limits = *given.target_range, own.y, own.row_numbers);
  if (is_default) {
    const ModelSummary& summary = output.own.emplace(own_model(rows, k, given)).summary();
    output.form = {TargetScale::of(summary.transform, own.y), summary.target_range};
  } else {
    ModelOptions trial = given;
    trial.model = ModelKind::automatic;
    output.form.scale = choose_scale(own.view(), given.transform.value_or(Transform::none), trial);
  }
  const std::vector<double> on_scale = output.form.scale(own.y);
  output.scaler = Scaler::of(row_major(on_scale, 1));
  if (output.scaler.scale == 0) output.scaler.scale = 1;
  return output;
}

Dataset standardised_outputs(Dataset rows, std::span<const SeveralOutputs::Output> outputs) {
  for (std::size_t i = 0; double& value : rows.outputs) {
    const SeveralOutputs::Output& output = outputs[i++ % outputs.size()];
    if (!std::isnan(value)) value = output.scaler.standardise(output.form.scale(value));
  }
  return rows;
}

/// The weight under which a blend of two predictions has the least squared error, from the ratio of its error
/// to the other's.
double weight_for(double ratio) {
  const double correlation = default_policy.error_correlation;
  if (std::isnan(ratio)) return 0.5;
  return std::isinf(ratio)
             ? 0
             : std::clamp((1 - correlation * ratio) / (1 + ratio * ratio - 2 * correlation * ratio), 0.0,
                          1.0);
}

}  // namespace

Model train_outputs(const Dataset& rows, const ModelOptions& given) {
  require<OptionError>(!given.likelihood && !given.ordinal && !given.noise.head && !given.noise.local_scale &&
                           rows.noise_variances.empty(),
                       "several outputs share one Gaussian noise, so take no other likelihood, no noise head "
                       "or local scale, and no known noise");
  const bool is_default = !preset_of(given).gp;
  std::vector<SeveralOutputs::Output> outputs;
  for (Index k = 0; k < std::ssize(rows.output_names); ++k)
    outputs.push_back(prepared(rows, k, given, is_default));
  const Dataset standard = standardised_outputs(rows, outputs);
  ModelOptions options = without_target_options(given);
  options.likelihood = likelihood_named(CoregionalLikelihood::key);
  if (!is_default) {
    const Model joint = train_gp(standard.view(), options);
    return {std::make_shared<SeveralOutputs>(joint.component(), std::move(outputs)), joint.summary()};
  }

  const JointGp joint(standard, options);
  ModelSummary summary = joint.model.summary();
  double mean_weight = 0;
  for (Index k = 0; k < std::ssize(outputs); ++k) {
    SeveralOutputs::Output& output = outputs[k];
    const ModelSummary& own =
        output.own->summary();  // NOLINT(*-unchecked-optional-access): the default model gives each one
    double ratio = std::nan("");
    if (own.held_out_rmse && !joint.out_of_sample.outputs.empty())
      ratio = rmse_where_present(rows.view().last(std::ssize(joint.out_of_sample.mean)).outputs.column(k),
                                 output.restored(joint.out_of_sample.outputs[k]).mean) /
              *own.held_out_rmse;
    output.joint_weight = weight_for(ratio);
    mean_weight += output.joint_weight / static_cast<double>(outputs.size());
    summary.trials.push_back({fmt::format("the coregionalised GP, for output {}", k + 1),
                              std::isfinite(ratio) ? ratio : 1, output.joint_weight});
    extend(summary.outliers, own.outliers);
  }
  summary.choice = fmt::format("a model of each output, blended on average {:.0f}% with a coregionalised GP",
                               100 * mean_weight);
  return {std::make_shared<SeveralOutputs>(joint.model.component(), std::move(outputs)), std::move(summary)};
}

}  // namespace tapegp
