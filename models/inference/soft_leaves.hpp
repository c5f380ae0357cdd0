// A partition's leaves, each with its rows and with a weight that fades beyond its borders.
#pragma once

#include <tapegp/data/partition.hpp>

namespace tapegp {

class SoftLeaves {
 public:
  struct Visit {
    Index leaf;
    Index query;
    double weight;  ///< 1 within the leaf
  };

  /// Of a leaf that could not be cut, it keeps `most` rows.
  SoftLeaves(Partition partition, MatrixView points, Index most, int threads);

  [[nodiscard]] const Partition& partition() const { return partition_; }
  [[nodiscard]] std::span<const Index> rows_of(Index leaf) const {
    return std::span(rows_).subspan(starts_[leaf], std::min(most_, starts_[leaf + 1] - starts_[leaf]));
  }
  /// Every leaf that reaches each query, in order of the leaves.
  [[nodiscard]] std::vector<Visit> visits(MatrixView queries) const;

 private:
  struct Span {
    double lowest, highest;
  };
  /// Returns how far the node's leaves reach along each column.
  std::vector<Span> measure_reach(Index node, std::vector<Span>& cell);
  void visit(Index node, MatrixView queries, Index query, std::vector<double>& borders,
             std::vector<Visit>& out) const;

  Partition partition_;
  Index most_;
  std::vector<Index> rows_, starts_;
  std::vector<double> centres_;  ///< the medians of some of each leaf's rows, leaf after leaf
  std::vector<Span> overlaps_;   ///< where both sides of a node reach, along its column
};

/// Sorts by a key from 0 to `keys`, keeping the order within each, and returns where each key starts.
template <class Item, class Key>
std::vector<Index> sort_by_key(std::vector<Item>& items, Index keys, const Key& key) {
  std::vector<Index> starts(keys + 2);
  for (const Item& item : items) ++starts[key(item) + 2];
  for (Index i = 2; i < keys + 2; ++i) starts[i] += starts[i - 1];
  std::vector<Item> sorted(items.size());
  for (const Item& item : items) sorted[starts[key(item) + 1]++] = item;
  items = std::move(sorted);
  starts.pop_back();
  return starts;
}

}  // namespace tapegp
