#pragma once

#include <tapegp/engine/tensor.hpp>

namespace tapegp::cpu {

enum class TriangleOp : std::uint8_t { multiply, solve, count };

constexpr Index small_triangle_size = 16;

/// b ← b t or b ← b t⁻¹, for at most `small_triangle_size` columns: the leaf of the recursions. It solves by
/// substitution. Multiplying by t's inverse is not backward stable, and kernel matrices are ill-conditioned.
void apply_small_triangle(TriangleOp op, const Tensor& b, const Triangular& t);

}  // namespace tapegp::cpu
