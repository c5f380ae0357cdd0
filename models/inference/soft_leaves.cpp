#include <algorithm>
#include <numeric>

#include <tapegp/engine/backend.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/inference/soft_leaves.hpp>

namespace tapegp {
namespace {

/// A leaf reaches past a border by this share of the way from its centre to that border.
constexpr double overreach = 0.2;

double reach_past(double border, double centre) {
  return std::isinf(border) ? border : border + overreach * (border - centre);
}

}  // namespace

SoftLeaves::SoftLeaves(Partition partition, MatrixView points, Index most, int threads)
    : partition_(std::move(partition)),
      most_(most),
      rows_(points.rows),
      overlaps_(partition_.nodes().size()) {
  Backend& host = open_backend(Device::cpu, threads);
  std::vector<Index> leaf_of(points.rows);
  host.for_each_chunk(points.rows, 8 * points.cols, 0, [&](Backend&, Index first, Index count) {
    std::ranges::copy(partition_.locate(points.row_range(first, count)), leaf_of.begin() + first);
  });
  std::ranges::iota(rows_, 0);
  starts_ = sort_by_key(rows_, partition_.leaves(), [&](Index row) { return leaf_of[row]; });
  require(std::ranges::adjacent_find(starts_) == starts_.end(), "a leaf of its partition has no rows");
  centres_.resize(partition_.leaves() * points.cols);
  host.for_each_chunk(
      partition_.leaves(), 8 * points.cols * most, 0, [&](Backend&, Index first, Index count) {
        std::vector<double> values;
        for (Index place = first * points.cols; place < (first + count) * points.cols; ++place) {
          values.clear();
          const std::span rows = rows_of(place / points.cols);
          for (std::size_t i = 0; i < rows.size(); i += rows.size() / 16 + 1)
            values.push_back(points(rows[i], place % points.cols));
          centres_[place] = median(values);
        }
      });
  std::vector<Span> everywhere(points.cols, {-HUGE_VAL, HUGE_VAL});
  measure_reach(0, everywhere);
}

std::vector<SoftLeaves::Span> SoftLeaves::measure_reach(Index node, std::vector<Span>& cell) {
  const auto [column, threshold, upper] = partition_.nodes()[node];
  if (column < 0) {
    std::vector<Span> reach;
    for (const double* centre = &centres_[upper * cell.size()]; const Span& side : cell) {
      reach.push_back({reach_past(side.lowest, *centre), reach_past(side.highest, *centre)});
      ++centre;
    }
    return reach;
  }
  const Span whole = cell[column];
  cell[column] = {whole.lowest, threshold};
  std::vector<Span> reach = measure_reach(node + 1, cell);
  cell[column] = {threshold, whole.highest};
  const std::vector<Span> above = measure_reach(upper, cell);
  cell[column] = whole;
  overlaps_[node] = {std::min(threshold, above[column].lowest), std::max(threshold, reach[column].highest)};
  for (std::size_t j = 0; j < reach.size(); ++j)
    reach[j] = {std::min(reach[j].lowest, above[j].lowest), std::max(reach[j].highest, above[j].highest)};
  return reach;
}

// `borders` holds, for each column, the border that the query lies beyond, or else the query's own value.
void SoftLeaves::visit(Index node, MatrixView queries, Index query, std::vector<double>& borders,
                       std::vector<Visit>& out) const {
  const auto [column, threshold, upper] = partition_.nodes()[node];
  if (column < 0) {
    double weight = 1;
    for (Index j = 0; j < queries.cols; ++j) {
      const double beyond = std::abs(queries(query, j) - borders[j]);
      if (beyond == 0) continue;
      const double t =
          std::min(1.0, beyond / (overreach * std::abs(borders[j] - centres_[upper * queries.cols + j])));
      weight *= 1 - t * t * (3 - 2 * t);
    }
    if (weight > 0) out.push_back({upper, query, weight});
    return;
  }
  const double value = queries(query, column);
  const double before = borders[column];
  if (value <= overlaps_[node].highest) {
    borders[column] = std::min(before, threshold);
    visit(node + 1, queries, query, borders, out);
  }
  if (value >= overlaps_[node].lowest) {
    borders[column] = std::max(before, threshold);
    visit(upper, queries, query, borders, out);
  }
  borders[column] = before;
}

std::vector<SoftLeaves::Visit> SoftLeaves::visits(MatrixView queries) const {
  std::vector<Visit> all;
  std::vector<double> borders(queries.cols);
  for (Index query = 0; query < queries.rows; ++query) {
    for (Index j = 0; j < queries.cols; ++j) borders[j] = queries(query, j);
    visit(0, queries, query, borders, all);
  }
  if (std::ssize(all) > partition_.leaves()) {
    sort_by_key(all, partition_.leaves(), [](const Visit& one) { return one.leaf; });
  } else {
    std::ranges::sort(all, {}, [](const Visit& one) { return std::pair(one.leaf, one.query); });
  }
  return all;
}

}  // namespace tapegp
