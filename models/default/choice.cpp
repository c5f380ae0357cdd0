#include <algorithm>
#include <numbers>
#include <numeric>

#include <tapegp/models/composites/locally_scaled.hpp>
#include <tapegp/models/composites/weighted_ensemble.hpp>
#include <tapegp/models/default/candidates.hpp>
#include <tapegp/models/default/choice.hpp>
#include <tapegp/models/default/outliers.hpp>
#include <tapegp/models/default/policy.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>
#include <tapegp/models/tree.hpp>

namespace tapegp {
namespace {

Model described(SharedComponent component, std::string choice) {
  ModelSummary summary = component->first_gp().summary;
  summary.choice = std::move(choice);
  return {std::move(component), std::move(summary)};
}

/// Every candidate is scored beside the GP, on the same last rows: its rivals train without them, and it
/// leaves each out.
class Contest {
 public:
  Contest(const GpCandidate& gp, const ModelOptions& options)
      : gp_(gp),
        options_(options),
        held_(std::min(gp.rows.rows() / default_policy.rows_for_each_held, default_policy.most_held)),
        training_(gp.rows.view().first(gp.rows.rows() - held_)),
        check_(gp.rows.view().last(held_)),
        gp_errors_(gp.errors()) {
    gp_errors_.erase(gp_errors_.begin(), gp_errors_.end() - held_);
  }

  [[nodiscard]] bool has_blend() const { return network_.has_value(); }
  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }

  /// Ever larger ones, trained for ever longer, while they gain.
  void try_networks() try {
    const DefaultPolicy& policy = default_policy;
    if (held_ < policy.fewest_held) return;
    double to_beat =
        1 - (gp_.model.abilities().exact ? policy.blend_gain_over_exact : policy.blend_gain_over_local);
    double to_go_on = policy.first_network_within;
    for (const auto [width, steps] : policy.networks) {
      const Model network = train_network(training_, width, steps, options_);
      const std::vector<double> errors = errors_of(network);
      const double alone = error_of(errors, 1);
      const double weight = best_weight(errors);
      const std::vector<Index> layers = network_options(options_, width).mlp.widths;
      trials_.push_back({fmt::format("an SVGP on a network {} wide", layers.empty() ? 0 : layers[0]), alone});
      if (error_of(errors, weight) < to_beat) {
        error_ = to_beat = error_of(errors, weight);
        network_ = network;
        give_weight(weight);
      }
      if (!(alone < to_go_on)) break;
      to_go_on = std::min((1 - policy.larger_network_gain) * alone, 1.0);
    }
  } catch (const NumericalError&) {
    return;  // a candidate that cannot be trained has lost
  }

  /// The tree, if it beats the GP and its blend. Either can win by far.
  std::optional<Model> try_tree() try {
    if (gp_.rows.rows() < default_policy.fewest_rows_for_a_tree) return {};
    Model tree = train_tree_candidate(training_, options_);
    trials_.push_back({tree.summary().choice, error_of(errors_of(tree), 1)});
    if (!(trials_.back().error < error_)) return {};
    give_weight(1);
    return tree;
  } catch (const NumericalError&) {
    return {};  // likewise
  }

  Model constant() {
    trials_[0].weight = 0;
    return described(train_constant(gp_.rows.view(), options_).component(),
                     "a constant, as no model of the inputs did better on held-out rows");
  }

  /// The GP and the best network, each with its weight, and with a local scale if one helps.
  [[nodiscard]] Model blend(bool may_scale) const {
    std::vector<WeightedEnsemble::Member> members;
    std::string choice;
    const auto add = [&](const Model& model, const Prediction& out_of_sample, const Trial& trial) {
      if (!choice.empty()) choice += fmt::format(", blended {:.0f}% with ", 100 * trial.weight);
      choice += trial.candidate;
      WeightedEnsemble::Member& member =
          members.emplace_back(WeightedEnsemble::Member{model.component(), trial.weight, trial.weight});
      if (!may_scale || out_of_sample.mean.empty()) return;
      const auto scaled =
          std::make_shared<LocallyScaled>(member.component, gp_.judged(), out_of_sample, options_);
      if (scaled->varies()) member.component = scaled;
      if (scaled->varies()) choice += " with a local scale";
      if (trial.weight < 1) member.sd_weight *= errors_in_sds(*member.component, out_of_sample);
    };
    if (trials_[0].weight > 0) add(gp_.model, gp_.left_out, trials_[0]);
    if (network_) add(*network_, network_->predict(gp_.judged().x, options_.threads), trials_[chosen_]);
    return described(members.size() == 1 ? members[0].component : std::make_shared<WeightedEnsemble>(members),
                     choice);
  }

 private:
  [[nodiscard]] std::vector<double> errors_of(const Model& model) const {
    return residuals(check_.y, model.predict(check_.x, options_.threads).mean);
  }

  /// The score of every candidate: the size of its errors over the GP's, once it is blended in with that
  /// weight.
  [[nodiscard]] double error_of(std::span<const double> errors, double weight) const {
    const auto total = [&](double w) {
      return std::transform_reduce(errors.begin(), errors.end(), gp_errors_.begin(), 0.0, std::plus(),
                                   [w](double own, double gp) { return std::abs(std::lerp(gp, own, w)); });
    };
    return total(weight) / total(0);
  }

  [[nodiscard]] double best_weight(std::span<const double> errors) const {
    double best = 0;
    for (int step = 1; step <= default_policy.weight_steps; ++step) {
      const double weight = static_cast<double>(step) / default_policy.weight_steps;
      if (error_of(errors, weight) < error_of(errors, best)) best = weight;
    }
    const bool gp_adds_little =
        error_of(errors, 1) < (1 + default_policy.least_gain_from_gp) * error_of(errors, best);
    return gp_adds_little ? 1 : best;
  }

  /// To the latest candidate, with the rest for the GP.
  void give_weight(double weight) {
    trials_[chosen_].weight = 0;
    chosen_ = trials_.size() - 1;
    trials_[0].weight = 1 - weight;
    trials_[chosen_].weight = weight;
  }

  /// How many of its own sds a member's errors are, on the held-out rows, if they are normal.
  [[nodiscard]] double errors_in_sds(const Component& member, const Prediction& of_gp) const {
    const Observations rows = gp_.judged();
    const std::vector<double> factors = member.sd_factors(rows.x, of_gp, options_.threads);
    double total = 0;
    for (Index i = rows.x.rows - held_; i < rows.x.rows; ++i)
      total += std::abs(rows.y[i] - of_gp.mean[i]) / (of_gp.sd[i] * factors[i]);
    return total / static_cast<double>(held_) * std::sqrt(std::numbers::pi / 2);
  }

  const GpCandidate& gp_;
  const ModelOptions& options_;
  Index held_;
  Observations training_, check_;
  std::vector<double> gp_errors_;
  std::vector<Trial> trials_{{gp_.model.abilities().exact ? "an exact GP" : "a local GP", 1, 1}};
  std::size_t chosen_ = 0;
  std::optional<Model> network_;
  double error_ = 1;  ///< of the best so far
};

}  // namespace

Model train_default(const Observations& rows, const ModelOptions& given) {
  const DefaultPolicy& policy = default_policy;
  if (given.ranks.total(rows.x.rows) > policy.most_rows_for_a_gp) return train_tree_candidate(rows, given);
  ModelOptions options = given;
  options.ranks = {};  // so few rows are not worth sharing out
  if (!given.ranks.alone()) return train_default(gathered(rows, given.ranks).view(), options);
  bool cancelled = false;
  options.training.progress = [&](const Progress& progress) {
    cancelled = cancelled || (given.training.progress && !given.training.progress(progress));
    return !cancelled;
  };

  GpCandidate gp(rows.take(Random(options.seed, Random::Purpose::initialisation).permutation(rows.x.rows)),
                 options);
  const std::vector<Outlier> outliers =
      cancelled || given.keep_outliers ? std::vector<Outlier>() : gp.set_outliers_aside(options);
  options.keep_outliers = true;  // what is left has been judged

  Contest contest(gp, options);
  if (!cancelled) contest.try_networks();
  const bool may_be_noise = !contest.has_blend() && !cancelled && !given.kernel && given.parameters.empty();
  std::optional<Model> chosen;
  if (may_be_noise && !gp.finds_signal(options)) chosen = contest.constant();
  if (!chosen && !cancelled) chosen = contest.try_tree();
  if (!chosen) chosen = contest.blend(!cancelled);

  ModelSummary summary = chosen->summary();
  summary.rows = gp.rows.rows();
  summary.rows_in_order = false;
  summary.outliers = outliers;
  summary.trials = contest.trials();
  summary.free_of_noise = is_free_of_noise(gp.judged().y, {gp.errors(), gp.model.summary().noise_sd});
  if (cancelled) summary.training.stop_reason = StopReason::cancelled;
  return {chosen->component(), std::move(summary)};
}

}  // namespace tapegp
