#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include <tapegp/data/keys.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {
namespace {

/// SplitMix64's finaliser (Steele, Lea and Flood, 2014). Adding 0 makes −0 and 0 one value.
std::uint64_t mixed(std::uint64_t state, double value) {
  state += std::bit_cast<std::uint64_t>(value + 0.0) + 0x9E3779B97F4A7C15U;
  state = (state ^ (state >> 30U)) * 0xBF58476D1CE4E5B9U;
  state = (state ^ (state >> 27U)) * 0x94D049BB133111EBU;
  return state ^ (state >> 31U);
}

Key as_key(std::uint64_t state) { return static_cast<Key>(static_cast<Index>(state >> 11U)); }

}  // namespace

double in_single_precision(double value) {
  constexpr double large = 1 << FLT_MANT_DIG;
  return std::abs(value) >= FLT_MIN && std::abs(value) < large ? static_cast<float>(value) : value;
}

Key key_with(Key key, double value) { return as_key(mixed(mixed(0, key), value)); }

std::vector<Key> keys_of(MatrixView x, std::span<const ColumnRange> columns) {
  std::vector<Key> keys = reserved(x.rows);
  for (Index i = 0; i < x.rows; ++i) {
    std::uint64_t state = 0;
    for (const auto [first, count] : columns) {
      for (Index j = first; j < first + count; ++j) state = mixed(state, in_single_precision(x(i, j)));
    }
    keys.push_back(as_key(state));
  }
  return keys;
}

std::vector<Key> keys_of(std::span<const Index> labels) {
  std::vector<Key> keys = reserved(std::ssize(labels));
  for (const Index label : labels) keys.push_back(as_key(mixed(label, 0)));
  return keys;
}

std::vector<Key> distinct_keys(std::vector<Key> keys) {
  sort_ascending(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

// An open table, as a standard map would allocate for each of millions of rows.
Sets::Sets(std::span<const Key> keys) : of_row(reserved<Index>(std::ssize(keys))) {
  constexpr Index empty = -1;
  constexpr std::size_t lookahead = 16;  // the table is far larger than the cache
  std::vector<Index> first_row_at =
      filled<Index>(static_cast<Index>(std::bit_ceil(keys.size() * 3 / 2 + 1)), empty);
  const std::size_t mask = first_row_at.size() - 1;
  const auto home = [&](std::size_t row) { return static_cast<std::size_t>(keys[row]) & mask; };
  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (row + lookahead < keys.size()) __builtin_prefetch(&first_row_at[home(row + lookahead)]);
    std::size_t slot = home(row);
    while (first_row_at[slot] != empty && keys[first_row_at[slot]] != keys[row]) slot = (slot + 1) & mask;
    if (first_row_at[slot] != empty) {
      ++sizes[of_row.emplace_back(of_row[first_row_at[slot]])];
      continue;
    }
    first_row_at[slot] = first_rows.emplace_back(row);
    of_row.push_back(count());
    sizes.push_back(1);
  }
}

Index Sets::rows_with_a_twin() const { return std::ssize(of_row) - std::ranges::count(sizes, 1); }

std::vector<double> Sets::shared_weights() const {
  std::vector<double> weights = reserved(std::ssize(of_row));
  for (const Index set : of_row) weights.push_back(1 / static_cast<double>(sizes[set]));
  return weights;
}

}  // namespace tapegp
