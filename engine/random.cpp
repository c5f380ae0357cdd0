#include <numeric>
#include <utility>

#include <tapegp/engine/philox.hpp>
#include <tapegp/engine/random.hpp>

namespace tapegp {

double Random::uniform() {
  const PhiloxWords words =
      philox(seed_, {{static_cast<std::uint32_t>(draws_), static_cast<std::uint32_t>(draws_ >> 32U),
                      static_cast<std::uint32_t>(purpose_), host_stream}});
  ++draws_;
  const std::uint64_t bits = (std::uint64_t{words[0]} << 20U) | (words[1] >> 12U);
  return (static_cast<double>(bits) + 0.5) * 0x1p-52;
}

double Random::normal() {
  const double u = uniform();
  return box_muller(u, uniform())[0];
}

Index Random::below(Index bound) { return static_cast<Index>(uniform() * static_cast<double>(bound)); }

std::vector<Index> Random::permutation(Index count) {
  std::vector<Index> order(count);
  std::ranges::iota(order, 0);
  for (Index i = count - 1; i > 0; --i) std::swap(order[i], order[below(i + 1)]);
  return order;
}

}  // namespace tapegp
