#include <tapegp/models/default/stacking.hpp>

namespace tapegp {
namespace {

std::vector<double> blended(const Entrant& first, const Entrant& second, double weight_of_second) {
  std::vector<double> out(first.quantiles.size());
  std::ranges::transform(first.quantiles, second.quantiles, out.begin(),
                         [&](double a, double b) { return std::lerp(a, b, weight_of_second); });
  return out;
}

/// It is 1 where the GP adds little.
double weight_of_linear(const Contest& contest, const Entrant& on_gp, const Entrant& on_linear) {
  double best = 0, least = on_gp.loss;
  for (int step = 1; step <= default_policy.weight_steps; ++step) {
    const double weight = static_cast<double>(step) / default_policy.weight_steps;
    if (const double loss = contest.loss_of(blended(on_gp, on_linear, weight)); loss < least)
      std::tie(best, least) = std::pair(weight, loss);
  }
  return on_linear.loss < (1 + default_policy.least_gain_from_gp) * least ? 1 : best;
}

double latent_share_of(const Prediction& p) {
  double share = 0;
  for (std::size_t i = 0; i < p.latent_sd.size(); ++i)
    share += p.latent_sd[i] / p.sd[i] / static_cast<double>(p.sd.size());
  return share;
}

/// `component` predicts on the form's scale.
Model chosen(SharedComponent component, const TransformedTarget::Form& form, ModelSummary summary) {
  for (const Trial& trial : summary.trials) {
    if (trial.weight == 0) continue;
    summary.choice += summary.choice.empty()
                          ? trial.candidate
                          : fmt::format(", blended {:.0f}% with {}", 100 * trial.weight, trial.candidate);
  }
  summary.target_range = form.limits;
  summary.transform = form.scale.transform;
  const bool is_plain = summary.trials[0].weight == 1 && form.scale.transform == Transform::none;
  return {is_plain ? std::move(component) : std::make_shared<TransformedTarget>(std::move(component), form),
          std::move(summary)};
}

}  // namespace

Model stack(const Base& base, const Observations& rows, const Target& target, const ModelOptions& options) {
  const DefaultPolicy& policy = default_policy;
  ModelSummary summary = base.model.summary();
  summary.trials = {{base.name, 1, 1}};
  if (base.judged.rows() < policy.fewest_rows_for_a_stack ||
      Scaler::of(row_major(base.judged.y, 1)).scale == 0)
    return chosen(base.model.component(), {target.scale, target.range}, summary);

  const Contest contest(base, rows, target, options);
  const double of_base = contest.loss_of(contest.quantiles_of_base());
  Entrant on_base = contest.network_on_base();
  Entrant on_linear = contest.network_on_linear_model(on_base.loss);
  const double weight = weight_of_linear(contest, on_base, on_linear);
  const std::vector<double> quantiles = blended(on_base, on_linear, weight);

  // The GP stands alone only if it beats the linear model, and the stack does not beat it, by more than luck.
  // Only a stack gives whole ends, so there any gain will do.
  const double luck = policy.chance_gain_rows / static_cast<double>(contest.held());
  const double least_gain = target.is_whole ? 0 : policy.least_gain_from_stack + luck;
  const bool stacks =
      on_linear.loss < (1 + luck) * of_base || contest.loss_of(quantiles) < (1 - least_gain) * of_base;
  on_base.member.weight = stacks ? 1 - weight : 0;
  on_linear.member.weight = stacks ? weight : 0;
  summary.trials = {
      {base.name, 1, stacks ? 0.0 : 1.0},
      {"a quantile network on " + base.name, on_base.loss / of_base, on_base.member.weight},
      {"a quantile network on a linear model", on_linear.loss / of_base, on_linear.member.weight}};
  if (!stacks) {
    // The mean on the way back from a transform depends on the errors' shape, which need not be normal.
    const TransformedTarget::Form form = contest.form_for(base.out_of_sample);
    summary.held_out_rmse = contest.rmse_of(base.out_of_sample, form);
    return chosen(base.model.component(), form, summary);
  }

  const Prediction of_stack = Prediction::of_quantiles(quantiles);
  TransformedTarget::Form form = contest.form_for(of_stack);
  summary.held_out_rmse = contest.rmse_of(of_stack, form);
  // The networks have learnt spread targets, which only rounding takes back to whole ones.
  form.limits.is_whole = target.is_whole;
  std::vector members{on_base.member, on_linear.member};
  std::erase_if(members, [](const QuantileStack::Member& member) { return member.weight == 0; });
  return chosen(std::make_shared<QuantileStack>(base.model.component(), contest.expansion(), members,
                                                latent_share_of(base.out_of_sample)),
                form, summary);
}

}  // namespace tapegp
