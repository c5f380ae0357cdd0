// Compiles a loop once for each instruction set, and picks one at run time.
#pragma once

#include <cmath>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>

#include <tapegp/engine/tensor.hpp>

// glibc announces its vector maths only under -ffast-math, which would also remove tests for NaN.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define TAPEGP_VECTOR_MATH(name)                                        \
  extern "C" [[gnu::simd("notinbranch")]] double name(double) noexcept; \
  extern "C" [[gnu::simd("notinbranch")]] float name##f(float) noexcept;
TAPEGP_VECTOR_MATH(exp)
TAPEGP_VECTOR_MATH(log)
TAPEGP_VECTOR_MATH(sin)
TAPEGP_VECTOR_MATH(cos)
#if __GLIBC_PREREQ(2, 35)
TAPEGP_VECTOR_MATH(tanh)
TAPEGP_VECTOR_MATH(log1p)
TAPEGP_VECTOR_MATH(asinh)
#endif
#endif

/// Marks a lambda given to `vectorised`, which must be inlined to take on each instruction set.
#define TAPEGP_INLINE __attribute__((always_inline))

namespace tapegp::cpu {

enum class InstructionSet : std::uint8_t { plain, avx2, avx512 };

InstructionSet supported_instructions();
/// The best that the processor has, or a lesser one if the environment variable TAPEGP_SIMD names it.
InstructionSet instruction_set();
std::string_view name_of(InstructionSet set);

/// A register of `Bytes`, for loops that must keep their sums in registers.
template <class T, int Bytes>
struct Register {
  using Vector [[gnu::vector_size(Bytes), gnu::aligned(alignof(T)), gnu::may_alias]] = T;
  static constexpr Index lanes = Bytes / sizeof(T);

  [[gnu::always_inline]] static Vector& at(T* data) { return *reinterpret_cast<Vector*>(data); }
  [[gnu::always_inline]] static const Vector& at(const T* data) {
    return *reinterpret_cast<const Vector*>(data);
  }
};

namespace detail {
#ifdef __x86_64__
template <class Loop>
[[gnu::target("avx512f,avx512dq,avx512vl,avx512bw,avx2,fma"),
  gnu::flatten]] void run_avx512(const Loop& loop) {
  loop(std::integral_constant<int, 64>{});
}
template <class Loop>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_avx2(const Loop& loop) {
  loop(std::integral_constant<int, 32>{});
}
#endif
}  // namespace detail

/// Runs loop(register_bytes), compiled for this processor. The argument is a compile-time constant.
template <class Loop>
void vectorised(const Loop& loop) {
#ifdef __x86_64__
  const InstructionSet set = instruction_set();
  if (set == InstructionSet::avx512) return detail::run_avx512(loop);
  if (set == InstructionSet::avx2) return detail::run_avx2(loop);
#endif
  loop(std::integral_constant<int, 16>{});
}

/// Calls `work` with `choice` as a compile-time constant, so that a switch on it leaves the loop.
template <class Enum, class Work>
void with_constant(Enum choice, const Work& work) {
  [&]<int... Value>(std::integer_sequence<int, Value...>) {
    (void)((choice == static_cast<Enum>(Value) &&
            (work(std::integral_constant<Enum, static_cast<Enum>(Value)>{}), true)) ||
           ...);
  }(std::make_integer_sequence<int, static_cast<int>(Enum::count)>{});
}

}  // namespace tapegp::cpu
