#include <algorithm>
#include <array>

#include <tapegp/cpu/simd.hpp>
#include <tapegp/cpu/small_triangle.hpp>

namespace tapegp::cpu {
namespace {

constexpr Index size = small_triangle_size;

/// An upper triangle, padded with zeros. For solving, its diagonal holds reciprocals.
template <class T>
using Packed = std::array<std::array<T, size>, size>;

/// Works on one register's worth of rows, holding all their columns in registers.
template <TriangleOp op, class Reg, class T>
[[gnu::always_inline]] inline void apply_to_rows(T* b, Index col_stride, const Packed<T>& u) {
  asm volatile(
      "" ::
          : "memory");  // or the compiler hoists all of u out of the caller's loop, into spilled registers
  typename Reg::Vector x[size];
#pragma GCC unroll 16
  for (Index j = 0; j < size; ++j) x[j] = Reg::at(b + j * col_stride);
#pragma GCC unroll 16
  for (Index step = 0; step < size; ++step) {
    const Index i = op == TriangleOp::solve ? step : size - 1 - step;
    if constexpr (op == TriangleOp::solve) x[i] *= u[i][i];
#pragma GCC unroll 16
    for (Index j = i + 1; j < size; ++j)
      x[j] = op == TriangleOp::solve ? x[j] - x[i] * u[i][j] : x[j] + x[i] * u[i][j];
    if constexpr (op == TriangleOp::multiply) x[i] *= u[i][i];
  }
#pragma GCC unroll 16
  for (Index j = 0; j < size; ++j) Reg::at(b + j * col_stride) = x[j];
}

template <TriangleOp op, class T>
void apply_upper(Elements<T> b, Index rows, Index cols, Elements<T> upper) {
  vectorised([&](auto bytes) TAPEGP_INLINE {
    using Reg = Register<T, bytes()>;
    Packed<T> u{};
    for (Index i = 0; i < cols; ++i) {
      u[i][i] = op == TriangleOp::solve ? 1 / upper(i, i) : upper(i, i);
      for (Index j = i + 1; j < cols; ++j) u[i][j] = upper(i, j);
    }
    const Index direct = cols == size && b.strides.row == 1 ? rows / Reg::lanes * Reg::lanes : 0;
    for (Index i = 0; i < direct; i += Reg::lanes) apply_to_rows<op, Reg>(&b(i), b.strides.col, u);

    constexpr Index staged =
        64;  // enough rows that their stores have landed before they are loaded as vectors
    for (Index first = direct; first < rows; first += staged) {
      const Index count = std::min(staged, rows - first);
      alignas(64) std::array<T, staged * size> tile;
      if (cols < size || count % Reg::lanes != 0) tile.fill(0);
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j < cols; ++j) tile[j * staged + i] = b(first + i, j);
      }
      for (Index i = 0; i < count; i += Reg::lanes) apply_to_rows<op, Reg>(&tile[i], staged, u);
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j < cols; ++j) b(first + i, j) = tile[j * staged + i];
      }
    }
  });
}

}  // namespace

void apply_small_triangle(TriangleOp op, const Tensor& b, const Triangular& t) {
  with_real(b.dtype(), [&]<class T>(T) {
    Elements<T> x = b.elements<T>();
    Elements<T> u = t.matrix.elements<T>();
    if (t.lower) {  // read backwards, a lower triangle is an upper one
      const Index last = b.cols() - 1;
      x = {&x(0, last), {x.strides.row, -x.strides.col}};
      u = {&u(last, last), {-u.strides.row, -u.strides.col}};
    }
    with_constant(op, [&](auto constant) { apply_upper<constant()>(x, b.rows(), b.cols(), u); });
  });
}

}  // namespace tapegp::cpu
