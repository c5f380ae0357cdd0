#pragma once

#include <memory>

#include <tapegp/engine/matrix.hpp>

namespace tapegp {

/// A k-d tree over points that are given row after row.
class NeighbourIndex {
 public:
  NeighbourIndex(std::vector<double> points, Index columns);
  NeighbourIndex(const NeighbourIndex&) = delete;
  NeighbourIndex& operator=(const NeighbourIndex&) = delete;
  ~NeighbourIndex();

  /// Fills `rows`, nearest first, and returns their squared distances.
  std::vector<double> find_nearest(const double* point, std::span<Index> rows) const;

 private:
  struct Tree;
  std::unique_ptr<Tree> tree_;
};

}  // namespace tapegp
