#pragma once

#include <tapegp/engine/tensor.hpp>

namespace tapegp::cpu {

constexpr Index substitution_size = 16;

/// b ← b t⁻¹ for at most `substitution_size` columns: the leaf of the recursive solve. Multiplying by t's
/// inverse would be as fast, but is not backward stable, and kernel matrices are ill-conditioned.
void substitute(const Tensor& b, const Triangular& t);

}  // namespace tapegp::cpu
