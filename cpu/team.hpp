// All of the CPU backend's threading. BLAS runs on one thread, inside these tasks.
#pragma once

#include <algorithm>
#include <functional>

#include <tapegp/engine/interruption.hpp>
#include <tapegp/engine/tensor.hpp>

namespace tapegp::cpu {

/// OMP_NUM_THREADS, or else the number of cores that the process may keep busy.
int default_threads();

/// While it lives, this thread's BLAS calls are serial and denormals are flushed to zero.
class ComputeScope {
 public:
  ComputeScope();
  ComputeScope(const ComputeScope&) = delete;
  ComputeScope& operator=(const ComputeScope&) = delete;
  ~ComputeScope();

 private:
  int openmp_threads_;
  unsigned float_mode_;
};

struct Range {
  Index first;
  Index count;

  [[nodiscard]] Index end() const { return first + count; }
};

/// Leave to use some threads of the process's one pool. How work is cut depends on their number alone, so
/// results repeat bit for bit.
struct Team {
  Index threads = 1;

  /// As many of the threads as that much work repays. An element-wise operation costs about 16 flops.
  [[nodiscard]] Team for_flops(Index flops) const {
    constexpr Index flops_per_thread = 125'000;
    return {std::clamp<Index>(flops / flops_per_thread, 1, threads)};
  }

  /// Calls work(i) for each i below `count`.
  template <class Work>
  void for_each(Index count, const Work& work) const {
    const auto one = [&](Index i) {
      Interruption::poll();
      work(i);
    };
    if (threads > 1 && count > 1) return spread(count, std::cref(one));
    for (Index i = 0; i < count; ++i) one(i);
  }

  /// Cuts [0, count) at multiples of `grain` into a range for each thread.
  template <class Work>
  void for_each_range(Index count, Index grain, const Work& work) const {
    const Index size = std::max(grain, round_up(ceil_div(count, threads), grain));
    for_each(ceil_div(count, size),
             [&](Index i) { work(Range{i * size, std::min(size, count - i * size)}); });
  }

  /// Calls work(team, i) for each i below `count`, sharing the threads out among the calls.
  template <class Work>
  void share(Index count, const Work& work) const {
    const Team each{std::max<Index>(1, threads / std::max<Index>(1, count))};
    for_each(count, [&](Index i) { work(each, i); });
  }

 private:
  void spread(Index count, const std::function<void(Index)>& work) const;
};

}  // namespace tapegp::cpu
