#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <vector>

#include <tapegp/cpu/openmp.hpp>
#include <tapegp/cpu/system.hpp>

namespace tapegp::cpu {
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
    if (version_1 &&
        (',' + line.substr(first, end - first) + ',').find(',' + controller + ',') == std::string::npos)
      continue;
    fs::path folder = root / "sys/fs/cgroup" / (version_1 ? controller : "");
    found.push_back({folder, version_1});
    for (const fs::path& part : fs::path(line.substr(end + 2))) found.push_back({folder /= part, version_1});
  }
  return found;
}

/// The cores of OpenMP's first `count` places.
cpu_set_t cores_of_places(int count) {
  cpu_set_t cores{};
  for (int place = 0; place < count; ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(id, &cores);
  }
  return cores;
}

}  // namespace

Index available_bytes() {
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

std::optional<int> cores_hidden_by_binding() {
  if (omp_get_num_places() < 2) return {};
  const cpu_set_t all = cores_of_places(omp_get_num_places());
  return CPU_COUNT(&all);
}

void leave_inherited_cores() {
  static thread_local bool checked = false;
  if (checked) return;
  checked = true;
  // The first thread is OpenMP's own, and stays where the host program asked for it.
  if (omp_get_num_places() < 2 || gettid() == getpid()) return;
  const cpu_set_t inherited = cores_of_places(1);
  const cpu_set_t all = cores_of_places(omp_get_num_places());
  cpu_set_t own{};
  if (sched_getaffinity(0, sizeof(own), &own) == 0 && CPU_EQUAL(&own, &inherited))
    sched_setaffinity(0, sizeof(all), &all);
}

}  // namespace tapegp::cpu
