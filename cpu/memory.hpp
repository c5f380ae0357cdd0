#pragma once

#include <memory>

#include <tapegp/engine/arena.hpp>

namespace tapegp::cpu {

void* allocate(Index bytes);
void release(void* memory) noexcept;
/// What the system, and the process's control group, can still give.
Index available_bytes();

/// An arena on loan from this thread's stock, so that a call's temporaries cost no allocation.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  Tensor allocate(Shape shape, DType dtype) { return arena_.allocate(shape, dtype); }
  Tensor zeros(Shape shape, DType dtype) { return arena_.zeros(shape, dtype); }

 private:
  Arena& arena_;
};

}  // namespace tapegp::cpu
