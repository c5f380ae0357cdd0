#pragma once

#include <tapegp/autodiff/parameters.hpp>

namespace tapegp {

/// Moves parameters along their gradients. All its state is on the device, so an update can be replayed.
class Optimiser {
 public:
  enum class Rule : std::uint8_t { adam, sgd };

  /// The parameters must outlive it.
  Optimiser(Parameters& parameters, Rule rule, double learning_rate);

  void set_learning_rate(double rate);
  [[nodiscard]] Tensor learning_rate() const { return learning_rate_; }
  /// Keeps parameters within their bounds.
  void update();

  /// Remembers the parameters and the optimiser's own state, for `restore` to go back to.
  void save();
  void restore();

  /// The parameters and the optimiser's own state, as numbers on the host.
  [[nodiscard]] std::vector<double> snapshot() const;
  void restore(std::span<const double> snapshot);

 private:
  Parameters& parameters_;
  Rule rule_;
  Arena arena_;
  Tensor learning_rate_;
  Tensor state_;  ///< Adam's means, variances and step count, end to end
  Tensor saved_values_;
  Tensor saved_state_;
};

}  // namespace tapegp
