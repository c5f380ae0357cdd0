#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <atomic>
#include <climits>
#include <cstdlib>
#include <set>
#include <utility>
#include <vector>

#include <tapegp/cpu/openmp.hpp>
#include <tapegp/cpu/team.hpp>
#include <tapegp/engine/system.hpp>

namespace tapegp::cpu {
namespace {

#ifdef __x86_64__
constexpr unsigned flush_denormals = 0x8040;  // MXCSR's flush-to-zero and denormals-are-zero bits
unsigned float_mode() { return _mm_getcsr(); }
void set_float_mode(unsigned mode) { _mm_setcsr(mode); }
#elifdef __aarch64__
constexpr unsigned flush_denormals = 1U << 24U;  // FPCR's flush-to-zero bit
unsigned float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return static_cast<unsigned>(mode);
}
void set_float_mode(unsigned mode) { asm volatile("msr fpcr, %0" : : "r"(std::uint64_t{mode})); }
#else
constexpr unsigned flush_denormals = 0;
unsigned float_mode() { return 0; }
void set_float_mode(unsigned /*mode*/) {}
#endif

/// With OMP_PROC_BIND or OMP_PLACES, the OpenMP runtime pins the first thread as it loads. oneTBB then sees
/// only that thread's cores, and new threads inherit them.
bool is_pinned() { return omp_get_num_places() >= 2; }

/// The cores of OpenMP's first `count` places.
std::vector<int> cores_of_places(int count) {
  std::set<int> cores;
  for (int place = 0; place < count; ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    cores.insert(ids.begin(), ids.end());
  }
  return {cores.begin(), cores.end()};
}

void leave_inherited_cores() {
  static thread_local bool checked = false;
  if (!std::exchange(checked, true) && is_pinned())
    move_later_thread(cores_of_places(1), cores_of_places(omp_get_num_places()));
}

/// An arena over all the cores, where oneTBB's own would have only those of a pinned thread; otherwise null.
tbb::task_arena* widened_arena() {
  struct Widened {
    explicit Widened(int cores) : limit(tbb::global_control::max_allowed_parallelism, cores), arena(cores) {}

    tbb::global_control limit;
    tbb::task_arena arena;
  };
  // Never destroyed, as workers may outlive static objects.
  static Widened* const widened =
      is_pinned() ? new Widened(static_cast<int>(cores_of_places(omp_get_num_places()).size())) : nullptr;
  return widened != nullptr ? &widened->arena : nullptr;
}

}  // namespace

int default_threads() {
  // Threads beyond a container's quota would only be paused in turn. A count that was asked for stands.
  static const Index most = std::getenv("OMP_NUM_THREADS") == nullptr ? cores_in_quota() : INT_MAX;
  return static_cast<int>(std::min<Index>(omp_get_max_threads(), most));
}

// OpenBLAS's OpenMP flavour follows this count, which belongs to the calling thread alone.
ComputeScope::ComputeScope() : openmp_threads_(omp_get_max_threads()), float_mode_(float_mode()) {
  leave_inherited_cores();
  omp_set_num_threads(1);
  set_float_mode(float_mode_ | flush_denormals);
}

ComputeScope::~ComputeScope() {
  set_float_mode(float_mode_);
  omp_set_num_threads(openmp_threads_);
}

// TBB rather than OpenMP: its pool is shared by all callers, and a caller never spins for a thread that the
// system has not yet scheduled, but does that thread's share itself.
void Team::spread(Index count, const std::function<void(Index)>& work) const {
  const Index lanes = std::min(threads, count);
  std::atomic<Index> next = lanes;
  const auto run_lane = [&](Index lane) {
    const ComputeScope scope;
    try {
      for (Index i = lane; i < count; i = next++) work(i);
    } catch (...) {
      next = count;  // so that the other lanes stop too
      throw;
    }
  };
  const auto run_lanes = [&] { tbb::parallel_for(Index{0}, lanes, run_lane, tbb::static_partitioner()); };
  tbb::task_arena* const arena = widened_arena();
  arena != nullptr ? arena->execute(run_lanes) : run_lanes();
}

}  // namespace tapegp::cpu
