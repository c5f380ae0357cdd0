#pragma once

#include <vector>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

/// What the entries of a random tensor are drawn from.
struct Distribution {
  enum class Kind : std::uint8_t { normal, dropout, count };
  Kind kind = Kind::normal;
  double rate = 0;  ///< a dropout mask is 0 with this probability, and 1 / (1 − rate) otherwise
};

/// With an entry's row and column, this fixes its random value on any device and thread count.
struct RandomKey {
  std::uint64_t seed = 0;
  std::uint32_t stream = 0;  ///< tells apart the draws within a step
  Tensor step;               ///< one i64 on the device, so that a replayed step draws afresh
};

/// Random numbers on the host, the same with any standard library.
class Random {
 public:
  /// One seed gives an independent sequence for each purpose.
  enum class Purpose : std::uint8_t { user, split, initialisation, ties };

  explicit Random(std::uint64_t seed, Purpose purpose = Purpose::user) : seed_(seed), purpose_(purpose) {}

  double uniform();  ///< in (0, 1)
  double normal();
  Index below(Index bound);
  std::vector<Index> permutation(Index count);

 private:
  std::uint64_t seed_;
  Purpose purpose_;
  std::uint64_t draws_ = 0;
};

}  // namespace tapegp
