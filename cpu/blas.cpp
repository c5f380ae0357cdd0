#include <cblas.h>
#include <fmt/core.h>
#include <lapacke.h>

#include <tapegp/cpu/blas.hpp>
#include <tapegp/cpu/simd.hpp>
#include <tapegp/engine/operands.hpp>

namespace tapegp::cpu::blas {
namespace {

CBLAS_TRANSPOSE operation(bool transpose) { return transpose ? CblasTrans : CblasNoTrans; }
CBLAS_UPLO triangle(bool lower) { return lower ? CblasLower : CblasUpper; }
int increment(const Tensor& column) { return column.rows() > 1 ? blas_int(column.strides().row) : 1; }

void gemv(const Output& out, const Tensor& a, const Tensor& x, double scale) {
  const BlasMatrix m(a);
  with_real(a.dtype(), [&]<class T>(T) {
    const Elements<T> y = out.tensor.elements<T>();
    // Some of OpenBLAS's kernels multiply by a beta of 0, which keeps NaN.
    for (Index i = 0; i < out.tensor.rows() && !out.accumulate; ++i) y(i) = 0;
    pick<T>(cblas_sgemv, cblas_dgemv)(CblasColMajor, operation(m.transposed), m.rows, m.cols,
                                      static_cast<T>(scale), m.as<T>(), m.leading, x.elements<T>().data,
                                      increment(x), 1, y.data, increment(out.tensor));
  });
}

}  // namespace

void gemm(const Output& out, const Tensor& a, const Tensor& b, double scale) {
  if (out.tensor.cols() == 1) return gemv(out, a, b, scale);
  if (out.tensor.rows() == 1) return gemv({out.tensor.t(), out.accumulate}, b.t(), a.t(), scale);
  const BlasProduct p(out.tensor, a, b);
  with_real(a.dtype(), [&]<class T>(T) {
    pick<T>(cblas_sgemm, cblas_dgemm)(CblasColMajor, operation(p.a.transposed), operation(p.b.transposed),
                                      p.c.rows, p.c.cols, p.inner, static_cast<T>(scale), p.a.as<T>(),
                                      p.a.leading, p.b.as<T>(), p.b.leading, out.accumulate ? 1 : 0,
                                      p.c.as<T>(), p.c.leading);
  });
}

void trmm(const Tensor& b, const Triangular& t, double scale) {
  const BlasTriangularCall call(b, t);
  with_real(b.dtype(), [&]<class T>(T) {
    pick<T>(cblas_strmm, cblas_dtrmm)(CblasColMajor, call.left ? CblasLeft : CblasRight, triangle(call.lower),
                                      operation(call.transpose), CblasNonUnit, call.b.rows, call.b.cols,
                                      static_cast<T>(scale), call.t.as<T>(), call.t.leading, call.b.as<T>(),
                                      call.b.leading);
  });
}

void trsv(const Tensor& b, const Triangular& t) {
  const BlasMatrix m(t.matrix);
  with_real(b.dtype(), [&]<class T>(T) {
    pick<T>(cblas_strsv, cblas_dtrsv)(CblasColMajor, triangle(t.lower != m.transposed),
                                      operation(!m.transposed), CblasNonUnit, m.rows, m.as<T>(), m.leading,
                                      b.elements<T>().data, increment(b.t()));
  });
}

bool potrf(const Tensor& a) {
  const BlasMatrix m(a);
  return with_real(a.dtype(), [&]<class T>(T) {
    const auto factorise = pick<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work);
    bool sound = factorise(LAPACK_COL_MAJOR, 'L', m.rows, m.as<T>(), m.leading) == 0;
    for (Index i = 0; i < a.rows(); ++i) sound &= sound_pivot(a.elements<T>()(i, i));
    return sound;
  });
}

void trtri(const Tensor& a) {
  const BlasMatrix m(a);
  with_real(a.dtype(), [&]<class T>(T) {
    pick<T>(LAPACKE_strtri_work, LAPACKE_dtrtri_work)(LAPACK_COL_MAJOR, 'L', 'N', m.rows, m.as<T>(),
                                                      m.leading);
  });
}

void lauum(const Tensor& a) {
  const BlasMatrix m(a);
  with_real(a.dtype(), [&]<class T>(T) {
    pick<T>(LAPACKE_slauum_work, LAPACKE_dlauum_work)(LAPACK_COL_MAJOR, 'L', m.rows, m.as<T>(), m.leading);
  });
}

std::vector<std::string> describe() {
  return {fmt::format("BLAS: {}", openblas_get_config()),
          fmt::format("BLAS kernel: {}", openblas_get_corename())};
}

}  // namespace tapegp::cpu::blas
