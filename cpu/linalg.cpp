// OpenBLAS's gemm is fast at any size, but its triangular routines only at large ones. So these recurse on
// halves, which turns nearly all their work into gemm.
#include <cmath>
#include <utility>

#include <tapegp/cpu/blas.hpp>
#include <tapegp/cpu/linalg.hpp>
#include <tapegp/cpu/map.hpp>
#include <tapegp/cpu/small_triangle.hpp>
#include <tapegp/engine/factor_inverse.hpp>

namespace tapegp::cpu {
namespace {

constexpr Index grain = Quarters::grain;
static_assert(grain == small_triangle_size);
constexpr Index leaf_size = 32;

Output onto(const Tensor& tensor) { return {tensor, true}; }

/// The part of a product in those rows and columns, whose first row and column are the same, below its
/// diagonal.
void lower_product(const Output& out, const Tensor& a, const Tensor& b, double scale, Range rows,
                   Range cols) {
  const auto product = [&](Range r, Range c) {
    blas::gemm({out.tensor.block(r.first, c.first, r.count, c.count), out.accumulate},
               a.row_range(r.first, r.count), b.col_range(c.first, c.count), scale);
  };
  if (cols.count <= leaf_size) return product(rows, cols);
  if (rows.end() > cols.end()) product({cols.end(), rows.end() - cols.end()}, cols);
  const Range left{cols.first, round_up(cols.count / 2, grain)};
  const Range right{left.end(), cols.count - left.count};
  lower_product(out, a, b, scale, cols, left);
  lower_product(out, a, b, scale, right, right);
}

/// With t's blocks in the order that makes it upper triangular, b t = [b₁ t₁₁, b₁ t₁₂ + b₂ t₂₂].
void apply_triangle(Team team, TriangleOp op, const Tensor& b, const Triangular& t) {
  constexpr Index cached = 128;
  if (b.cols() <= cached && b.rows() > cached) {
    for (Index i = 0; i < b.rows(); i += cached)
      apply_triangle(team, op, b.row_range(i, std::min(cached, b.rows() - i)), t);
    return;
  }
  if (op == TriangleOp::solve && b.rows() == 1 && b.cols() <= cached) return blas::trsv(b, t);
  if (b.cols() <= small_triangle_size) return apply_small_triangle(op, b, t);
  const Quarters q(t.matrix);
  std::pair first{b.col_range(0, q.top), q.a11};
  std::pair second{b.col_range(q.top, q.bottom), q.a22};
  if (t.lower) std::swap(first, second);
  const auto recurse = [&](const std::pair<Tensor, Tensor>& half) {
    apply_triangle(team, op, half.first, {half.second, t.lower});
  };
  const bool solving = op == TriangleOp::solve;
  recurse(solving ? first : second);
  gemm(team, onto(second.first), first.first, t.lower ? q.a21 : q.a12, solving ? -1 : 1);
  recurse(solving ? second : first);
}

/// A triangle acts on each row of b alone, so threads take strips of rows. With few rows the cost is in
/// reading the triangle, so they share each product instead.
template <class Work>
void for_each_strip(Team team, const Tensor& b, const Work& work) {
  if (b.rows() < 2 * grain * team.threads) return work(team, b);
  team.for_flops(b.size() * b.cols()).for_each_range(b.rows(), grain, [&](Range r) {
    work(Team{}, b.row_range(r.first, r.count));
  });
}

struct InverseAlgebra {
  static constexpr Index leaf_size = grain;
  Team team;

  static void invert_leaf(const Tensor& l) { blas::trtri(l); }
  static void square_leaf(const Tensor& l) { blas::lauum(l); }
  void multiply(const Tensor& b, const Triangular& t, double scale) const { trmm(team, b, t, scale); }
  void add_lower_product(const Tensor& c, const Tensor& a, const Tensor& b) const {
    gemm(team, onto(c), a, b, 1, Part::lower);
  }
  template <class Work>
  void on_both(const Tensor& first, const Tensor& second, const Work& work) const {
    team.for_flops(first.size() * first.rows()).share(2, [&](Team half, Index i) {
      work({half}, i == 0 ? first : second);
    });
  }
};

}  // namespace

void gemm(Team team, const Output& out, const Tensor& a, const Tensor& b, double scale, Part part) {
  const Tensor& c = out.tensor;
  team = team.for_flops((part == Part::lower ? 1 : 2) * c.size() * a.cols());
  if (part == Part::lower) {
    const Index n = c.rows();
    const auto cut = [&](Index strip) {  // strips of columns with equal areas
      const double rest = std::sqrt(1 - static_cast<double>(strip) / static_cast<double>(team.threads));
      return strip == team.threads
                 ? n
                 : std::min(n, grain * std::lround(static_cast<double>(n) * (1 - rest) / grain));
    };
    team.for_each(team.threads, [&](Index strip) {
      const Range cols{cut(strip), cut(strip + 1) - cut(strip)};
      if (cols.count > 0) lower_product(out, a, b, scale, {cols.first, n - cols.first}, cols);
    });
  } else if (c.rows() >= c.cols()) {
    team.for_each_range(c.rows(), grain, [&](Range r) {
      blas::gemm({c.row_range(r.first, r.count), out.accumulate}, a.row_range(r.first, r.count), b, scale);
    });
  } else {
    gemm(team, {c.t(), out.accumulate}, b.t(), a.t(), scale);
  }
}

void trmm(Team team, const Tensor& b, const Triangular& t, double scale) {
  for_each_strip(team, b, [&](Team own, const Tensor& rows) {
    apply_triangle(own, TriangleOp::multiply, rows, t);
    if (scale != 1) map({}, rows, Formula::multiply, {rows, scale});
  });
}

void trsm(Team team, const Tensor& b, const Triangular& t) {
  for_each_strip(team, b,
                 [&](Team own, const Tensor& rows) { apply_triangle(own, TriangleOp::solve, rows, t); });
}

bool potrf(Team team, const Tensor& a) {
  if (a.rows() <= leaf_size) return blas::potrf(a);
  const Quarters q(a);
  if (!potrf(team, q.a11)) return false;
  trsm(team, q.a21, Triangular{q.a11}.t());
  gemm(team, onto(q.a22), q.a21, q.a21.t(), -1, Part::lower);
  return potrf(team, q.a22);
}

void potri(Team team, const Tensor& factor) { inverse_from_factor(InverseAlgebra{team}, factor); }

}  // namespace tapegp::cpu
