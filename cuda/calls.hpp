// The Backend calls that take more than one launch.
#pragma once

#include <tapegp/cuda/context.hpp>
#include <tapegp/engine/arena.hpp>

namespace tapegp::cuda {

/// What one call works with. Scratch memory can be reused as soon as its work is queued, since the stream
/// keeps order.
struct Call {
  Context& context;
  Arena& scratch;
};

void map(Call call, const Output& out, Formula formula, const Operands& operands, Part part = Part::all);
void covariance_adjoint(Call call, const CovarianceGradient& out, const Covariance& k,
                        const Tensor& gradient);

void gemm(Call call, const Output& out, const Tensor& a, const Tensor& b, double scale = 1,
          Part part = Part::all);
void trmm(Call call, const Tensor& b, const Triangular& t, double scale = 1);
void trsm(Call call, const Tensor& b, const Triangular& t);
void potrf(Call call, const Tensor& a, const Tensor& failed);
void potri(Call call, const Tensor& factor);

}  // namespace tapegp::cuda
