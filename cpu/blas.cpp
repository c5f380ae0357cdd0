#include <cblas.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <semaphore>

#include <tapegp/cpu/blas.hpp>
#include <tapegp/cpu/simd.hpp>
#include <tapegp/engine/operands.hpp>

// OpenBLAS's own, which it writes in C. LAPACKE would load a second BLAS, under names that other packages
// use.
extern "C" {
int spotrf_(const char* triangle, const int* n, float* a, const int* leading, int* info);
int dpotrf_(const char* triangle, const int* n, double* a, const int* leading, int* info);
int slauum_(const char* triangle, const int* n, float* a, const int* leading, int* info);
int dlauum_(const char* triangle, const int* n, double* a, const int* leading, int* info);
int strtri_(const char* triangle, const char* diagonal, const int* n, float* a, const int* leading,
            int* info);
int dtrtri_(const char* triangle, const char* diagonal, const int* n, double* a, const int* leading,
            int* info);
}

namespace tapegp::cpu::blas {
namespace {

/// Leave to be inside OpenBLAS. Debian's build has 128 buffers, keeps one for each of up to 64 cores, and
/// before version 0.3.25 corrupts the heap when calls need more. No call here makes another, so waiting
/// cannot deadlock.
class Turn {
 public:
  Turn() { turns().acquire(); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { turns().release(); }

 private:
  static constexpr int most_callers = 60;  // which leaves a few buffers for the host program
  static std::counting_semaphore<most_callers>& turns() {
    static std::counting_semaphore<most_callers> left(most_callers);
    return left;
  }
};

CBLAS_TRANSPOSE operation(bool transpose) { return transpose ? CblasTrans : CblasNoTrans; }
CBLAS_UPLO triangle(bool lower) { return lower ? CblasLower : CblasUpper; }
int increment(const Tensor& column) { return column.rows() > 1 ? blas_int(column.strides().row) : 1; }

InstructionSet kernel_instructions() {
  const std::string_view core = openblas_get_corename();
  if (core == "SkylakeX" || core == "Cooperlake" || core == "SapphireRapids") return InstructionSet::avx512;
  return core == "Haswell" || core == "Zen" || core == "Excavator" ? InstructionSet::avx2
                                                                   : InstructionSet::plain;
}

struct Tiling {
  int rows, cols, inner;
};

/// OpenBLAS's AVX-512 kernels multiply small matrices where they lie, without packing them first. While the
/// operands stay in cache that is the faster way, so middling products are cut into tiles that qualify.
Tiling tiling(const BlasProduct& p, int element_bytes) {
  static const bool has_small_kernels = kernel_instructions() == InstructionSet::avx512;
  constexpr Index most_bytes = Index{2} << 20;
  const Index bytes =
      Index{p.c.rows} * p.inner * element_bytes;  // of a, which is read again for each strip of columns
  const bool columns_collide =
      !p.b.transposed && p.b.leading * Index{element_bytes} % 4096 == 0;  // in the cache
  if (!has_small_kernels || bytes > most_bytes || columns_collide) return {p.c.rows, p.c.cols, p.inner};
  if (p.a.transposed && !p.b.transposed)
    return p.inner >= 128 ? Tiling{32, 32, 512} : Tiling{p.c.rows, p.c.cols, p.inner};
  return {512 / element_bytes, 48, 128};
}

void gemv(const Output& out, const Tensor& a, const Tensor& x, double scale) {
  const BlasMatrix m(a);
  const Turn turn;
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
  const Turn turn;
  with_real(a.dtype(), [&]<class T>(T) {
    const Tiling tile = tiling(p, sizeof(T));
    const auto at = [](const BlasMatrix& m, Index row, Index col) {
      return m.as<T>() + (m.transposed ? col + row * m.leading : row + col * m.leading);
    };
    for (int k = 0; k < p.inner; k += tile.inner) {
      for (int j = 0; j < p.c.cols; j += tile.cols) {
        for (int i = 0; i < p.c.rows; i += tile.rows) {
          pick<T>(cblas_sgemm, cblas_dgemm)(
              CblasColMajor, operation(p.a.transposed), operation(p.b.transposed),
              std::min(tile.rows, p.c.rows - i), std::min(tile.cols, p.c.cols - j),
              std::min(tile.inner, p.inner - k), static_cast<T>(scale), at(p.a, i, k), p.a.leading,
              at(p.b, k, j), p.b.leading, out.accumulate || k > 0 ? 1 : 0,
              p.c.as<T>() + i + Index{j} * p.c.leading, p.c.leading);
        }
      }
    }
  });
}

void trsv(const Tensor& b, const Triangular& t) {
  const BlasMatrix m(t.matrix);
  const Turn turn;
  with_real(b.dtype(), [&]<class T>(T) {
    pick<T>(cblas_strsv, cblas_dtrsv)(CblasColMajor, triangle(t.lower != m.transposed),
                                      operation(!m.transposed), CblasNonUnit, m.rows, m.as<T>(), m.leading,
                                      b.elements<T>().data, increment(b.t()));
  });
}

bool potrf(const Tensor& a) {
  const BlasMatrix m(a);
  const Turn turn;
  return with_real(a.dtype(), [&]<class T>(T) {
    int info = 0;
    pick<T>(spotrf_, dpotrf_)("L", &m.rows, m.as<T>(), &m.leading, &info);
    bool sound = info == 0;
    for (Index i = 0; i < a.rows(); ++i) sound &= sound_pivot(a.elements<T>()(i, i));
    return sound;
  });
}

void trtri(const Tensor& a) {
  const BlasMatrix m(a);
  const Turn turn;
  with_real(a.dtype(), [&]<class T>(T) {
    int info = 0;
    pick<T>(strtri_, dtrtri_)("L", "N", &m.rows, m.as<T>(), &m.leading, &info);
  });
}

void lauum(const Tensor& a) {
  const BlasMatrix m(a);
  const Turn turn;
  with_real(a.dtype(), [&]<class T>(T) {
    int info = 0;
    pick<T>(slauum_, dlauum_)("L", &m.rows, m.as<T>(), &m.leading, &info);
  });
}

void keep_serial() {
  if (openblas_get_parallel() == OPENBLAS_THREAD) openblas_set_num_threads(1);
}

std::vector<std::string> describe() {
  std::vector<std::string> lines{fmt::format("BLAS: {}", openblas_get_config()),
                                 fmt::format("BLAS kernel: {}", openblas_get_corename())};
  // OpenBLAS falls back to old kernels on a processor newer than itself.
  if (kernel_instructions() < supported_instructions()) {
    const bool avx512 = supported_instructions() == InstructionSet::avx512;
    lines.push_back(fmt::format(
        "warning: that kernel does not use this processor's {}, so products are slow; {}",
        avx512 ? "AVX-512" : "AVX2",
        fmt::format("{}set OPENBLAS_CORETYPE={}",
                    std::getenv("OPENBLAS_CORETYPE") == nullptr ? "install a newer OpenBLAS, or " : "",
                    avx512 ? "SkylakeX" : "Haswell")));
  }
  if (openblas_get_parallel() == OPENBLAS_THREAD && openblas_get_num_threads() > 1) {
    lines.emplace_back(
        "warning: this OpenBLAS starts threads of its own, which compete with tapegp's; install "
        "libopenblas-openmp-dev, or set OPENBLAS_NUM_THREADS=1");
  }
  return lines;
}

}  // namespace tapegp::cpu::blas
