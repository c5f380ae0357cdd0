#include <tapegp/engine/require.hpp>
#include <tapegp/models/features/warp.hpp>

namespace tapegp {

Warp::Warp(Parameters& parameters, Index inputs, std::span<const Index> unbent)
    : sharpness_(parameters.add("warp.sharpness", {1, inputs}, std::vector<double>(inputs, 0.5),
                                {.positive = true, .is_per_input = true})),
      shift_(parameters.add("warp.shift", {1, inputs}, std::vector<double>(inputs), {.is_per_input = true})),
      arena_(parameters.backend()) {
  std::vector<double> bends(inputs, 1);
  for (const Index column : unbent) {
    require(column >= 0 && column < inputs, "there is no column at index {} to leave straight", column);
    bends[column] = 0;
  }
  if (!unbent.empty()) bends_ = arena_.copy_of(bends, {1, inputs}, parameters.dtype());
}

Var Warp::operator()(Var x) const {
  const Var sharpness = x.tape()(sharpness_);
  const Var at_zero = sharpness * x.tape()(shift_);
  const Var bent =
      (asinh(sharpness * x + at_zero) - asinh(at_zero)) * (sqrt(1 + square(at_zero)) / sharpness);
  return bends_ ? where(x.tape().constant(bends_), bent, x) : bent;
}

}  // namespace tapegp
