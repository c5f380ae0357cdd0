// Cells of the input space, cut as a k-d tree cuts it: for blocks, for leaves, and for regions.
#pragma once

#include <tapegp/engine/matrix.hpp>

namespace tapegp {

/// Beyond these, a search for each query's neighbours is too slow, and a sample tells enough of the inputs.
constexpr Index most_rows_for_neighbours = 250'000;

class Partition {
 public:
  /// The nodes, each before its lower side and then its upper. A leaf has the column −1.
  struct Record {
    std::vector<Index> columns;
    std::vector<double> thresholds;  ///< a point at or below it is on the lower side
  };
  struct Node {
    Index column;
    double threshold;
    Index upper;  ///< that side's node; for a leaf, its number
  };

  /// Cuts across the widest column, under `metric`, into cells of at most `most` rows, as equal as can be.
  /// A cell is larger only if no cut between distinct values leaves `fewest` rows on each side.
  static Partition of(MatrixView points, std::span<const double> metric, Index most, Index fewest = 1);
  Partition(const Record& record, Index columns);

  [[nodiscard]] Index leaves() const { return (std::ssize(nodes_) + 1) / 2; }
  [[nodiscard]] std::span<const Node> nodes() const { return nodes_; }
  /// Each point's leaf.
  [[nodiscard]] std::vector<Index> locate(MatrixView points) const;
  [[nodiscard]] Record record() const;

 private:
  std::vector<Node> nodes_;
  Index columns_;
};

/// Cuts the points into `blocks` compact blocks of equal size, and lists the rows of those that are wanted,
/// block after block. Up to `blocks` − 1 rows are left over.
std::vector<Index> compact_blocks(MatrixView points, std::span<const double> metric, Index blocks,
                                  std::span<const Index> wanted);

}  // namespace tapegp
