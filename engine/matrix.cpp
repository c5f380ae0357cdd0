#include <bit>
#include <cmath>

#include <tapegp/engine/matrix.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {

MatrixView row_major(std::span<const double> values, Index cols) {
  require(cols > 0 && std::ssize(values) % cols == 0, "{} values do not make whole rows of {} columns",
          values.size(), cols);
  return {values.data(), std::ssize(values) / cols, cols, cols, 1};
}

MatrixView column_major(std::span<const double> values, Index cols) {
  const Index rows = row_major(values, cols).rows;
  return {values.data(), rows, cols, 1, rows};
}

std::vector<double> columns_of(MatrixView values) {
  std::vector<double> columns = filled(values.rows * values.cols);
  for (Index j = 0; j < values.cols; ++j) {
    for (Index i = 0; i < values.rows; ++i) columns[j * values.rows + i] = values(i, j);
  }
  return columns;
}

MatrixView MatrixView::row_range(Index first, Index count) const {
  require(first >= 0 && count >= 0 && count <= rows - first,
          "{} rows from index {} do not lie within {} rows", count, first, rows);
  return {data + first * row_stride, count, cols, row_stride, col_stride};
}

std::vector<double> rows_of(MatrixView values) {
  return columns_of({values.data, values.cols, values.rows, values.col_stride, values.row_stride});
}

void require_finite(MatrixView values, std::string_view name) {
  require(values.rows >= 0 && values.cols >= 0 && (values.data != nullptr || values.rows == 0),
          "{}: a view of {} x {} has no data", name, values.rows, values.cols);
  for (Index row = 0; row < values.rows; ++row) {
    for (Index col = 0; col < values.cols; ++col) {
      if (std::isfinite(values(row, col))) continue;
      throw InputError(fmt::format("{}: row {}, column {} is {}; remove or fill in that value", name, row + 1,
                                   col + 1, values(row, col)));
    }
  }
}

void require_finite(std::span<const double> values, std::string_view name) {
  // With no branch, so that it vectorises: x − x is 0 unless x is NaN or infinite.
  std::uint64_t bits = 0;
  for (const double value : values)
    bits |= std::bit_cast<std::uint64_t>(value - value);  // NOLINT(misc-redundant-expression)
  if (bits != 0) require_finite(row_major(values, 1), name);
}

void require_labelled_rows(MatrixView x, std::span<const double> y, std::string_view name) {
  require(x.rows == std::ssize(y), "{} inputs have {} rows, but there are {} targets", name, x.rows,
          y.size());
  require(x.rows > 0, "there are no {} rows", name);
  require(x.cols > 0, "{} inputs have no columns", name);
  require_finite(x, fmt::format("{} inputs", name));
  require_finite(y, fmt::format("{} targets", name));
}

}  // namespace tapegp
