#include <tapegp/models/features/warp.hpp>

namespace tapegp {

Warp::Warp(Parameters& parameters, Index inputs)
    : sharpness_(parameters.add("warp.sharpness", {1, inputs}, std::vector<double>(inputs, 0.5),
                                {.positive = true})),
      shift_(parameters.add("warp.shift", {1, inputs}, std::vector<double>(inputs))) {}

Var Warp::operator()(Var x) const {
  const Var sharpness = x.tape()(sharpness_);
  const Var at_zero = sharpness * x.tape()(shift_);
  return (asinh(sharpness * x + at_zero) - asinh(at_zero)) * (sqrt(1 + square(at_zero)) / sharpness);
}

}  // namespace tapegp
