#pragma once

#include <vector>

#include <tapegp/autodiff/ops.hpp>

namespace tapegp {

enum class Activation : std::uint8_t { relu, tanh, softplus, sigmoid };
constexpr std::array<std::string_view, 4> activation_names{"relu", "tanh", "softplus", "sigmoid"};

struct MlpOptions {
  std::vector<Index> widths = {64, 64, 32};  ///< of each layer; the last is the number of features
  Activation activation = Activation::relu;
  double dropout = 0.1;
};

/// A multilayer perceptron, with the activation and dropout after every layer but the last. With no layers it
/// is the identity.
class Mlp {
 public:
  Mlp(Parameters& parameters, Index inputs, const MlpOptions& options, Random& random);

  Var operator()(Var x) const;

 private:
  struct Layer {
    Parameter weights;
    Parameter bias;
  };

  std::vector<Layer> layers_;
  Activation activation_;
  double dropout_;
};

}  // namespace tapegp
