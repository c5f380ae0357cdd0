// Products and solves on cuBLAS, and Cholesky on cuSOLVER. Scalars are passed from the host, so a graph
// freezes them; all of them are constants.
#include <algorithm>

#include <tapegp/cuda/calls.hpp>
#include <tapegp/cuda/kernels.hpp>
#include <tapegp/engine/factor_inverse.hpp>
#include <tapegp/engine/operands.hpp>

/// A routine in the precision T, from the parts of its name before and after the S or D.
#define TAPEGP_REAL_ROUTINE(before, after) \
  pick<T>(TAPEGP_ROUTINE(before##S##after), TAPEGP_ROUTINE(before##D##after))

namespace tapegp::cuda {
namespace {

cublasOperation_t operation(bool transpose) { return transpose ? CUBLAS_OP_T : CUBLAS_OP_N; }
cublasFillMode_t triangle(bool lower) { return lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER; }
cublasSideMode_t side(bool left) { return left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT; }

/// b ← b t, or b ← b t⁻¹, in the terms of trmm and trsm. If b is stored transposed, that is bᵀ ← tᵀ bᵀ.
struct BlasTriangularCall {
  BlasTriangularCall(const Tensor& right_hand_side, const Triangular& triangular)
      : b(right_hand_side),
        t(triangular.matrix),
        left(b.transposed),
        lower(triangular.lower != t.transposed),
        transpose(t.transposed != b.transposed) {}

  BlasMatrix b;
  BlasMatrix t;
  bool left;
  bool lower;
  bool transpose;
};

/// The batched routines are made for small matrices. A few large ones each fill the GPU by themselves.
bool one_by_one(Index batch, Index size) { return batch == 1 || (batch <= 8 && size >= 64) || size >= 2048; }
bool factorise_one_by_one(Index batch, Index size) { return batch == 1 || size >= 1024 * batch; }

/// Calls work(first, count) on parts of a batch that fit a grid's short axes, which batched routines may use.
template <class Work>
void in_slices(Index batch, const Work& work) {
  constexpr Index most = 65535;
  for (Index first = 0; first < batch; first += most)
    work(first, static_cast<int>(std::min(most, batch - first)));
}

template <class T>
T** address_table(Call call, const Tensor& matrices, Index batch) {
  const Tensor table = call.scratch.allocate({batch}, DType::i64);
  kernels::addresses(call.context.stream, table, matrices);
  return static_cast<T**>(table.data());
}

void* scratch_bytes(Call call, std::size_t bytes) {
  return call.scratch.allocate({ceil_div(static_cast<Index>(bytes), 8)}, DType::i64).data();
}

Tensor copy(Call call, const Tensor& tensor, Part part = Part::all) {
  const Tensor copied = call.scratch.allocate(tensor.shape(), tensor.dtype());
  map(call, copied, Formula::copy, {tensor}, part);
  return copied;
}

bool is_transpose(const Tensor& a, const Tensor& b) {
  return a.data() == b.data() && a.t().shape() == b.shape() && a.strides().row == b.strides().col &&
         a.strides().col == b.strides().row;
}

void potrf_each(Call call, const Tensor& a, int* infos) {
  const Context& context = call.context;
  const BlasMatrix m(a);
  const cudaDataType type = a.dtype() == DType::f32 ? CUDA_R_32F : CUDA_R_64F;
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  TAPEGP_ROUTINE(cusolverDnXpotrf_bufferSize)(context.solver, context.solver_parameters,
                                              CUBLAS_FILL_MODE_LOWER, a.rows(), type, m.data,
                                              Index{m.leading}, type, &device_bytes, &host_bytes);
  void* const workspace = scratch_bytes(call, device_bytes);
  std::vector<std::byte> on_host(host_bytes);
  for (Index i = 0; i < a.batch(); ++i) {
    TAPEGP_ROUTINE(cusolverDnXpotrf)(context.solver, context.solver_parameters, CUBLAS_FILL_MODE_LOWER,
                                     a.rows(), type, a.matrix(i).data(), Index{m.leading}, type, workspace,
                                     device_bytes, on_host.data(), host_bytes, infos + i);
    // Work on the host cannot be replayed. Waiting for it also makes a recording fail, as it should.
    if (host_bytes > 0)
      check(cudaStreamSynchronize(context.stream), "waiting for cuSOLVER's work on the host");
  }
}

/// cuSOLVER's potri has no batched form, and counts its workspace in an int.
struct InverseAlgebra {
  static constexpr Index leaf_size = 1024;
  Call call;

  void invert_leaf(const Tensor& l) const {
    const Arena::Scope scope(call.scratch);
    const Tensor inverse = call.scratch.allocate(l.shape(), l.dtype());
    map(call, inverse, Formula::copy, {0.0});
    map(call, inverse.diagonal(), Formula::copy, {1.0});
    trsm(call, inverse, {l});
    map(call, l, Formula::copy, {inverse});
  }
  void square_leaf(const Tensor& l) const {
    const Arena::Scope scope(call.scratch);
    const Tensor w = copy(call, l, Part::lower);
    gemm(call, l, w.t(), w, 1, Part::lower);
  }
  void multiply(const Tensor& b, const Triangular& t, double scale) const { trmm(call, b, t, scale); }
  void add_lower_product(const Tensor& c, const Tensor& a, const Tensor& b) const {
    gemm(call, {c, true}, a, b, 1, Part::lower);
  }
  template <class Work>
  void on_both(const Tensor& first, const Tensor& second, const Work& work) const {
    work(*this, first);
    work(*this, second);
  }
};

}  // namespace

void gemm(Call call, const Output& out, const Tensor& a, const Tensor& b, double scale, Part part) {
  if (out.tensor.size() == 0) return;
  if (a.cols() == 0) return map(call, out, Formula::copy, {0.0});
  const BlasProduct p(out.tensor, a, b);
  cublasHandle_t blas = call.context.blas;
  with_real(a.dtype(), [&]<class T>(T) {
    const auto alpha = static_cast<T>(scale);
    const T beta = out.accumulate ? 1 : 0;
    if (out.tensor.batch() > 1) {
      in_slices(out.tensor.batch(), [&](Index first, int count) {
        TAPEGP_REAL_ROUTINE(cublas, gemmStridedBatched)(
            blas, operation(p.a.transposed), operation(p.b.transposed), p.c.rows, p.c.cols, p.inner, &alpha,
            p.a.as<T>(first), p.a.leading, p.a.batch_stride, p.b.as<T>(first), p.b.leading, p.b.batch_stride,
            &beta, p.c.as<T>(first), p.c.leading, p.c.batch_stride, count);
      });
    } else if (part == Part::lower && is_transpose(a, b)) {
      TAPEGP_REAL_ROUTINE(cublas, syrk_v2)(blas, triangle(!p.c.transposed), operation(p.a.transposed),
                                           p.c.rows, p.inner, &alpha, p.a.as<T>(), p.a.leading, &beta,
                                           p.c.as<T>(), p.c.leading);
    } else {
      TAPEGP_REAL_ROUTINE(cublas, gemm_v2)(blas, operation(p.a.transposed), operation(p.b.transposed),
                                           p.c.rows, p.c.cols, p.inner, &alpha, p.a.as<T>(), p.a.leading,
                                           p.b.as<T>(), p.b.leading, &beta, p.c.as<T>(), p.c.leading);
    }
  });
}

void trmm(Call call, const Tensor& b, const Triangular& t, double scale) {
  if (b.size() == 0) return;
  if (!one_by_one(b.batch(), b.cols())) {  // there is no batched trmm
    const Arena::Scope scope(call.scratch);
    const Tensor lower = copy(call, t.lower ? t.matrix : t.matrix.t(), Part::lower);
    return gemm(call, b, copy(call, b), t.lower ? lower : lower.t(), scale);
  }
  const BlasTriangularCall c(b, t);
  with_real(b.dtype(), [&]<class T>(T) {
    const auto alpha = static_cast<T>(scale);
    for (Index i = 0; i < b.batch(); ++i) {
      TAPEGP_REAL_ROUTINE(cublas, trmm_v2)(call.context.blas, side(c.left), triangle(c.lower),
                                           operation(c.transpose), CUBLAS_DIAG_NON_UNIT, c.b.rows, c.b.cols,
                                           &alpha, c.t.as<T>(i), c.t.leading, c.b.as<T>(i), c.b.leading,
                                           c.b.as<T>(i), c.b.leading);
    }
  });
}

void trsm(Call call, const Tensor& b, const Triangular& t) {
  if (b.size() == 0) return;
  const BlasTriangularCall c(b, t);
  with_real(b.dtype(), [&]<class T>(T) {
    const T one = 1;
    const auto solve = [&](const auto& routine, auto triangles, auto sides, auto... count) {
      routine(call.context.blas, side(c.left), triangle(c.lower), operation(c.transpose),
              CUBLAS_DIAG_NON_UNIT, c.b.rows, c.b.cols, &one, triangles, c.t.leading, sides, c.b.leading,
              count...);
    };
    if (b.shape() == Shape{1, b.cols(), 1}) {  // x t = b is tᵀ xᵀ = bᵀ
      TAPEGP_REAL_ROUTINE(cublas, trsv_v2)(call.context.blas, triangle(c.lower), operation(!c.transpose),
                                           CUBLAS_DIAG_NON_UNIT, c.t.rows, c.t.as<T>(), c.t.leading,
                                           c.b.as<T>(), c.b.leading);
      return;
    }
    if (one_by_one(b.batch(), b.cols())) {
      for (Index i = 0; i < b.batch(); ++i)
        solve(TAPEGP_REAL_ROUTINE(cublas, trsm_v2), c.t.as<T>(i), c.b.as<T>(i));
      return;
    }
    T** const triangles = address_table<T>(call, t.matrix, b.batch());
    T** const sides = address_table<T>(call, b, b.batch());
    in_slices(b.batch(), [&](Index first, int count) {
      solve(TAPEGP_REAL_ROUTINE(cublas, trsmBatched), triangles + first, sides + first, count);
    });
  });
}

void potrf(Call call, const Tensor& a, const Tensor& failed) {
  if (a.size() == 0) return;
  int* const infos = static_cast<int*>(scratch_bytes(call, a.batch() * sizeof(int)));
  if (factorise_one_by_one(a.batch(), a.rows())) {
    potrf_each(call, a, infos);
  } else {
    const BlasMatrix m(a);
    with_real(a.dtype(), [&]<class T>(T) {
      T** const table = address_table<T>(call, a, a.batch());
      in_slices(a.batch(), [&](Index first, int count) {
        TAPEGP_REAL_ROUTINE(cusolverDn, potrfBatched)(call.context.solver, CUBLAS_FILL_MODE_LOWER, m.rows,
                                                      table + first, m.leading, infos + first, count);
      });
    });
  }
  kernels::flag_failure(call.context.stream, failed, a, infos);
}

void potri(Call call, const Tensor& factor) { inverse_from_factor(InverseAlgebra{call}, factor); }

}  // namespace tapegp::cuda
