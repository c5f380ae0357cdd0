// A call's tensors, in the form that both backends' loops and libraries take.
#pragma once

#include <tapegp/engine/backend.hpp>

namespace tapegp {

/// The shape that a map ranges over.
Shape map_domain(const Tensor& out, const Operands& operands);

/// One of a library's two routines, for the precision T.
template <class T, class Single, class Double>
constexpr auto pick(Single in_f32, Double in_f64) {
  if constexpr (std::is_same_v<T, float>) {
    return in_f32;
  } else {
    return in_f64;
  }
}

/// Narrows to the integer type of BLAS and LAPACK, or throws.
int blas_int(Index value);

/// A tensor as BLAS sees it: column-major storage, perhaps read transposed.
struct BlasMatrix {
  explicit BlasMatrix(const Tensor& tensor);

  template <class T>
  [[nodiscard]] T* as(Index matrix = 0) const {
    return static_cast<T*>(data) + matrix * batch_stride;
  }

  void* data;
  bool transposed;
  int rows;  ///< as stored
  int cols;
  int leading;
  Index batch_stride;  ///< 0 for a batch of 1
};

/// c = a b in the terms of BLAS's gemm. If c is stored transposed, that is cᵀ = bᵀ aᵀ.
struct BlasProduct {
  BlasProduct(const Tensor& out, const Tensor& left, const Tensor& right)
      : c(out),
        a(c.transposed ? right.t() : left),
        b(c.transposed ? left.t() : right),
        inner(blas_int(left.cols())) {}

  BlasMatrix c;
  BlasMatrix a;
  BlasMatrix b;
  int inner;
};

}  // namespace tapegp
