#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include <tapegp/engine/formulas.hpp>
#include <tapegp/engine/random.hpp>
#include <tapegp/engine/tensor.hpp>

namespace tapegp {

enum class Device : std::uint8_t { cpu, cuda };

/// Which entries of a matrix a call is about. `lower` includes the diagonal.
enum class Part : std::uint8_t { all, lower };

/// An input of Backend::map: a tensor, or one number for every entry.
struct Operand {
  Operand(const Tensor& value) : tensor(value) {}
  Operand(double value = 0) : constant(value) {}

  Tensor tensor;
  double constant = 0;
};
using Operands = std::array<Operand, 4>;

/// Where a result goes, and whether it is added to what is there. If not, what is there is never read.
struct Output {
  Output(const Tensor& target, bool add = false) : tensor(target), accumulate(add) {}

  Tensor tensor;
  bool accumulate;
};

/// The matrix amplitude · profile(|aᵢ − bⱼ|²) over the rows of a and b.
struct Covariance {
  Profile profile = Profile::rbf;
  Tensor amplitude;  ///< 1 x 1
  Tensor a;
  Tensor b;
  Part part = Part::all;  ///< with `lower`, the entries above the diagonal are 0
};

/// Gradients with respect to a Covariance's inputs: column-major, and one for each matrix of the batch.
struct CovarianceGradient {
  Tensor amplitude;
  Tensor a;
  Tensor b;
};

/// Dense columns of equal length, and two scalars, all of one dtype.
struct AdamState {
  Tensor values;
  Tensor gradients;
  Tensor paces;  ///< each entry's multiple of the learning rate
  Tensor mean;
  Tensor variance;
  Tensor learning_rate;
  Tensor steps_done;
};

/// All that tapegp asks of a device. Every call is batched, and an input's batch of 1 serves the whole
/// batch. Calls take effect in order, and only `download` waits for them. Callers check shapes; outputs do
/// not overlap inputs unless that is said. Any thread may call.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Lines of "name: value" for people.
  virtual std::vector<std::string> describe() = 0;

  // Memory. Use an Arena instead of the first two.

  virtual void* allocate(Index bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual Index available_bytes() = 0;
  virtual void upload(void* device, const void* host, Index bytes) = 0;
  virtual void download(void* host, const void* device, Index bytes) = 0;

  // Element-wise work.

  /// out = formula(operands), broadcast together, and summed along the axes where `out` has extent 1.
  /// With Part::lower the formula counts as 0 above the diagonal. An operand may be `out` itself, unless
  /// there is a sum.
  virtual void map(const Output& out, Formula formula, const Operands& operands, Part part = Part::all) = 0;
  /// Row i of `out` = row rows[i] of `source`. `rows` is an i64 column, and in range.
  virtual void gather(const Tensor& out, const Tensor& source, const Tensor& rows) = 0;
  /// Row rows[i] of `out` += row i of `source`.
  virtual void scatter_add(const Tensor& out, const Tensor& source, const Tensor& rows) = 0;
  /// Fills an i64 column from an endless list: a random order of [0, rows), then another, and so on. The i64
  /// `position` says where in that list to start, and the column ends within that same order.
  virtual void shuffled_rows(const Tensor& out, Index rows, std::uint64_t seed, const Tensor& position) = 0;
  /// Adds to a single i64.
  virtual void increment(const Tensor& counter, Index amount) = 0;
  /// Fills a column-major tensor.
  virtual void random(const Tensor& out, Distribution distribution, const RandomKey& key) = 0;
  virtual void adam(const AdamState& state) = 0;

  // Linear algebra, on tensors that are column-major or the transpose of that. Transposing every
  // argument gives the left-hand forms of trmm and trsm.

  /// out = scale · a b. With Part::lower, what lies above the diagonal of `out` is unspecified afterwards.
  virtual void gemm(const Output& out, const Tensor& a, const Tensor& b, double scale = 1,
                    Part part = Part::all) = 0;
  /// b ← b t
  virtual void trmm(const Tensor& b, const Triangular& t) = 0;
  /// b ← b t⁻¹
  virtual void trsm(const Tensor& b, const Triangular& t) = 0;
  /// Replaces the lower triangle of a column-major `a` by its Cholesky factor, leaving the rest unspecified.
  /// Sets the scalar `failed` to 1 if a matrix is not positive definite or not finite, and never clears it.
  virtual void potrf(const Tensor& a, const Tensor& failed) = 0;
  /// Replaces such a factor L by the lower triangle of (L Lᵀ)⁻¹, leaving the rest unspecified.
  virtual void potri(const Tensor& factor) = 0;

  // Stationary kernels. `out` and `gradient` are column-major.

  virtual void covariance(const Output& out, const Covariance& covariance) = 0;
  virtual void covariance_adjoint(const CovarianceGradient& out, const Covariance& covariance,
                                  const Tensor& gradient) = 0;

  // Scheduling.

  /// How many of the host's threads a call may keep busy.
  [[nodiscard]] virtual int threads() const { return 1; }

  /// Records the calls that `step` makes, without running them, and returns a function that runs them
  /// again and again. Returns an empty function if the device has no such thing, and throws DeviceError if it
  /// refuses.
  virtual std::function<void()> capture(const std::function<void()>& step) = 0;

  using ChunkWork = std::function<void(Backend& lane, Index first, Index count)>;
  /// Covers `rows` independent rows with calls of `work`, possibly at the same time. Chunks are sized for
  /// the device, given that a row needs `row_bytes` of temporaries and reads `shared_bytes` of constants.
  virtual void for_each_chunk(Index rows, Index row_bytes, Index shared_bytes, const ChunkWork& work) = 0;
};

/// The backend of a device, which lives as long as the process. `threads` limits the CPU's; 0 means
/// OMP_NUM_THREADS, or else every core. Throws DeviceError if the device cannot be used.
Backend& open_backend(Device device = Device::cpu, int threads = 0);

}  // namespace tapegp
