#include <nanoflann.hpp>

#include <algorithm>

#include <tapegp/data/neighbour_index.hpp>

namespace tapegp {

struct NeighbourIndex::Tree {
  // NOLINTBEGIN(readability-convert-member-functions-to-static): nanoflann's interface
  struct Points {
    std::vector<double> values;
    Index columns;

    [[nodiscard]] std::size_t kdtree_get_point_count() const { return values.size() / columns; }
    [[nodiscard]] double kdtree_get_pt(std::size_t row, std::size_t column) const {
      return values[row * columns + column];
    }
    bool kdtree_get_bbox(auto& /*box*/) const { return false; }
  };
  // NOLINTEND(readability-convert-member-functions-to-static)

  Tree(std::vector<double> values, Index columns)
      : points{std::move(values), columns}, index(static_cast<int>(columns), points, {24}) {}

  Points points;
  nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Adaptor<double, Points>, Points> index;
};

NeighbourIndex::NeighbourIndex(std::vector<double> points, Index columns)
    : tree_(std::make_unique<Tree>(std::move(points), columns)) {}
NeighbourIndex::~NeighbourIndex() = default;

std::vector<double> NeighbourIndex::find_nearest(const double* point, std::span<Index> rows) const {
  std::vector<std::uint32_t> found(rows.size());
  std::vector<double> distances(rows.size());
  (void)tree_->index.knnSearch(point, rows.size(), found.data(), distances.data());
  std::ranges::copy(found, rows.begin());
  return distances;
}

}  // namespace tapegp
