// What cuda/launch.hpp needs when a host compiler builds the kernels.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

namespace standin {

/// Queues run(thread, threads) for every thread of the grid, in a scrambled order.
void launch(dim3 grid, dim3 block, cudaStream_t stream, std::function<void(std::int64_t, std::int64_t)> run);

/// Every access of queued work passes through this. It faults unless the bytes lie in one live device
/// allocation.
void touch(const void* address, std::size_t bytes);

}  // namespace standin
