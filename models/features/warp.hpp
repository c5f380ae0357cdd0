#pragma once

#include <tapegp/models/features/features.hpp>

namespace tapegp {

/// Bends each input by a learnt, increasing curve: anything from a straight line to a logarithm. Its slope is
/// 1 at 0.
class Warp final : public Features {
 public:
  Warp(Parameters& parameters, Index inputs, std::span<const Index> unbent = {});

  Var operator()(Var x) const override;

 private:
  Parameter sharpness_, shift_;
  Arena arena_;
  Tensor bends_;  ///< 0 for a column that stays straight, if any does
};

}  // namespace tapegp
