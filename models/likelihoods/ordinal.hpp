#pragma once

#include <numbers>
#include <numeric>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/likelihoods/noise.hpp>

namespace tapegp {

/// Ordered classes: a row's class is the one between whose cut points f + noise falls. The noise is logistic,
/// so P(y ≤ k | f) = sigmoid((cutₖ − f) / s).
class Ordinal final : public Likelihood {
 public:
  static constexpr std::string_view key = "ordinal";

  /// The cuts start halfway between the classes.
  Ordinal(Parameters& parameters, const LikelihoodInputs& inputs)
      : Likelihood(parameters),
        noise_(parameters, inputs),
        classes_(checked(inputs.distinct_targets())),
        levels_(standardise(row_major(classes_, 1), {&inputs.target, 1})),
        arena_(parameters.backend()),
        level_row_(arena_.copy_of(levels_, {1, std::ssize(levels_)}, parameters.dtype())),
        least_gap_(levels_[1] - levels_[0]) {
    std::vector<double> gaps;
    for (std::size_t k = 2; k < levels_.size(); ++k) {
      gaps.push_back((levels_[k] - levels_[k - 2]) / 2);
      least_gap_ = std::min(least_gap_, levels_[k] - levels_[k - 1]);
    }
    if (!gaps.empty()) gaps_ = parameters.add("ordinal.gaps", {std::ssize(gaps)}, gaps, {.positive = true});
  }

  // sigmoid(b) − sigmoid(a) = sigmoid(b) · sigmoid(−a) · (1 − exp(a − b)), whose logarithm does not cancel.
  [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
    Tape& tape = f.tape();
    const Var one_hot = relu(1 - abs(rows.y - tape.constant(level_row_)) / (least_gap_ / 2));
    const Var cuts = inner_cuts(tape);
    const Var below = matmul(one_hot, stacked(tape.constant(-beyond_reach), cuts));
    const Var above = matmul(one_hot, stacked(cuts, tape.constant(beyond_reach)));
    const Var s = logistic_scale(noise_.of(rows));
    return log1p(-exp((below - above) / s)) - softplus((f - above) / s) - softplus((below - f) / s);
  }

  [[nodiscard]] Moments given(Var z, Var f) const override {
    const Var cuts = inner_cuts(f.tape());
    const Var s = logistic_scale(noise_.at(z));
    Var mean = f.tape().constant(levels_[0]);
    Var squares = square(mean);
    for (Index k = 0; k < cuts.rows(); ++k) {
      const Var beyond = sigmoid((f - block(cuts, k, 0, 1, 1)) / s);
      mean = mean + (levels_[k + 1] - levels_[k]) * beyond;
      squares = squares + (levels_[k + 1] * levels_[k + 1] - levels_[k] * levels_[k]) * beyond;
    }
    return {mean, relu(squares - square(mean))};
  }

  [[nodiscard]] Var probabilities(Var z, const Moments& f) const override {
    Tape& tape = z.tape();
    const Var cuts = stacked(inner_cuts(tape), tape.constant(beyond_reach));
    const Var s = logistic_scale(noise_.at(z));
    Var all;
    Var before = tape.constant(0);
    for (Index k = 0; k < cuts.rows(); ++k) {
      const Var up_to =
          expectation(f, [&](Var value) { return sigmoid((block(cuts, k, 0, 1, 1) - value) / s); });
      all = all ? side_by_side(all, relu(up_to - before)) : up_to;
      before = up_to;
    }
    return all;
  }

  [[nodiscard]] std::span<const double> classes() const override { return classes_; }
  [[nodiscard]] std::string_view name() const override { return key; }

 private:
  static constexpr double beyond_reach = 1e4;  // the outer cuts

  static std::vector<double> checked(std::vector<double> classes) {
    constexpr std::size_t most_classes = 100;
    require(classes.size() >= 2 && classes.size() <= most_classes,
            "an ordinal target needs from 2 to {} classes, but the training rows have {} values",
            most_classes, classes.size());
    return classes;
  }

  static Var logistic_scale(Var variance) { return sqrt(3 * variance) / std::numbers::pi; }

  /// As a column. The first stays where it starts, as the mean can move instead.
  [[nodiscard]] Var inner_cuts(Tape& tape) const {
    const Index count = std::ssize(levels_) - 1;
    const Var first = tape.constant(std::midpoint(levels_[0], levels_[1]));
    return gaps_ ? matmul(lower(tape.constant(1, {count, count})), stacked(first, tape(*gaps_))) : first;
  }

  Noise noise_;
  std::vector<double> classes_;
  std::vector<double> levels_;  ///< the classes, standardised
  Arena arena_;
  Tensor level_row_;
  double least_gap_;
  std::optional<Parameter> gaps_;  ///< between the cuts
};

}  // namespace tapegp
