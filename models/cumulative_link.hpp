#pragma once

#include <tapegp/autodiff/ops.hpp>

namespace tapegp {

/// The mean of f at each point, with each one's variance or with their covariance.
struct Moments {
  Var mean;
  Var variance;
};

/// The likelihood of ordered classes: a row's class is the one between whose cut points f + noise falls. The
/// noise is logistic, so P(y ≤ k | f) = sigmoid((cutₖ − f) / s).
class CumulativeLink {
 public:
  /// `classes` are ascending, in the units of f. The cuts start halfway between them.
  CumulativeLink(Parameters& parameters, std::span<const double> classes);

  /// E log P(y | f) for each row, where f is normal and `noise` is a variance.
  [[nodiscard]] Var expected_log_likelihood(const Moments& f, Var noise, Var y) const;
  /// A column for each class.
  [[nodiscard]] Var probabilities(const Moments& f, Var noise) const;

 private:
  /// Of each class, as columns.
  [[nodiscard]] std::pair<Var, Var> lower_and_upper_cuts(Tape& tape) const;
  /// A column for each node of the quadrature.
  [[nodiscard]] Var at_nodes(const Moments& f) const;

  Arena arena_;
  Tensor classes_, nodes_, node_weights_;
  double first_cut_, least_gap_;
  std::optional<Parameter> gaps_;  ///< between the cuts
};

}  // namespace tapegp
