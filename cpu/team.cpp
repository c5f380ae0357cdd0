
#include <tbb/parallel_for.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <atomic>

#include <tapegp/cpu/team.hpp>

// From the OpenMP runtime that OpenBLAS uses, which need not be the compiler's own.
extern "C" int omp_get_max_threads();
extern "C" void omp_set_num_threads(int);

namespace tapegp::cpu {
namespace {

#ifdef __x86_64__
constexpr unsigned flush_denormals = 0x8040;  // MXCSR's flush-to-zero and denormals-are-zero bits
unsigned float_mode() { return _mm_getcsr(); }
void set_float_mode(unsigned mode) { _mm_setcsr(mode); }
#else
constexpr unsigned flush_denormals = 0;
unsigned float_mode() { return 0; }
void set_float_mode(unsigned /*mode*/) {}
#endif

}  // namespace

int default_threads() { return omp_get_max_threads(); }

// OpenBLAS's OpenMP flavour follows this count, which belongs to the calling thread alone.
ComputeScope::ComputeScope() : openmp_threads_(omp_get_max_threads()), float_mode_(float_mode()) {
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
    for (Index i = lane; i < count; i = next++) work(i);
  };
  tbb::parallel_for(Index{0}, lanes, run_lane, tbb::static_partitioner());
}

}  // namespace tapegp::cpu
