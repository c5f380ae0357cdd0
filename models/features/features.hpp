#pragma once

#include <functional>
#include <memory>

#include <tapegp/autodiff/ops.hpp>

namespace tapegp {

/// A map from standardised inputs to the points that a kernel sees, written in tape ops. Rows stay rows.
class Features {
 public:
  virtual ~Features() = default;
  virtual Var operator()(Var x) const = 0;
};

/// Makes the features for one fit, adding their parameters.
using FeaturesRecipe = std::function<std::unique_ptr<Features>(Parameters&, Index inputs, Random&)>;

}  // namespace tapegp
