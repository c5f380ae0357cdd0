#pragma once

#include <tapegp/engine/arena.hpp>

namespace tapegp::cpu {

void* allocate(Index bytes);
void release(void* memory) noexcept;

/// A call's temporaries, from an arena that this thread keeps, so that they cost no allocation.
struct Scratch : Arena::Scope {
  Scratch();
};

}  // namespace tapegp::cpu
