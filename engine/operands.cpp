#include <algorithm>
#include <utility>

#include <tapegp/engine/operands.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {

Shape map_domain(const Tensor& out, const Operands& operands) {
  Shape domain = out.shape();
  for (const Operand& operand : operands) {
    if (operand.tensor) domain = broadcast(domain, operand.tensor.shape());
  }
  return domain;
}

int blas_int(Index value) {
  require(std::in_range<int>(value), "a matrix extent of {} is more than BLAS can index", value);
  return static_cast<int>(value);
}

BlasMatrix::BlasMatrix(const Tensor& tensor)
    : data(tensor.data()),
      transposed(!tensor.column_major()),
      batch_stride(tensor.batch() == 1 ? 0 : tensor.strides().batch) {
  const Tensor stored = transposed ? tensor.t() : tensor;
  require(stored.column_major(), "a matrix operand needs contiguous rows or contiguous columns");
  rows = blas_int(stored.rows());
  cols = blas_int(stored.cols());
  leading = std::max({1, rows, cols > 1 ? blas_int(stored.strides().col) : 0});
}

}  // namespace tapegp
