#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <memory>
#include <vector>

#include <tapegp/engine/system.hpp>

namespace tapegp {
namespace {

namespace fs = std::filesystem;

constexpr Index unlimited = std::numeric_limits<Index>::max();

/// The number after the word `key` in a file of the kernel's, or its first number if there is no key.
Index number_in(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  Index number = 0;
  return file >> number ? number : unlimited;
}

struct ControlGroup {
  fs::path folder;
  bool version_1;
};

/// The process's own group for a controller, and those above it, as each one's limit applies.
std::vector<ControlGroup> control_groups(const fs::path& root, const std::string& controller) {
  std::vector<ControlGroup> found;
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is "number:controllers:/path", and version 2 lists no controllers.
  for (std::string line; std::getline(groups, line);) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t end = line.find(":/", first);
    if (end == std::string::npos) continue;
    const bool version_1 = end > first;
    if (version_1 && !(',' + line.substr(first, end - first) + ',').contains(',' + controller + ','))
      continue;
    fs::path folder = root / "sys/fs/cgroup" / (version_1 ? controller : "");
    found.push_back({folder, version_1});
    for (const fs::path& part : fs::path(line.substr(end + 2))) found.push_back({folder /= part, version_1});
  }
  return found;
}

cpu_set_t set_of(std::span<const int> cores) {
  cpu_set_t set{};
  for (const int core : cores) CPU_SET(core, &set);
  return set;
}

}  // namespace

Index available_host_bytes() {
  const Index physical_kb = sysconf(_SC_PHYS_PAGES) * (sysconf(_SC_PAGESIZE) / 1024);
  Index least = std::min(physical_kb, number_in("/proc/meminfo", "MemAvailable:")) * 1024;
  for (const auto& [folder, version_1] : control_groups("/", "memory")) {
    const Index limit = number_in(folder / (version_1 ? "memory.limit_in_bytes" : "memory.max"));
    if (limit == unlimited) continue;
    // Cached files can be dropped, so do not count.
    const Index used = number_in(folder / "memory.stat", version_1 ? "total_rss" : "anon");
    least = std::min(least, limit - (used == unlimited ? 0 : used));
  }
  return least;
}

Index cores_in_quota(const fs::path& root) {
  Index least = unlimited;
  for (const auto& [folder, version_1] : control_groups(root, "cpu")) {
    // No quota is written as "max" or as -1.
    Index quota = 0;
    Index period = 0;
    if (version_1) {
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    } else {
      std::ifstream(folder / "cpu.max") >> quota >> period;
    }
    if (quota > 0 && period > 0) least = std::min(least, ceil_div(quota, period));
  }
  return least;
}

void move_later_thread(std::span<const int> from, std::span<const int> to) {
  const cpu_set_t before = set_of(from);
  const cpu_set_t after = set_of(to);
  cpu_set_t own{};
  // glibc has gettid only from 2.30, and clusters run older ones.
  if (syscall(SYS_gettid) != getpid() && sched_getaffinity(0, sizeof(own), &own) == 0 &&
      CPU_EQUAL(&own, &before))
    sched_setaffinity(0, sizeof(after), &after);
}

void prefer_huge_pages(void* memory, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, memory, bytes) != nullptr)
    madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

}  // namespace tapegp
