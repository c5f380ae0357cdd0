// Our own kernels. Unless described here, each does the Backend call of the same name.
#pragma once

#include <cuda_runtime_api.h>

#include <tapegp/engine/backend.hpp>

namespace tapegp::cuda::kernels {

/// How the terms of a sum are dealt out: along one axis of the output, `count` threads take turns at them.
struct Shares {
  Index count = 1;
  Index Shape::* axis = &Shape::rows;
};

/// Backend::map over `domain`, for an output with extent `shares.count` instead of 1 along that axis.
void map(cudaStream_t stream, const Output& out, Formula formula, const Operands& operands, Part part,
         Shape domain, Shares shares);
void gather(cudaStream_t stream, const Tensor& out, const Tensor& source, const Tensor& rows);
void scatter_add(cudaStream_t stream, const Tensor& out, const Tensor& source, const Tensor& rows);
void shuffled_rows(cudaStream_t stream, const Tensor& out, Index rows, std::uint64_t seed,
                   const Tensor& position);
void increment(cudaStream_t stream, const Tensor& counter, Index amount);
void random(cudaStream_t stream, const Tensor& out, Distribution distribution, const RandomKey& key);
void adam(cudaStream_t stream, const AdamState& state);

/// Fills an i64 column with the address of each matrix of a batch.
void addresses(cudaStream_t stream, const Tensor& table, const Tensor& matrices);
/// Sets `failed` if one of cuSOLVER's `infos`, one per matrix, is not 0, or if a pivot is unsound.
void flag_failure(cudaStream_t stream, const Tensor& failed, const Tensor& factors, const int* infos);

void covariance(cudaStream_t stream, const Output& out, const Covariance& k);
/// The shape of covariance_weights' `amplitude_terms`, for a gradient of this shape.
Shape covariance_tiles(Shape matrix);
/// weights = 2 · amplitude · gradient ∘ slope, and the sum of gradient ∘ profile over each thread's tile.
void covariance_weights(cudaStream_t stream, const Tensor& weights, const Tensor& amplitude_terms,
                        const Covariance& k, const Tensor& gradient);

}  // namespace tapegp::cuda::kernels
