#include <tapegp/engine/require.hpp>
#include <tapegp/models/features/mlp.hpp>

namespace tapegp {

Mlp::Mlp(Parameters& parameters, Index inputs, const MlpOptions& options, Random& random,
         std::string_view name, Index copies)
    : activation_(options.activation.value_or(MlpOptions::usual_activation)),
      dropout_(options.dropout.value_or(MlpOptions::usual_dropout)) {
  require<OptionError>(options.widths.size() <= 100, "a network can have at most 100 layers");
  for (const Index width : options.widths) {
    require<OptionError>(width > 0, "a layer's width is {}; it must be at least 1", width);
    parameters.require_room({inputs, width});
    const auto uniform = [&](const char* role, Index rows) {  // within ±1/√inputs
      std::vector<double> values(rows * width * copies);
      for (double& value : values) value = (2 * random.uniform() - 1) / std::sqrt(inputs);
      return parameters.add(fmt::format("{}.{}.{}", name, layers_.size(), role), {rows, width, copies},
                            values);
    };
    layers_.push_back({uniform("weights", inputs), uniform("bias", 1)});
    inputs = width;
  }
}

Var Mlp::operator()(Var x) const {
  Tape& tape = x.tape();
  for (const Layer& layer : layers_) {
    const Var weights = tape(layer.weights);
    const Var bias = tape(layer.bias);
    if (&layer == &layers_.back()) return matmul(x, weights) + bias;
    x = hidden_layer(x, weights, bias, activation_, dropout_);
  }
  return x;
}

Var hidden_layer(Var x, Var weights, Var bias, Activation activation, double dropout_rate) {
  if (activation == Activation::relu) return linear_relu_dropout(x, weights, bias, dropout_rate);
  const auto activate = activation == Activation::tanh       ? tanh
                        : activation == Activation::softplus ? softplus
                        : activation == Activation::silu     ? silu
                                                             : sigmoid;
  return dropout(activate(matmul(x, weights) + bias), dropout_rate);
}

}  // namespace tapegp
