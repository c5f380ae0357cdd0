// Internal: a call's tensors, in the form that both backends' loops and libraries take.
#pragma once

#include <tapegp/engine/backend.hpp>

namespace tapegp {

/// The shape that a map ranges over.
Shape map_domain(const Tensor& out, const Operands& operands);

/// Narrows to the integer type of BLAS and LAPACK, or throws.
int blas_int(Index value);

/// A tensor as BLAS sees it: column-major storage, perhaps read transposed.
struct BlasMatrix {
  explicit BlasMatrix(const Tensor& tensor);

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data);
  }

  void* data;
  bool transposed;
  int rows;  ///< as stored
  int cols;
  int leading;
  Index batch_stride;  ///< 0 for a batch of 1
};

/// b ← b t, or b ← b t⁻¹, in the terms of BLAS's trmm and trsm.
struct BlasTriangularCall {
  BlasTriangularCall(const Tensor& right_hand_side, const Triangular& triangular);

  BlasMatrix b;
  BlasMatrix t;
  bool left;
  bool lower;
  bool transpose;
};

}  // namespace tapegp
