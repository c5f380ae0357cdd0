#pragma once

#include <tapegp/models/composites/quantile_stack.hpp>
#include <tapegp/models/composites/transformed_target.hpp>
#include <tapegp/models/default/candidates.hpp>
#include <tapegp/models/default/policy.hpp>

namespace tapegp {

/// The default model's target: its scale, and what it can be.
struct Target {
  TargetScale scale;
  TargetRange range;
  bool is_whole = false;  ///< whether every training target is
};

/// A quantile network on a base, with its quantiles of the held rows.
struct Entrant {
  QuantileStack::Member member;
  std::vector<double> quantiles;
  double loss = 0;
  double late_gain = 0;
};

/// Trains quantile networks, and scores any quantiles on the same last rows, which none of them has seen.
class Contest {
 public:
  /// `rows` end with the base's judged ones, and their targets are on the scale. All must outlive it.
  Contest(const Base& base, const Observations& rows, const Target& target, const ModelOptions& options);

  [[nodiscard]] Entrant network_on_base() const;
  /// A large network too, if the small one gains to the end and can still win.
  [[nodiscard]] Entrant network_on_linear_model(double to_beat) const;
  /// The base's normal quantiles, at the one scale that suits its errors.
  [[nodiscard]] std::vector<double> quantiles_of_base() const;

  [[nodiscard]] double loss_of(std::vector<double> quantiles) const;
  /// How to take a prediction of the last rows back to the target: recalibrated, and with the mean's bias.
  [[nodiscard]] TransformedTarget::Form form_for(const Prediction& on_scale) const;

  /// Of such a prediction's means, in the target's units.
  [[nodiscard]] double rmse_of(const Prediction& on_scale, const TransformedTarget::Form& form) const;

  [[nodiscard]] Index held() const { return held_; }
  [[nodiscard]] const Expansion& expansion() const { return expansion_; }

 private:
  /// `base` predicts the last rows, each without its own target.
  [[nodiscard]] Entrant train_network(const Prediction& base, const DefaultPolicy::Network& size,
                                      double detail_pace = 1) const;
  [[nodiscard]] double weight_at(double mean, double sd) const;
  [[nodiscard]] CommitteeOptions where() const { return {options_.device, options_.threads, options_.seed}; }

  const Base& base_;
  Observations rows_;
  Target target_;
  const ModelOptions& options_;
  Index held_;
  Expanded numbers_;
  Expansion expansion_;
  TargetRange limits_;  ///< on the scale. A whole target needs none, as its limits are among its steps
  std::vector<double> spread_;  ///< the targets, each whole one spread over the values that round to it
  std::vector<double> held_weights_;
};

}  // namespace tapegp
