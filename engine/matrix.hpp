// Data in the host's memory, as users hold them: one row per observation.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

/// A view of the caller's numbers, which must outlive it. Strides count elements.
struct MatrixView {
  const double* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;

  double operator()(Index row, Index col) const { return data[row * row_stride + col * col_stride]; }
  [[nodiscard]] MatrixView row_range(Index first, Index count) const;
  [[nodiscard]] MatrixView column(Index col) const {
    return {data + (rows > 0 ? col * col_stride : 0), rows, 1, row_stride, col_stride};
  }
};

/// Views a matrix that has data(), rows(), cols(), rowStride() and colStride(), such as any block of an Eigen
/// matrix.
template <class Matrix>
MatrixView view_of(const Matrix& matrix) {
  return {matrix.data(), matrix.rows(), matrix.cols(), matrix.rowStride(), matrix.colStride()};
}

/// Views `values` as rows of `cols` numbers, one row after another.
MatrixView row_major(std::span<const double> values, Index cols);
/// Views `values` as `cols` columns, one column after another.
MatrixView column_major(std::span<const double> values, Index cols);

/// A copy of the values, one column after another.
std::vector<double> columns_of(MatrixView values);

/// A copy of the values, one row after another.
std::vector<double> rows_of(MatrixView values);

/// Throws InputError at a NaN or infinity, naming its row and column, counted from 1.
void require_finite(MatrixView values, std::string_view name);
void require_finite(std::span<const double> values, std::string_view name);
/// Throws InputError unless there is one target per row, a row and a column at least, and all is finite.
void require_labelled_rows(MatrixView x, std::span<const double> y, std::string_view name);

}  // namespace tapegp
