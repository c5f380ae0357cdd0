// cuBLAS and cuSOLVER, on OpenBLAS. Arguments are checked when a routine is called, and memory when it runs.
#include <cblas.h>
#include <cublas_v2.h>
#include <cusolverDn.h>
#include <f77blas.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <list>

#include <tapegp/engine/operands.hpp>

#include "device.hpp"

struct cublasContext {
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};
struct cusolverDnContext {
  cudaStream_t stream = nullptr;
};
struct cusolverDnParams {};

namespace standin {
namespace {

using tapegp::pick;

template <class Handle>
Handle* make() {
  static auto* const all = new std::list<Handle>;
  return &all->emplace_back();
}

cublasStatus_t blas_call(const std::function<void()>& body) {
  const cudaError_t status = guarded(body);
  return status == cudaSuccess             ? CUBLAS_STATUS_SUCCESS
         : status == cudaErrorInvalidValue ? CUBLAS_STATUS_INVALID_VALUE
                                           : CUBLAS_STATUS_EXECUTION_FAILED;
}

cusolverStatus_t solver_call(const std::function<void()>& body) {
  const cudaError_t status = guarded(body);
  return status == cudaSuccess             ? CUSOLVER_STATUS_SUCCESS
         : status == cudaErrorInvalidValue ? CUSOLVER_STATUS_INVALID_VALUE
                                           : CUSOLVER_STATUS_EXECUTION_FAILED;
}

void queue(cublasHandle_t handle, std::function<void()> work) {
  if (!handle->has_workspace)
    bar_in_capture("cuBLAS has no workspace, so it would allocate during a capture");
  enqueue(handle->stream, std::move(work));
}

void queue(cusolverDnHandle_t handle, std::function<void()> work) {
  if (faults().solver_refuses_capture) bar_in_capture("an injected refusal of cuSOLVER to be captured");
  enqueue(handle->stream, std::move(work));
}

/// How a matrix argument is stored.
struct Layout {
  Layout(std::int64_t row_count, std::int64_t col_count, std::int64_t leading_dimension,
         cublasOperation_t op = CUBLAS_OP_N)
      : rows(op == CUBLAS_OP_N ? row_count : col_count),
        cols(op == CUBLAS_OP_N ? col_count : row_count),
        leading(leading_dimension) {
    insist(rows >= 0 && cols >= 0, "a negative extent");
    insist(leading >= std::max<std::int64_t>(1, rows), "a leading dimension below the number of rows");
  }

  [[nodiscard]] std::int64_t span() const { return rows * cols == 0 ? 0 : (cols - 1) * leading + rows; }
  template <class T>
  T* operator()(T* data) const {
    touch(data, span() * sizeof(T));
    return data;
  }

  std::int64_t rows, cols, leading;
};

template <class T>
T& at(T* address) {
  touch(address, sizeof(T));
  return *address;
}

void check_batch(int batch) {
  insist(batch > 0 && batch <= 65535, "a batch that is empty, or beyond a grid's short axes");
}
CBLAS_TRANSPOSE cblas(cublasOperation_t op) { return op == CUBLAS_OP_N ? CblasNoTrans : CblasTrans; }
CBLAS_DIAG cblas(cublasDiagType_t diagonal) {
  return diagonal == CUBLAS_DIAG_UNIT ? CblasUnit : CblasNonUnit;
}
CBLAS_UPLO cblas(cublasFillMode_t fill) { return fill == CUBLAS_FILL_MODE_LOWER ? CblasLower : CblasUpper; }

template <class T>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n,
                    int k, const T* alpha, const T* a, int lda, long long stride_a, const T* b, int ldb,
                    long long stride_b, const T* beta, T* c, int ldc, long long stride_c, int batch) {
  return blas_call([&] {
    const Layout in_a(m, k, lda, op_a);
    const Layout in_b(k, n, ldb, op_b);
    const Layout in_c(m, n, ldc);
    check_batch(batch);
    insist(batch == 1 || stride_c >= in_c.span(), "a batch's results overlap");
    insist(c != a && c != b, "gemm's result is one of its factors");
    queue(handle, [=, alpha = *alpha, beta = *beta] {
      for (int i = 0; i < batch; ++i) {
        pick<T>(cblas_sgemm, cblas_dgemm)(CblasColMajor, cblas(op_a), cblas(op_b), m, n, k, alpha,
                                          in_a(a + i * stride_a), lda, in_b(b + i * stride_b), ldb, beta,
                                          in_c(c + i * stride_c), ldc);
      }
    });
  });
}

template <class T>
cublasStatus_t syrk(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t op, int n, int k,
                    const T* alpha, const T* a, int lda, const T* beta, T* c, int ldc) {
  return blas_call([&] {
    queue(handle, [=, in_a = Layout(n, k, lda, op), in_c = Layout(n, n, ldc), alpha = *alpha, beta = *beta] {
      pick<T>(cblas_ssyrk, cblas_dsyrk)(CblasColMajor, cblas(fill), cblas(op), n, k, alpha, in_a(a), lda,
                                        beta, in_c(c), ldc);
    });
  });
}

template <class T>
cublasStatus_t trsv(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t op,
                    cublasDiagType_t diagonal, int n, const T* a, int lda, T* x, int step) {
  return blas_call([&] {
    queue(handle, [=, in_a = Layout(n, n, lda), in_x = Layout(1, n, step)] {
      pick<T>(cblas_strsv, cblas_dtrsv)(CblasColMajor, cblas(fill), cblas(op), cblas(diagonal), n, in_a(a),
                                        lda, in_x(x), step);
    });
  });
}

/// The arguments that trmm and trsm share.
struct Triangle {
  cublasHandle_t handle;
  cublasSideMode_t side;
  cublasFillMode_t fill;
  cublasOperation_t op;
  cublasDiagType_t diagonal;
  int m, n, lda, ldb;

  /// `matrices(i)` gives the i-th pair of a and b, when the work runs.
  template <class T, class Routine, class Matrices>
  cublasStatus_t apply(Routine routine, T alpha, int batch, Matrices matrices) const {
    return blas_call([&] {
      check_batch(batch);
      const int size = side == CUBLAS_SIDE_LEFT ? m : n;
      queue(handle, [=, *this, in_a = Layout(size, size, lda), in_b = Layout(m, n, ldb)] {
        for (int i = 0; i < batch; ++i) {
          const auto [a, b] = matrices(i);
          routine(CblasColMajor, side == CUBLAS_SIDE_LEFT ? CblasLeft : CblasRight, cblas(fill), cblas(op),
                  cblas(diagonal), m, n, alpha, in_a(a), lda, in_b(b), ldb);
        }
      });
    });
  }
};

/// Like cuSOLVER, it may report success on NaN, and leaves rubbish in the other triangle or after a failure.
template <class T>
void factorise(T* a, Layout layout, int* info) {
  auto n = static_cast<int>(layout.rows);
  auto leading = static_cast<int>(layout.leading);
  char lower = 'L';
  int status = 0;
  pick<T>(spotrf_, dpotrf_)(&lower, &n, layout(a), &leading, &status);
  const bool met_nan = status > 0 && std::isnan(a[(status - 1) * (layout.leading + 1)]);
  at(info) = met_nan ? 0 : status;
  for (int j = 0; j < n; ++j) {
    std::fill_n(a + j * layout.leading, j, std::numeric_limits<T>::quiet_NaN());
    if (at(info) != 0) a[j * (layout.leading + 1)] = 1;  // looks sound, so only `info` tells
  }
}

template <class T>
cusolverStatus_t potrf_batched(cusolverDnHandle_t handle, cublasFillMode_t fill, int n, T** table, int lda,
                               int* infos, int batch) {
  return solver_call([&] {
    insist(fill == CUBLAS_FILL_MODE_LOWER && n > 0, "potrfBatched of an upper triangle, or of nothing");
    check_batch(batch);
    queue(handle, [=, layout = Layout(n, n, lda)] {
      for (int i = 0; i < batch; ++i) factorise(at(table + i), layout, infos + i);
    });
  });
}

std::size_t device_workspace(std::int64_t n) { return 1000 + 40 * n; }
std::size_t host_workspace() { return faults().solver_works_on_host ? 64 : 0; }

}  // namespace
}  // namespace standin

using namespace standin;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)
cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  return blas_call([&] { *handle = make<cublasContext>(); });
}

cublasStatus_t cublasGetProperty(libraryPropertyType, int* value) {
  return blas_call([&] { *value = 0; });
}
cusolverStatus_t cusolverGetProperty(libraryPropertyType, int* value) {
  return solver_call([&] { *value = 0; });
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return blas_call([&] { *handle = {.stream = stream, .has_workspace = false}; });
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  return blas_call([&] {
    insist(reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0,
           "a workspace that is not aligned to 256 bytes");
    enqueue(handle->stream, [=] { touch(workspace, bytes); });
    handle->has_workspace = true;
  });
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  return solver_call([&] { *handle = make<cusolverDnContext>(); });
}
cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* parameters) {
  return solver_call([&] { *parameters = make<cusolverDnParams>(); });
}
cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  return solver_call([&] { handle->stream = stream; });
}

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cublasFillMode_t,
                                             std::int64_t n, cudaDataType, const void*, std::int64_t lda,
                                             cudaDataType, std::size_t* on_device, std::size_t* on_host) {
  return solver_call([&] {
    *on_device = device_workspace(Layout(n, n, lda).rows);
    *on_host = host_workspace();
  });
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t, cublasFillMode_t fill,
                                  std::int64_t n, cudaDataType type, void* a, std::int64_t lda,
                                  cudaDataType compute_type, void* on_device, std::size_t device_bytes,
                                  void* on_host, std::size_t host_bytes, int* info) {
  return solver_call([&] {
    insist(fill == CUBLAS_FILL_MODE_LOWER && type == compute_type,
           "potrf of an upper triangle, or in mixed types");
    insist(device_bytes >= device_workspace(n) && host_bytes >= host_workspace(),
           "a workspace that is too small");
    queue(handle, [=, layout = Layout(n, n, lda)] {
      touch(on_device, device_bytes);
      std::fill_n(static_cast<unsigned char*>(on_host), host_bytes, 0xFF);
      std::fill_n(static_cast<unsigned char*>(on_device), device_bytes, 0xFF);
      type == CUDA_R_32F ? factorise(static_cast<float*>(a), layout, info)
                         : factorise(static_cast<double*>(a), layout, info);
    });
  });
}

#define TRIANGLE_PARAMETERS(T)                                                               \
  cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op, \
      cublasDiagType_t diagonal, int m, int n, const T *alpha
#define TRIANGLE \
  Triangle { handle, side, fill, op, diagonal, m, n, lda, ldb }

#define ROUTINES(T, P, p)                                                                                    \
  cublasStatus_t cublas##P##gemm_v2(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,   \
                                    int m, int n, int k, const T* alpha, const T* a, int lda, const T* b,    \
                                    int ldb, const T* beta, T* c, int ldc) {                                 \
    return gemm(handle, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);               \
  }                                                                                                          \
  cublasStatus_t cublas##P##gemmStridedBatched(                                                              \
      cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,            \
      const T* alpha, const T* a, int lda, long long stride_a, const T* b, int ldb, long long stride_b,      \
      const T* beta, T* c, int ldc, long long stride_c, int batch) {                                         \
    return gemm(handle, op_a, op_b, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc,        \
                stride_c, batch);                                                                            \
  }                                                                                                          \
  cublasStatus_t cublas##P##syrk_v2(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t op,      \
                                    int n, int k, const T* alpha, const T* a, int lda, const T* beta, T* c,  \
                                    int ldc) {                                                               \
    return syrk(handle, fill, op, n, k, alpha, a, lda, beta, c, ldc);                                        \
  }                                                                                                          \
  cublasStatus_t cublas##P##trmm_v2(TRIANGLE_PARAMETERS(T), const T* a, int lda, const T* b, int ldb, T* c,  \
                                    int ldc) {                                                               \
    if (b != c || ldb != ldc) return CUBLAS_STATUS_NOT_SUPPORTED; /* by the stand-in */                      \
    return TRIANGLE.apply(cblas_##p##trmm, *alpha, 1, [=](int) { return std::pair(a, c); });                 \
  }                                                                                                          \
  cublasStatus_t cublas##P##trsm_v2(TRIANGLE_PARAMETERS(T), const T* a, int lda, T* b, int ldb) {            \
    return TRIANGLE.apply(cblas_##p##trsm, *alpha, 1, [=](int) { return std::pair(a, b); });                 \
  }                                                                                                          \
  cublasStatus_t cublas##P##trsv_v2(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t op,      \
                                    cublasDiagType_t diagonal, int n, const T* a, int lda, T* x, int step) { \
    return trsv(handle, fill, op, diagonal, n, a, lda, x, step);                                             \
  }                                                                                                          \
  cublasStatus_t cublas##P##trsmBatched(TRIANGLE_PARAMETERS(T), const T* const a[], int lda, T* const b[],   \
                                        int ldb, int batch) {                                                \
    return TRIANGLE.apply(cblas_##p##trsm, *alpha, batch,                                                    \
                          [=](int i) { return std::pair(at(a + i), at(b + i)); });                           \
  }                                                                                                          \
  cusolverStatus_t cusolverDn##P##potrfBatched(cusolverDnHandle_t handle, cublasFillMode_t fill, int n,      \
                                               T* table[], int lda, int* infos, int batch) {                 \
    return potrf_batched(handle, fill, n, table, lda, infos, batch);                                         \
  }

ROUTINES(float, S, s)
ROUTINES(double, D, d)
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)
