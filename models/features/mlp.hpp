#pragma once

#include <optional>
#include <vector>

#include <tapegp/models/features/features.hpp>

namespace tapegp {

enum class Activation : std::uint8_t { relu, tanh, softplus, sigmoid, silu };
constexpr std::array<std::string_view, 5> activation_names{"relu", "tanh", "softplus", "sigmoid", "silu"};

struct MlpOptions {
  std::vector<Index> widths = {64, 64, 32};  ///< of each layer; the last is the number of features
  std::optional<Activation> activation;      ///< unset: ReLU, or in the default model SiLU
  std::optional<double> dropout;             ///< unset: 0.1, or in the default model none

  static constexpr Activation usual_activation = Activation::relu;
  static constexpr double usual_dropout = 0.1;
};

/// dropout(activation(x weights + bias))
Var hidden_layer(Var x, Var weights, Var bias, Activation activation, double dropout_rate);

/// A multilayer perceptron, with the activation and dropout after every layer but the last. With no layers it
/// is the identity.
class Mlp final : public Features {
 public:
  /// More than one copy gives a batch of networks, each with weights of its own.
  Mlp(Parameters& parameters, Index inputs, const MlpOptions& options, Random& random,
      std::string_view name = "mlp", Index copies = 1);

  Var operator()(Var x) const override;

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
