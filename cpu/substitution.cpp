#include <algorithm>
#include <array>

#include <tapegp/cpu/simd.hpp>
#include <tapegp/cpu/substitution.hpp>

namespace tapegp::cpu {
namespace {

constexpr Index size = substitution_size;

/// An upper triangle, padded with zeros, with reciprocals on its diagonal. Entry (i, j) is at [j][i].
template <class T>
using Packed = std::array<std::array<T, size>, size>;

/// Solves for one register's worth of rows, holding all their columns in registers.
template <class Reg, class T>
[[gnu::always_inline]] inline void solve_rows(T* b, Index col_stride, const Packed<T>& u) {
  typename Reg::Vector x[size];
#pragma GCC unroll 16
  for (Index j = 0; j < size; ++j) x[j] = Reg::at(b + j * col_stride);
#pragma GCC unroll 16
  for (Index i = 0; i < size; ++i) {
    x[i] *= u[i][i];
#pragma GCC unroll 16
    for (Index j = i + 1; j < size; ++j) x[j] -= x[i] * u[j][i];
  }
#pragma GCC unroll 16
  for (Index j = 0; j < size; ++j) Reg::at(b + j * col_stride) = x[j];
}

template <class T>
void solve_upper(Elements<T> b, Index rows, Index cols, Elements<T> upper) {
  Packed<T> u{};
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < j; ++i) u[j][i] = upper(i, j);
    u[j][j] = 1 / upper(j, j);
  }
  vectorised([&](auto bytes) TAPEGP_INLINE {
    using Reg = Register<T, bytes()>;
    for (Index first = 0; first < rows; first += Reg::lanes) {
      const Index count = std::min(Reg::lanes, rows - first);
      if (count == Reg::lanes && cols == size && b.strides.row == 1) {
        solve_rows<Reg>(&b(first), b.strides.col, u);
        continue;
      }
      std::array<T, Reg::lanes * size> tile{};
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j < cols; ++j) tile[j * Reg::lanes + i] = b(first + i, j);
      }
      solve_rows<Reg>(tile.data(), Reg::lanes, u);
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j < cols; ++j) b(first + i, j) = tile[j * Reg::lanes + i];
      }
    }
  });
}

}  // namespace

void substitute(const Tensor& b, const Triangular& t) {
  with_real(b.dtype(), [&]<class T>(T) {
    Elements<T> x = b.elements<T>();
    Elements<T> u = t.matrix.elements<T>();
    if (t.lower) {  // read backwards, a lower triangle is an upper one
      const Index last = b.cols() - 1;
      x = {&x(0, last), {x.strides.row, -x.strides.col}};
      u = {&u(last, last), {-u.strides.row, -u.strides.col}};
    }
    solve_upper(x, b.rows(), b.cols(), u);
  });
}

}  // namespace tapegp::cpu
