// Counter-based random numbers, shared by host and device.
#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include <tapegp/engine/random.hpp>

namespace tapegp {

using PhiloxWords = std::array<std::uint32_t, 4>;

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
TAPEGP_HOST_DEVICE PhiloxWords philox(std::uint64_t seed, PhiloxWords counter) {
  const auto low = [](std::uint64_t pair) { return static_cast<std::uint32_t>(pair); };
  const auto high = [](std::uint64_t pair) { return static_cast<std::uint32_t>(pair >> 32U); };
  auto [a, b, c, d] = counter;
#ifndef __CUDACC__
#pragma GCC unroll 10  // so that a loop around it vectorises
#endif
  for (std::uint32_t round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * a;
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * c;
    a = high(second) ^ b ^ (low(seed) + round * 0x9E3779B9U);
    b = low(second);
    c = high(first) ^ d ^ (high(seed) + round * 0xBB67AE85U);
    d = low(first);
  }
  return {a, b, c, d};
}

/// Two standard normals from two uniforms.
template <class T>
TAPEGP_HOST_DEVICE std::array<T, 2> box_muller(T u, T v) {
  constexpr T pi = std::numbers::pi_v<T>;
  const T radius = std::sqrt(-2 * std::log(u));
  // Two cosines, because a sine and a cosine merge into sincos, which does not vectorise.
  return {radius * std::cos(2 * pi * v), radius * std::cos(2 * pi * v - pi / 2)};
}

/// Streams that no tensor uses, as those count up from 0.
constexpr std::uint32_t host_stream = ~0U;
constexpr std::uint32_t shuffle_stream = ~1U;

/// A random order of [0, count), any place of which can be computed alone: a Feistel network, applied again
/// until the result is in range (Black and Rogaway, 2002).
class Shuffle {
 public:
  TAPEGP_HOST_DEVICE Shuffle(Index count, std::uint64_t seed, Index epoch)
      : count_(count), keys_(philox(seed, {{static_cast<std::uint32_t>(epoch), 0, 0, shuffle_stream}})) {
    while ((Index{1} << (2 * half_bits_)) < count) ++half_bits_;
  }

  TAPEGP_HOST_DEVICE Index operator()(Index place) const {
    const std::uint64_t mask = (std::uint64_t{1} << half_bits_) - 1;
    auto value = static_cast<std::uint64_t>(place);
    do {
      for (const std::uint64_t key : keys_) {
        const std::uint64_t low = value & mask;
        value = (low << half_bits_) | (((value >> half_bits_) ^ scramble(low | (key << 32U))) & mask);
      }
    } while (std::cmp_greater_equal(value, count_));
    return static_cast<Index>(value);
  }

 private:
  TAPEGP_HOST_DEVICE static std::uint64_t scramble(std::uint64_t x) {
    x = (x ^ (x >> 32U)) * 0xD2E7470EE14C6C93U;
    return ((x ^ (x >> 32U)) * 0xCA5A826395121157U) >> 32U;
  }

  Index count_;
  PhiloxWords keys_;
  unsigned half_bits_ = 3;  // with fewer, four rounds mix poorly
};

/// Draws a random tensor's entries, four neighbouring columns at a time.
template <class T>
struct Sampler {
  static constexpr Index width = 4;
  std::uint64_t seed;
  std::uint32_t stream;
  T rate;

  TAPEGP_HOST_DEVICE std::array<T, width> operator()(Distribution::Kind kind, Index step, std::uint32_t row,
                                                     Index column_group) const {
    const PhiloxWords words = philox(
        seed, {{row, static_cast<std::uint32_t>(column_group), static_cast<std::uint32_t>(step), stream}});
    const std::array<T, width> u{unit(words[0]), unit(words[1]), unit(words[2]), unit(words[3])};
    if (kind == Distribution::Kind::dropout) return {mask(u[0]), mask(u[1]), mask(u[2]), mask(u[3])};
    const auto first = box_muller(u[0], u[1]);
    const auto second = box_muller(u[2], u[3]);
    return {first[0], first[1], second[0], second[1]};
  }

 private:
  // 23 bits and a half are exact in a float, so both precisions draw the same numbers.
  TAPEGP_HOST_DEVICE static T unit(std::uint32_t word) {
    return (static_cast<T>(static_cast<std::int32_t>(word >> 9U)) + T{0.5}) * T{0x1p-23};
  }
  [[nodiscard]] TAPEGP_HOST_DEVICE T mask(T u) const { return u < rate ? 0 : 1 / (1 - rate); }
};

}  // namespace tapegp
