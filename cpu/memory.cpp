
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>

#include <tapegp/cpu/cpu_backend.hpp>
#include <tapegp/cpu/memory.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp::cpu {
namespace {

constexpr Index unlimited = std::numeric_limits<Index>::max();

/// The number after the word `key` in a file of the kernel's, or its first number if there is no key.
Index number_in(const std::filesystem::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  Index number = 0;
  return file >> number ? number : unlimited;
}

/// The least that the process's control group, or one above it, has left. Cached files can be dropped, so do
/// not count.
Index left_in_control_groups() {
  Index least = unlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool version_1 = line.find(":memory:") != std::string::npos;
    if (!version_1 && !line.starts_with("0::")) continue;
    const std::string root = version_1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
    for (std::filesystem::path group = root + line.substr(line.find(":/") + 1);
         group.native().size() >= root.size(); group = group.parent_path()) {
      const Index limit = number_in(group / (version_1 ? "memory.limit_in_bytes" : "memory.max"));
      if (limit == unlimited) continue;
      const Index used = number_in(group / "memory.stat", version_1 ? "total_rss" : "anon");
      least = std::min(least, limit - (used == unlimited ? 0 : used));
    }
  }
  return least;
}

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

Index available_bytes() {
  const Index physical_kb = sysconf(_SC_PHYS_PAGES) * (sysconf(_SC_PAGESIZE) / 1024);
  return std::min(std::min(physical_kb, number_in("/proc/meminfo", "MemAvailable:")) * 1024,
                  left_in_control_groups());
}

Scratch::Scratch() : Scope(own_arena()) {}

}  // namespace tapegp::cpu
