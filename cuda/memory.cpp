#include <algorithm>

#include <tapegp/cuda/libraries.hpp>
#include <tapegp/cuda/memory.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp::cuda {

void* MemoryPool::allocate(Index bytes) {
  void* memory = nullptr;
  const auto spare = std::ranges::find(spare_, bytes, [&](void* block) { return sizes_[block]; });
  if (spare != spare_.end()) {
    memory = *spare;
    spare_.erase(spare);
    spare_bytes_ -= bytes;
    return memory;
  }
  cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    free_spares_above(0);
    status = cudaMalloc(&memory, bytes);
    (void)cudaGetLastError();
  }
  if (status == cudaErrorMemoryAllocation) {
    throw DeviceError(
        fmt::format("the GPU is out of memory: {:.1f} MB more were needed, and {:.1f} MB are free; use f32, "
                    "an SVGP or fewer rows",
                    static_cast<double>(bytes) / 1e6, static_cast<double>(available_bytes()) / 1e6));
  }
  check(status, "cudaMalloc");
  sizes_[memory] = bytes;
  return memory;
}

void MemoryPool::release(void* memory, bool may_wait) noexcept {
  constexpr Index most_spare_bytes = Index{1} << 30;
  spare_.push_back(memory);
  spare_bytes_ += sizes_[memory];
  if (may_wait) free_spares_above(most_spare_bytes);
}

Index MemoryPool::available_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return static_cast<Index>(free) + spare_bytes_;
}

void MemoryPool::free_spares_above(Index bytes) noexcept {
  while (spare_bytes_ > bytes) {
    (void)cudaFree(spare_.front());  // it fails only after a fault, which the next call reports
    spare_bytes_ -= sizes_.extract(spare_.front()).mapped();
    spare_.erase(spare_.begin());
  }
}

}  // namespace tapegp::cuda
