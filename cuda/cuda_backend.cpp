#include <algorithm>
#include <cstdlib>
#include <mutex>

#include <tapegp/cuda/calls.hpp>
#include <tapegp/cuda/cuda_backend.hpp>
#include <tapegp/cuda/kernels.hpp>
#include <tapegp/cuda/memory.hpp>
#include <tapegp/engine/interruption.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp::cuda {
namespace {

/// Makes GPU 0 the calling thread's device, and puts the host program's choice back afterwards.
class OnFirstGpu {
 public:
  OnFirstGpu() {
    if (cudaGetDevice(&previous_) == cudaSuccess && previous_ != 0) (void)cudaSetDevice(0);
  }
  OnFirstGpu(const OnFirstGpu&) = delete;
  OnFirstGpu& operator=(const OnFirstGpu&) = delete;
  ~OnFirstGpu() {
    if (previous_ != 0) (void)cudaSetDevice(previous_);
  }

 private:
  int previous_ = 0;
};

/// Threads take turns to queue work on one stream, so everything that they share is in order.
class CudaBackend final : public Backend {
 public:
  std::vector<std::string> describe() override { return describe_gpus(); }

  void* allocate(Index bytes) override {
    const Turn turn(*this);
    refuse_in_capture("allocate");
    return memory_.allocate(bytes);
  }
  void release(void* memory) noexcept override {
    const Turn turn(*this);
    memory_.release(memory, !capturing_);
    // Some job has ended, so let go of the scratch memory that a large one left behind.
    constexpr Index most_idle_scratch = Index{256} << 20;
    if (!capturing_ && scratch_->reserved_bytes() > most_idle_scratch)
      scratch_ = std::make_shared<Arena>(*this);
  }
  Index available_bytes() override {
    const Turn turn(*this);
    return memory_.available_bytes();
  }
  void upload(void* device, const void* host, Index bytes) override {
    transfer(device, host, bytes, cudaMemcpyHostToDevice);
  }
  void download(void* host, const void* device, Index bytes) override {
    transfer(host, device, bytes, cudaMemcpyDeviceToHost);
  }

  void map(const Output& out, Formula formula, const Operands& operands, Part part) override {
    queue(cuda::map, out, formula, operands, part);
  }
  void gather(const Tensor& out, const Tensor& source, const Tensor& rows) override {
    queue(kernels::gather, out, source, rows);
  }
  void scatter_add(const Tensor& out, const Tensor& source, const Tensor& rows) override {
    queue(kernels::scatter_add, out, source, rows);
  }
  void shuffled_rows(const Tensor& out, Index rows, std::uint64_t seed, const Tensor& position) override {
    queue(kernels::shuffled_rows, out, rows, seed, position);
  }
  void increment(const Tensor& counter, Index amount) override { queue(kernels::increment, counter, amount); }
  void random(const Tensor& out, Distribution distribution, const RandomKey& key) override {
    queue(kernels::random, out, distribution, key);
  }
  void adam(const AdamState& state) override { queue(kernels::adam, state); }
  void gemm(const Output& out, const Tensor& a, const Tensor& b, double scale, Part part) override {
    queue(cuda::gemm, out, a, b, scale, part);
  }
  void trmm(const Tensor& b, const Triangular& t) override { queue(cuda::trmm, b, t, 1.0); }
  void trsm(const Tensor& b, const Triangular& t) override { queue(cuda::trsm, b, t); }
  void potrf(const Tensor& a, const Tensor& failed) override { queue(cuda::potrf, a, failed); }
  void potri(const Tensor& factor) override { queue(cuda::potri, factor); }
  void covariance(const Output& out, const Covariance& k) override { queue(kernels::covariance, out, k); }
  void covariance_adjoint(const CovarianceGradient& out, const Covariance& k,
                          const Tensor& gradient) override {
    queue(cuda::covariance_adjoint, out, k, gradient);
  }

  std::function<void()> capture(const std::function<void()>& step) override {
    const Turn turn(*this);  // held throughout, or other threads' work would be recorded too
    require<DeviceError>(!waits_after_each_call_, "TAPEGP_CUDA_SYNC is set");
    refuse_in_capture("record another");
    const Graph graph = record(step);
    cudaGraphExec_t made = nullptr;
    check(cudaGraphInstantiate(&made, graph.get(), 0), "cudaGraphInstantiate");
    return
        [this, scratch = scratch_, executable = std::shared_ptr<CUgraphExec_st>(made, cudaGraphExecDestroy)] {
          const Turn replay_turn(*this);
          check(cudaGraphLaunch(executable.get(), context_.stream), "cudaGraphLaunch");
        };
  }

  void for_each_chunk(Index rows, Index row_bytes, Index /*shared_bytes*/, const ChunkWork& work) override {
    constexpr Index small_bytes = Index{32} << 20;  // not worth asking how much is free
    constexpr Index most_bytes = Index{768} << 20;
    const Index budget =
        rows * row_bytes <= small_bytes ? small_bytes : std::min(most_bytes, available_bytes() / 4);
    const Index size = std::clamp<Index>(budget / row_bytes, 1, Index{1} << 18);
    for (Index first = 0; first < rows; first += size) {
      Interruption::poll();
      work(*this, first, std::min(size, rows - first));
    }
  }

 private:
  using Graph = std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)>;

  struct Turn {
    explicit Turn(CudaBackend& backend) : lock(backend.mutex_) {}
    std::scoped_lock<std::recursive_mutex> lock;
    OnFirstGpu device;
  };

  template <class First, class... Parameters, class... Args>
  void queue(void (*work)(First, Parameters...), const Args&... args) {
    const Turn turn(*this);
    scratch_->rewind();
    if constexpr (std::is_same_v<First, Call>) {
      work({context_, *scratch_}, args...);
    } else {
      work(context_.stream, args...);
    }
    if (waits_after_each_call_) wait();
  }

  // It waits after an upload too: nothing else promises that pageable memory has been read when the call
  // returns.
  void transfer(void* to, const void* from, Index bytes, cudaMemcpyKind kind) {
    const Turn turn(*this);
    refuse_in_capture("copy to or from the host");
    check(cudaMemcpyAsync(to, from, bytes, kind, context_.stream), "cudaMemcpyAsync");
    wait();
  }

  void wait() const { check(cudaStreamSynchronize(context_.stream), "queued work"); }

  void refuse_in_capture(const char* action) const {
    require<DeviceError>(!capturing_, "a recorded step cannot {}", action);
  }

  Graph record(const std::function<void()>& step) {
    check(cudaStreamBeginCapture(context_.stream, cudaStreamCaptureModeThreadLocal),
          "cudaStreamBeginCapture");
    capturing_ = true;
    std::exception_ptr failure;
    try {
      step();
    } catch (...) {
      failure = std::current_exception();
    }
    capturing_ = false;
    cudaGraph_t recorded = nullptr;
    const cudaError_t status = cudaStreamEndCapture(context_.stream, &recorded);
    Graph graph(recorded, cudaGraphDestroy);
    (void)cudaGetLastError();
    if (failure) std::rethrow_exception(failure);
    check(status, "cudaStreamEndCapture");
    return graph;
  }

  std::recursive_mutex mutex_;
  Context context_;
  MemoryPool memory_;
  std::shared_ptr<Arena> scratch_ = std::make_shared<Arena>(*this);  ///< shared with the graphs that use it
  bool capturing_ = false;
  bool waits_after_each_call_ = std::getenv("TAPEGP_CUDA_SYNC") != nullptr;
};

}  // namespace

Backend& backend() {
  // Never destroyed: at exit the CUDA runtime may be gone before it, and tensors in static storage after it.
  static CudaBackend* const only = [] {
    require_gpu();
    const OnFirstGpu device;
    return new CudaBackend;
  }();
  return *only;
}

}  // namespace tapegp::cuda
