// Telling which rows are alike, by a hash of their values.
#pragma once

#include <array>

#include <tapegp/data/dataset.hpp>

namespace tapegp {

/// A whole number of 53 bits, so that ranks and model files carry it as they do any other number. Files hold
/// keys, so the hash must never change.
using Key = double;

/// A copy that has been through a float is still a copy. Large numbers, such as labels and times, keep every
/// digit.
double in_single_precision(double value);
/// The key of what had `key`, with one more value.
Key key_with(Key key, double value);
/// Of each row's values in those columns, in single precision.
std::vector<Key> keys_of(MatrixView x, std::span<const ColumnRange> columns);
inline std::vector<Key> keys_of(MatrixView x) { return keys_of(x, std::array{ColumnRange{0, x.cols}}); }
std::vector<Key> keys_of(std::span<const Index> labels);

/// Each key once, ascending.
std::vector<Key> distinct_keys(std::vector<Key> keys);

/// The sets of rows that share a key, numbered in the order of their first rows.
struct Sets {
  explicit Sets(std::span<const Key> keys);

  [[nodiscard]] Index count() const { return std::ssize(sizes); }
  /// How many rows share their key with another.
  [[nodiscard]] Index rows_with_a_twin() const;
  /// For each row, 1 over the size of its set, so that each set weighs 1.
  [[nodiscard]] std::vector<double> shared_weights() const;

  std::vector<Index> of_row;
  std::vector<Index> sizes;
  std::vector<Index> first_rows;
};

}  // namespace tapegp
