#include <algorithm>
#include <cmath>
#include <limits>

#include <tapegp/data/scaler.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {

// Sums are of offsets from the first value, in units of the range, so that neither large offsets nor huge or
// tiny units lose anything.
Scaler Scaler::of(MatrixView values, Index column) {
  const double first = values(0, column);
  double range = 0;
  for (Index i = 0; i < values.rows; ++i) range = std::max(range, std::abs(values(i, column) - first));
  require(std::isfinite(range), "column {} spans more than a double can hold; rescale it", column + 1);
  const double rounding = 4 * std::numeric_limits<double>::epsilon() * std::abs(first);
  if (range <= rounding) return {first, 0};

  const auto offset = [&](Index i) { return (values(i, column) - first) / range; };
  const auto rows = static_cast<double>(values.rows);
  double mean = 0;
  for (Index i = 0; i < values.rows; ++i) mean += offset(i) / rows;
  double variance = 0;
  for (Index i = 0; i < values.rows; ++i) variance += (offset(i) - mean) * (offset(i) - mean) / rows;
  return {first + range * mean, range * std::sqrt(variance)};
}

Scaler Scaler::robust(MatrixView values, Index column) {
  const Scaler plain = of(values, column);
  std::vector<double> sorted = columns_of(values.column(column));
  sort_ascending(sorted);
  const std::size_t tail = sorted.size() / 10;
  const double spread = (sorted[sorted.size() - 1 - tail] - sorted[tail]) / 2.56;  // 1 for a standard normal
  return plain.scale > 0 && spread > 1e-12 * plain.scale ? Scaler{sorted[sorted.size() / 2], spread} : plain;
}

Extent Extent::of(MatrixView values, Index column) {
  Extent extent{values(0, column), values(0, column)};
  for (Index i = 1; i < values.rows; ++i)
    extent = {std::min(extent.lowest, values(i, column)), std::max(extent.highest, values(i, column))};
  return extent;
}

double Scaler::standardise(double value) const {
  return scale == 0 ? 0 : std::clamp((value - centre) / scale, -far, far);
}

std::vector<double> winsorised(std::vector<double> values) {
  std::vector<double> scratch = values;
  const Index tail = std::min(std::ssize(values) / 100 + 1, (std::ssize(values) - 1) / 2);
  const double lowest = nth_smallest(scratch, tail);
  const double highest = nth_smallest(scratch, std::ssize(values) - 1 - tail);
  for (double& value : values) value = std::clamp(value, lowest, highest);
  const Scaler scaler = Scaler::of(row_major(values, 1));
  return standardise(row_major(values, 1), {&scaler, 1});
}

std::vector<double> standardise(MatrixView values, std::span<const Scaler> scalers) {
  std::vector<double> columns = columns_of(values);
  for (Index j = 0; j < values.cols; ++j) {
    for (double& value : std::span(columns).subspan(j * values.rows, values.rows))
      value = scalers[j].standardise(value);
  }
  return columns;
}

}  // namespace tapegp
