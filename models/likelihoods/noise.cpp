#include <tapegp/models/kernels/kernel.hpp>
#include <tapegp/models/likelihoods/noise.hpp>
#include <tapegp/training/minimise.hpp>

namespace tapegp {

Noise::Noise(Parameters& parameters, const LikelihoodInputs& inputs) {
  constexpr double starting_share = 0.1;  // of the targets' variance
  constexpr Index head_width = 16;
  level_ = parameters.add("noise", starting_share * inputs.variance,
                          {.positive = true, .pace = hyperparameter_pace, .unit = {inputs.variance_unit}});
  parameters.change(level_, {.lower = small_jitter(parameters.dtype()) * std::min(1.0, inputs.variance) *
                                      inputs.variance_unit});
  if (inputs.noise_head)
    head_.emplace(parameters, inputs.features, MlpOptions{{head_width, 1}, Activation::tanh, 0},
                  *inputs.random, "noise.head");
}

Var Noise::at(Var z) const {
  constexpr double reach = 6;  // in the log, so that no row's noise can vanish
  const Var level = z.tape()(level_);
  return head_ ? level * exp(reach * tanh((*head_)(z) / reach)) : level;
}

}  // namespace tapegp
