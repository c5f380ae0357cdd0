// Threaded linear algebra on single, non-empty matrices, with the meaning of the Backend calls of the same
// names.
#pragma once

#include <tapegp/cpu/team.hpp>
#include <tapegp/engine/backend.hpp>

namespace tapegp::cpu {

void gemm(Team team, const Output& out, const Tensor& a, const Tensor& b, double scale,
          Part part = Part::all);
void trmm(Team team, const Tensor& b, const Triangular& t, double scale = 1);
void trsm(Team team, const Tensor& b, const Triangular& t);
[[nodiscard]] bool potrf(Team team, const Tensor& a);
void potri(Team team, const Tensor& factor);

}  // namespace tapegp::cpu
