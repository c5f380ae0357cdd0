// Every kernel is a functor of one index, run by a grid-stride loop. No thread reads what another writes, so
// results repeat bit for bit, and a host compiler can run the same code for the tests.
#pragma once

#include <algorithm>

#include <tapegp/cuda/libraries.hpp>
#include <tapegp/engine/tensor.hpp>

#ifndef __CUDACC__
#include <host_launch.hpp>
#endif

namespace tapegp::cuda {

/// Elements in device memory.
template <class T>
struct DeviceElements {
  DeviceElements() = default;
  DeviceElements(const Tensor& tensor) : elements(tensor.elements<T>()) {}

  TAPEGP_HOST_DEVICE T& operator()(Index row, Index col = 0, Index batch = 0) const {
    T& element = elements(row, col, batch);
#ifndef __CUDACC__
    standin::touch(&element, sizeof(T));
#endif
    return element;
  }

  Elements<T> elements;
};

/// A place in a batch of matrices.
struct Place {
  Index row, col, batch;
};

/// Counts down the columns, so that neighbouring threads touch neighbouring memory.
TAPEGP_HOST_DEVICE Place place_of(Index index, Shape shape) {
  const Index column = index / shape.rows;
  const Index batch = column / shape.cols;
  return {index - column * shape.rows, column - batch * shape.cols, batch};
}

template <class Body>
TAPEGP_HOST_DEVICE void stride_over(Index count, const Body& body, Index thread, Index threads) {
  for (Index i = thread; i < count; i += threads) body(i);
}

constexpr Index block_threads = 128;

#ifdef __CUDACC__
template <class Body>
__global__ void __launch_bounds__(block_threads) kernel(Index count, const __grid_constant__ Body body) {
  stride_over(count, body, Index{blockIdx.x} * blockDim.x + threadIdx.x, Index{gridDim.x} * blockDim.x);
}
#endif

/// Queues body(i) for each i below `count`.
template <class Body>
void launch(cudaStream_t stream, Index count, const Body& body) {
  constexpr Index most_blocks = 16384;
  if (count == 0) return;
  const dim3 grid(static_cast<unsigned>(std::min(ceil_div(count, block_threads), most_blocks)));
  const dim3 block(block_threads);
#ifdef __CUDACC__
  kernel<<<grid, block, 0, stream>>>(count, body);
#else
  standin::launch(grid, block, stream,
                  [=](Index thread, Index threads) { stride_over(count, body, thread, threads); });
#endif
  check(cudaGetLastError(), "a kernel launch");
}

}  // namespace tapegp::cuda
