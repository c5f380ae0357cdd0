#pragma once

#include <tapegp/autodiff/parameters.hpp>

namespace tapegp {

/// Moves parameters along their gradients. All its state is on the device, so an update can be replayed.
class Optimiser {
 public:
  enum class Method : std::uint8_t { adam, sgd };

  /// The parameters must outlive it.
  Optimiser(Parameters& parameters, Method method, double learning_rate);

  void set_learning_rate(double rate);
  void update();

  /// Remembers the parameters and the optimiser's own state, for `restore` to go back to.
  void save();
  void restore();

 private:
  Parameters& parameters_;
  Method method_;
  Arena arena_;
  Tensor learning_rate_;
  Tensor state_;  ///< Adam's means, variances and step count, end to end
  Tensor saved_values_;
  Tensor saved_state_;
};

}  // namespace tapegp
