#pragma once

#include <map>
#include <vector>

#include <tapegp/engine/tensor.hpp>

namespace tapegp::cuda {

/// Device memory. cudaMalloc is slow and cudaFree waits for the device, so released blocks are kept for the
/// next request of their size. All work is on one stream, which makes that safe without waiting.
class MemoryPool {
 public:
  void* allocate(Index bytes);
  /// With `may_wait` false, as during a capture, nothing goes back to the driver.
  void release(void* memory, bool may_wait) noexcept;
  [[nodiscard]] Index available_bytes() const;

 private:
  void free_spares_above(Index bytes) noexcept;

  std::map<void*, Index> sizes_;
  std::vector<void*> spare_;  ///< oldest first
  Index spare_bytes_ = 0;
};

}  // namespace tapegp::cuda
