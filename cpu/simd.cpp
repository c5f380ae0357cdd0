#include <algorithm>
#include <array>
#include <cstdlib>

#include <tapegp/cpu/simd.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp::cpu {
namespace {

constexpr std::array<std::string_view, 3> names{"plain", "avx2", "avx512"};

InstructionSet choose() {
  const char* limit = std::getenv("TAPEGP_SIMD");
  if (limit == nullptr) return supported_instructions();
  const auto* found = std::ranges::find(names, limit);
  require<OptionError>(found != names.end(), "TAPEGP_SIMD is '{}'; choose plain, avx2 or avx512", limit);
  return std::min(supported_instructions(), static_cast<InstructionSet>(found - names.begin()));
}

}  // namespace

InstructionSet supported_instructions() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    return InstructionSet::avx512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return InstructionSet::avx2;
#endif
  return InstructionSet::plain;
}

InstructionSet instruction_set() {
  static const InstructionSet chosen = choose();
  return chosen;
}

std::string_view name_of(InstructionSet set) { return names.at(static_cast<std::size_t>(set)); }

}  // namespace tapegp::cpu
