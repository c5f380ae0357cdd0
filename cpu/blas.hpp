// OpenBLAS on single matrices, in either precision. Call them inside a ComputeScope.
#pragma once

#include <string>
#include <vector>

#include <tapegp/engine/backend.hpp>

namespace tapegp::cpu::blas {

void gemm(const Output& out, const Tensor& a, const Tensor& b, double scale);
/// b ← b t⁻¹, for a single row b
void trsv(const Tensor& b, const Triangular& t);

// In place, on the lower triangle of a column-major matrix.

[[nodiscard]] bool potrf(const Tensor& a);
/// L ← L⁻¹
void trtri(const Tensor& a);
/// L ← Lᵀ L
void lauum(const Tensor& a);

/// For a program that shares its OpenBLAS with no other code. The pthread flavour has one count of threads
/// for all its callers, so the library leaves that alone.
void keep_serial();

std::vector<std::string> describe();

}  // namespace tapegp::cpu::blas
