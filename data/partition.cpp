#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include <tapegp/data/partition.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {
namespace {

/// A row, with its value in the column that is being cut.
using Keyed = std::pair<double, Index>;

/// The recursion that blocks and partitions share.
struct Cutter {
  Cutter(MatrixView all, std::span<const double> weights)
      : points(all), metric(weights), rows(filled<Keyed>(all.rows)) {
    for (Index i = 0; i < all.rows; ++i) rows[i].second = i;
  }

  /// Widest first. A sample is enough to tell.
  [[nodiscard]] std::vector<Index> columns_by_spread(std::span<const Keyed> cell, Index samples) const {
    const Index step = ceil_div(std::ssize(cell), samples);
    const auto count = static_cast<double>(ceil_div(std::ssize(cell), step));
    std::vector<double> spreads;
    for (Index j = 0; j < points.cols; ++j) {
      double sum = 0;
      double squares = 0;
      for (Index i = 0; i < std::ssize(cell); i += step) {
        const double offset = metric[j] * (points(cell[i].second, j) - points(cell[0].second, j));
        sum += offset;
        squares += offset * offset;
      }
      spreads.push_back(std::fmax(0, squares - sum * sum / count));
    }
    std::vector<Index> columns(points.cols);
    std::ranges::iota(columns, 0);
    std::ranges::sort(columns, {}, [&](Index j) { return std::pair(-spreads[j], j); });
    return columns;
  }

  /// Puts first the rows of the lower half of `parts`, and returns how many they are.
  [[nodiscard]] Index halve(std::span<Keyed> cell, Index column, Index parts) const {
    for (Keyed& row : cell) row.first = points(row.second, column);
    const Index lower = std::ssize(cell) * (parts / 2) / parts;
    std::ranges::nth_element(cell, cell.begin() + lower);
    return lower;
  }

  /// The cell holds that many blocks, from number `first` on.
  void cut_blocks(std::span<Keyed> cell, Index first, Index blocks, std::span<const Index> wanted,
                  std::span<Index> out) const {
    const auto found =
        std::ranges::find_if(wanted, [&](Index block) { return block >= first && block < first + blocks; });
    if (found == wanted.end()) return;
    if (blocks == 1) {
      const std::size_t size = out.size() / wanted.size();
      std::ranges::transform(cell.first(size), &out[(found - wanted.begin()) * size], &Keyed::second);
      return;
    }
    const Index lower = halve(
        cell, columns_by_spread(cell, points.rows > most_rows_for_neighbours ? 256 : points.rows)[0], blocks);
    cut_blocks(cell.first(lower), first, blocks / 2, wanted, out);
    cut_blocks(cell.subspan(lower), first + blocks / 2, blocks - blocks / 2, wanted, out);
  }

  /// Like `halve`, but equal values stay together, on the side that leaves the halves nearer to even.
  [[nodiscard]] Index halve_between_values(std::span<Keyed> cell, Index column, Index parts) const {
    const Index lower = halve(cell, column, parts);
    const double middle = cell[lower].first;
    const Index below = std::partition(cell.begin(), cell.begin() + lower,
                                       [&](const Keyed& row) { return row.first < middle; }) -
                        cell.begin();
    if (below == lower) return lower;
    const Index up_to = std::partition(cell.begin() + lower, cell.end(),
                                       [&](const Keyed& row) { return row.first == middle; }) -
                        cell.begin();
    return below > std::ssize(cell) - up_to ? below : up_to;
  }

  void cut_cells(std::span<Keyed> cell, Index most, Index fewest, Partition::Record& out) const {
    const Index count = std::ssize(cell);
    const Index parts = ceil_div(count, most);
    Index best = -1;
    Index best_side = fewest - 1;
    Index last = -1;
    Index lower = 0;
    for (const Index column : parts > 1 ? columns_by_spread(cell, 256) : std::vector<Index>()) {
      last = column;
      lower = halve_between_values(cell, column, parts);
      if (const Index side = std::min(lower, count - lower); side > best_side)
        std::tie(best, best_side) = std::pair(column, side);
      if (best >= 0 && best_side >= count / 8) break;  // even enough
    }
    out.columns.push_back(best);
    if (best < 0) return out.thresholds.push_back(0);
    if (last != best) lower = halve_between_values(cell, best, parts);
    const double top = std::ranges::max(cell.first(lower)).first;
    const double bottom = std::ranges::min(cell.subspan(lower)).first;
    out.thresholds.push_back(std::midpoint(top, bottom) < bottom ? std::midpoint(top, bottom) : top);
    cut_cells(cell.first(lower), most, fewest, out);
    cut_cells(cell.subspan(lower), most, fewest, out);
  }

  MatrixView points;
  std::span<const double> metric;
  std::vector<Keyed> rows;
};

}  // namespace

std::vector<Index> compact_blocks(MatrixView points, std::span<const double> metric, Index blocks,
                                  std::span<const Index> wanted) {
  Cutter cutter(points, metric);
  std::vector<Index> out(points.rows / blocks * wanted.size());
  cutter.cut_blocks(cutter.rows, 0, blocks, wanted, out);
  return out;
}

Partition Partition::of(MatrixView points, std::span<const double> metric, Index most, Index fewest) {
  require(points.rows > 0 && std::ssize(metric) == points.cols && most > 0 && fewest > 0,
          "a partition needs rows, a weight for each column, and cells of at least 1 row");
  Cutter cutter(points, metric);
  Record record;
  cutter.cut_cells(cutter.rows, most, fewest, record);
  return {record, points.cols};
}

Partition::Partition(const Record& record, Index columns) : columns_(columns) {
  require(record.columns.size() == record.thresholds.size(), "its partition is unsound");
  require_finite(record.thresholds, "its partition");
  std::vector<std::pair<Index, Index>> waiting;  // for their upper sides, with their depths
  Index depth = 0;
  Index leaf_count = 0;
  bool whole = false;
  for (const Index column : record.columns) {
    require(!whole && column >= -1 && column < columns && depth < 5000, "its partition is unsound");
    nodes_.push_back({column, record.thresholds[nodes_.size()], column < 0 ? leaf_count++ : 0});
    whole = column < 0 && waiting.empty();
    if (column >= 0) {
      waiting.emplace_back(std::ssize(nodes_) - 1, ++depth);
    } else if (!whole) {
      nodes_[waiting.back().first].upper = std::ssize(nodes_);
      depth = waiting.back().second;
      waiting.pop_back();
    }
  }
  require(whole, "its partition is unsound");
}

std::vector<Index> Partition::locate(MatrixView points) const {
  require(points.cols == columns_, "the partition is of {} inputs, but these rows have {}", columns_,
          points.cols);
  std::vector<Index> found = reserved<Index>(points.rows);
  for (Index i = 0; i < points.rows; ++i) {
    Index at = 0;
    while (nodes_[at].column >= 0)
      at = points(i, nodes_[at].column) <= nodes_[at].threshold ? at + 1 : nodes_[at].upper;
    found.push_back(nodes_[at].upper);
  }
  return found;
}

Partition::Record Partition::record() const {
  Record kept;
  for (const Node& node : nodes_) {
    kept.columns.push_back(node.column);
    kept.thresholds.push_back(node.threshold);
  }
  return kept;
}

}  // namespace tapegp
