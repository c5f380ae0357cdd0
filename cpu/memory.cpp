#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <limits>

#include <tapegp/cpu/cpu_backend.hpp>
#include <tapegp/cpu/memory.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp::cpu {
namespace {

constexpr Index unlimited = std::numeric_limits<Index>::max();

/// The number after the word `key` in a file of the kernel's, or its first number if there is no key.
Index number_in(const char* path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  Index number = 0;
  return file >> number ? number : unlimited;
}

struct Stock {
  std::deque<Arena> arenas;
  std::size_t on_loan = 0;
};
thread_local Stock stock;

Arena& borrow() {
  if (stock.on_loan == stock.arenas.size()) stock.arenas.emplace_back(backend(1));
  return stock.arenas[stock.on_loan++];
}

}  // namespace

void* allocate(Index bytes) {
  constexpr Index huge_page = Index{2} << 20;
  const Index alignment = bytes >= huge_page ? huge_page : 64;
  void* memory = std::aligned_alloc(alignment, round_up(bytes, alignment));
  require<DeviceError>(memory != nullptr, "out of memory: {:.2f} GB more were needed",
                       static_cast<double>(bytes) / 1e9);
  // A large matrix's columns would otherwise each need their own entry in the TLB.
  if (bytes >= huge_page) madvise(memory, round_up(bytes, alignment), MADV_HUGEPAGE);
  return memory;
}

void release(void* memory) noexcept { std::free(memory); }

Index available_bytes() {
  const Index physical_kb = sysconf(_SC_PHYS_PAGES) * (sysconf(_SC_PAGESIZE) / 1024);
  return std::min({std::min(physical_kb, number_in("/proc/meminfo", "MemAvailable:")) * 1024,
                   number_in("/sys/fs/cgroup/memory.max"),
                   number_in("/sys/fs/cgroup/memory/memory.limit_in_bytes")});
}

Scratch::Scratch() : arena_(borrow()) {}

Scratch::~Scratch() {
  arena_.rewind();
  --stock.on_loan;
}

}  // namespace tapegp::cpu
