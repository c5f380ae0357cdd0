

#include <cstdlib>

#include <tapegp/cpu/cpu_backend.hpp>
#include <tapegp/cpu/memory.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp::cpu {
namespace {

Arena& own_arena() {
  thread_local Arena arena(backend(1));
  return arena;
}

}  // namespace

void* allocate(Index bytes) {
  constexpr Index huge_page = Index{2} << 20;
  const Index alignment = bytes >= huge_page ? huge_page : 64;
  void* memory = std::aligned_alloc(alignment, round_up(bytes, alignment));
  require<DeviceError>(memory != nullptr, "out of memory: {:.2f} GB more were needed",
                       static_cast<double>(bytes) / 1e9);
  // A large matrix's columns would otherwise each need their own entry in the TLB.
  prefer_huge_pages(memory, round_up(bytes, alignment));
  return memory;
}

void release(void* memory) noexcept { std::free(memory); }

Scratch::Scratch() : Scope(own_arena()) {}

}  // namespace tapegp::cpu
