#include <atomic>

#include <tapegp/cpu/blas.hpp>
#include <tapegp/cpu/covariance.hpp>
#include <tapegp/cpu/cpu_backend.hpp>
#include <tapegp/cpu/linalg.hpp>
#include <tapegp/cpu/loops.hpp>
#include <tapegp/cpu/map.hpp>
#include <tapegp/cpu/memory.hpp>
#include <tapegp/cpu/simd.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/system.hpp>

namespace tapegp::cpu {
namespace {

constexpr int most_threads = 64;  // about as many as can be inside Debian's OpenBLAS at once

Triangular matrix_of(const Triangular& t, Index index) { return {t.matrix.matrix(index), t.lower}; }

Covariance matrix_of(const Covariance& k, Index index) {
  return {k.profile, k.amplitude.matrix(index), k.a.matrix(index), k.b.matrix(index), k.part};
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : team_{threads} {}

  std::vector<std::string> describe() override {
    std::vector<std::string> lines = blas::describe();
    lines.push_back(fmt::format("vector instructions: {}", name_of(instruction_set())));
    lines.push_back(fmt::format("threads: {}", team_.threads));
    return lines;
  }

  void* allocate(Index bytes) override { return cpu::allocate(bytes); }
  void release(void* memory) noexcept override { cpu::release(memory); }
  Index available_bytes() override { return available_host_bytes(); }
  void upload(void* device, const void* host, Index bytes) override { std::memcpy(device, host, bytes); }
  void download(void* host, const void* device, Index bytes) override { std::memcpy(host, device, bytes); }

  void map(const Output& out, Formula formula, const Operands& operands, Part part) override {
    const ComputeScope scope;
    cpu::map(team_, out, formula, operands, part);
  }

  void gather(const Tensor& out, const Tensor& source, const Tensor& rows) override {
    cpu::gather(team_, out, source, rows);
  }

  void scatter_add(const Tensor& out, const Tensor& source, const Tensor& rows) override {
    const ComputeScope scope;
    cpu::scatter_add(team_, out, source, rows);
  }

  void shuffled_rows(const Tensor& out, Index rows, std::uint64_t seed, const Tensor& position) override {
    cpu::shuffled_rows(out, rows, seed, position.elements<Index>()(0));
  }

  void increment(const Tensor& counter, Index amount) override { counter.elements<Index>()(0) += amount; }

  void random(const Tensor& out, Distribution distribution, const RandomKey& key) override {
    cpu::random(team_, out, distribution, key);
  }

  void adam(const AdamState& state) override {
    const ComputeScope scope;
    cpu::adam(team_, state);
  }

  void gemm(const Output& out, const Tensor& a, const Tensor& b, double scale, Part part) override {
    if (a.cols() == 0) return map(out, Formula::copy, {0.0}, Part::all);
    for_each_matrix(out.tensor, 2 * a.cols(), [&](Team team, Index i) {
      cpu::gemm(team, {out.tensor.matrix(i), out.accumulate}, a.matrix(i), b.matrix(i), scale, part);
    });
  }

  void trmm(const Tensor& b, const Triangular& t) override {
    for_each_matrix(b, b.cols(), [&](Team team, Index i) { cpu::trmm(team, b.matrix(i), matrix_of(t, i)); });
  }

  void trsm(const Tensor& b, const Triangular& t) override {
    for_each_matrix(b, b.cols(), [&](Team team, Index i) { cpu::trsm(team, b.matrix(i), matrix_of(t, i)); });
  }

  void potrf(const Tensor& a, const Tensor& failed) override {
    for_each_matrix(a, a.cols(), [&](Team team, Index i) {
      if (cpu::potrf(team, a.matrix(i))) return;
      with_real(a.dtype(), [&]<class T>(T) { std::atomic_ref(failed.elements<T>()(0)) = 1; });
    });
  }

  void potri(const Tensor& factor) override {
    for_each_matrix(factor, factor.cols(), [&](Team team, Index i) { cpu::potri(team, factor.matrix(i)); });
  }

  void covariance(const Output& out, const Covariance& k) override {
    for_each_matrix(out.tensor, 2 * k.a.cols() + 32, [&](Team team, Index i) {
      cpu::covariance(team, {out.tensor.matrix(i), out.accumulate}, matrix_of(k, i));
    });
  }

  void covariance_adjoint(const CovarianceGradient& out, const Covariance& k,
                          const Tensor& gradient) override {
    for_each_matrix(gradient, 6 * k.a.cols() + 96, [&](Team team, Index i) {
      cpu::covariance_adjoint(team, {out.amplitude.matrix(i), out.a.matrix(i), out.b.matrix(i)},
                              matrix_of(k, i), gradient.matrix(i));
    });
  }

  [[nodiscard]] int threads() const override { return static_cast<int>(team_.threads); }

  std::function<void()> capture(const std::function<void()>& /*step*/) override { return {}; }

  // Each thread takes whole chunks through all their ops. A chunk should stay in the thread's cache, unless
  // the constants cannot: then longer chunks spread the cost of reading those.
  void for_each_chunk(Index rows, Index row_bytes, Index shared_bytes, const ChunkWork& work) override {
    constexpr Index cache_bytes = Index{1} << 20;
    constexpr Index most_bytes = Index{64} << 20;
    const Index budget = std::clamp(shared_bytes / 4, cache_bytes, most_bytes / team_.threads);
    const Index most_rows = round_up(ceil_div(budget, row_bytes), 64);
    const Index chunks = ceil_div(rows, most_rows);
    if (chunks <= 1) return work(*this, 0, rows);
    const Index size = round_up(ceil_div(rows, round_up(chunks, team_.threads)), 16);
    team_.for_each(ceil_div(rows, size),
                   [&](Index i) { work(backend(1), i * size, std::min(size, rows - i * size)); });
  }

 private:
  template <class Work>
  void for_each_matrix(const Tensor& out, Index flops_per_entry, const Work& work) {
    if (out.size() == 0) return;
    const ComputeScope scope;
    team_.for_flops(out.size() * flops_per_entry).share(out.batch(), work);
  }

  Team team_;
};

}  // namespace

Backend& backend(int threads) {
  // Never destroyed, because tensors in static storage may be released after it would be.
  static const auto backends = [] {
    std::array<CpuBackend*, most_threads> all{};
    for (int i = 0; i < most_threads; ++i) all.at(i) = new CpuBackend(i + 1);
    return all;
  }();
  return *backends.at(std::min(threads == 0 ? default_threads() : threads, most_threads) - 1);
}

}  // namespace tapegp::cpu
