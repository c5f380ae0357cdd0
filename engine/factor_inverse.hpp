// Internal: (L Lᵀ)⁻¹ from L, in place, by recursing on halves so that nearly all the work is in products
// (Gustavson, 1997). Each backend supplies an Algebra: its leaves, its products, and a way to do two things
// at once.
#pragma once

#include <tapegp/engine/backend.hpp>

namespace tapegp {

/// A square matrix cut in four, at a multiple of `grain`, which fills vector registers.
struct Quarters {
  static constexpr Index grain = 16;

  explicit Quarters(const Tensor& a)
      : top(round_up(a.rows() / 2, grain)),
        bottom(a.rows() - top),
        a11(a.block(0, 0, top, top)),
        a12(a.block(0, top, top, bottom)),
        a21(a.block(top, 0, bottom, top)),
        a22(a.block(top, top, bottom, bottom)) {}

  Index top, bottom;
  Tensor a11, a12, a21, a22;
};

/// L ← L⁻¹
template <class Algebra>
void invert_lower(const Algebra& algebra, const Tensor& l) {
  if (l.rows() <= Algebra::leaf_size) return algebra.invert_leaf(l);
  const Quarters q(l);
  algebra.on_both(q.a11, q.a22, invert_lower<Algebra>);
  algebra.multiply(q.a21, {q.a11}, -1);
  algebra.multiply(q.a21.t(), Triangular{q.a22}.t(), 1);
}

/// L ← Lᵀ L
template <class Algebra>
void square_lower(const Algebra& algebra, const Tensor& l) {
  if (l.rows() <= Algebra::leaf_size) return algebra.square_leaf(l);
  const Quarters q(l);
  square_lower(algebra, q.a11);
  algebra.add_lower_product(q.a11, q.a21.t(), q.a21);
  algebra.multiply(q.a21.t(), {q.a22}, 1);
  square_lower(algebra, q.a22);
}

template <class Algebra>
void inverse_from_factor(const Algebra& algebra, const Tensor& factor) {
  invert_lower(algebra, factor);
  square_lower(algebra, factor);
}

}  // namespace tapegp
