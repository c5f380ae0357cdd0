// OpenBLAS's gemm and trmm are fast at any size, but its solves and factorisations only at large ones. So
// these recurse on halves, which turns nearly all their work into products (Gustavson, 1997).
#include <cmath>

#include <tapegp/cpu/blas.hpp>
#include <tapegp/cpu/linalg.hpp>
#include <tapegp/cpu/substitution.hpp>
#include <tapegp/engine/factor_inverse.hpp>

namespace tapegp::cpu {
namespace {

constexpr Index grain = Quarters::grain;
static_assert(grain == substitution_size);
constexpr Index leaf_size = 32;

Output onto(const Tensor& tensor) { return {tensor, true}; }

/// The lower triangle of the columns `cols` of a square product.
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

void solve(const Tensor& b, const Triangular& t) {
  constexpr Index cached = 128;
  if (b.cols() <= cached && b.rows() > cached) {
    for (Index i = 0; i < b.rows(); i += cached) solve(b.row_range(i, std::min(cached, b.rows() - i)), t);
    return;
  }
  if (b.cols() <= substitution_size) return substitute(b, t);
  const Quarters q(t.matrix);
  const Tensor b1 = b.col_range(0, q.top);
  const Tensor b2 = b.col_range(q.top, q.bottom);
  solve(t.lower ? b2 : b1, {t.lower ? q.a22 : q.a11, t.lower});
  blas::gemm(onto(t.lower ? b1 : b2), t.lower ? b2 : b1, t.lower ? q.a21 : q.a12, -1);
  solve(t.lower ? b1 : b2, {t.lower ? q.a11 : q.a22, t.lower});
}

struct InverseAlgebra {
  static constexpr Index leaf_size = 32;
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
  team.for_flops(b.size() * b.cols()).for_each_range(b.rows(), grain, [&](Range r) {
    blas::trmm(b.row_range(r.first, r.count), t, scale);
  });
}

void trsm(Team team, const Tensor& b, const Triangular& t) {
  if (b.rows() == 1) return blas::trsv(b, t);
  team.for_flops(b.size() * b.cols()).for_each_range(b.rows(), grain, [&](Range r) {
    solve(b.row_range(r.first, r.count), t);
  });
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
