// What only the stand-in can show: counts of calls, injected faults, and that it catches planted ones.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include <tapegp/cuda/context.hpp>

#include "../support.hpp"
#include "standin.hpp"

namespace tapegp::testing {
namespace {

struct Emulated {
  Emulated() { REQUIRE_MESSAGE(device() == Device::cuda, "set TAPEGP_TEST_DEVICE=cuda"); }
  Emulated(const Emulated&) = delete;
  Emulated& operator=(const Emulated&) = delete;
  ~Emulated() { standin::reset(); }

  static bool noted(const char* text) { return standin::violation().contains(text); }

  Backend& gpu = open_backend(Device::cuda);
  Arena arena{gpu};
  Dataset data = smooth_data(50);
};

TEST_SUITE("emulation" * doctest::skip()) {
  TEST_CASE_FIXTURE(
      Emulated, "once warm, an epoch is one graph launch a step and one wait, with no upload or allocation") {
    for (const ModelKind kind : all_models) {
      ModelOptions options = quick(kind);
      std::vector<standin::Counts> after_epoch;
      options.training = {.epochs = 3, .batch_size = 8, .progress = [&](const Progress&) {
                            after_epoch.push_back(standin::counts());
                            return true;
                          }};
      CHECK(train(data.x(), data.y, options).summary().training.replayed);
      const auto growth = [&](std::int64_t standin::Counts::* count) {
        return after_epoch[2].*count - after_epoch[1].*count;
      };
      CHECK(growth(&standin::Counts::graph_launches) == 7);
      CHECK(growth(&standin::Counts::waits) == 1);
      CHECK(growth(&standin::Counts::uploads) == 0);
      CHECK(growth(&standin::Counts::allocations) == 0);
      CHECK(growth(&standin::Counts::launches) < 12);
    }
  }

  TEST_CASE_FIXTURE(Emulated,
                    "a refused capture trains op by op, to the same bits, and the summary says so") {
    const auto run = [&] {
      return run_study(data.x(), data.y, {candidate(quick(ModelKind::ne_svgp))}, {.seeds = {1}});
    };
    const Study replayed = run();
    CHECK(format_table(replayed).find("replayed as CUDA graphs") != std::string::npos);
    for (const auto fault : {&standin::Faults::solver_refuses_capture, &standin::Faults::solver_works_on_host,
                             &standin::Faults::instantiation_fails}) {
      standin::reset();
      standin::faults().*fault = true;
      const Study eager = run();
      CHECK(format_table(eager).find("op by op") != std::string::npos);
      CHECK(eager.runs[0].metrics.rmse == replayed.runs[0].metrics.rmse);
    }
  }

  TEST_CASE_FIXTURE(Emulated, "running out of memory says how much was needed, and harms nothing") {
    standin::faults().memory_bytes = standin::counts().bytes_in_use + 1'000'000;
    CHECK_FAILS(DeviceError, "60.0 MB more were needed", arena.allocate({7'500'000}, DType::f64));
    const Dataset large = smooth_data(20'000);
    CHECK_FAILS(DeviceError, "gp on 20000 rows needs 3.20 GB",
                train(large.x(), large.y, quick(ModelKind::gp)));
    standin::reset();
    CHECK(train(data.x(), data.y, quick(ModelKind::gp)).summary().training.epochs() == 5);
  }

  TEST_CASE_FIXTURE(Emulated, "a large prediction streams through a small memory") {
    const Model model = train(data.x(), data.y, quick(ModelKind::gp));
    const Dataset queries = smooth_data(100'000, 2, 0, 2);  // 40 MB of covariances
    const Prediction roomy = model.predict(queries.x());
    standin::faults().memory_bytes = standin::counts().bytes_in_use;
    CHECK_THROWS_AS(gpu.allocate(Index{1} << 32), DeviceError);  // which makes the pool give back its spares
    standin::faults().memory_bytes = standin::counts().bytes_in_use + 16'000'000;
    CHECK(error(model.predict(queries.x()).sd, roomy.sd) < 1e-12);
  }

  TEST_CASE_FIXTURE(
      Emulated, "a covariance's adjoint needs no more memory for more columns, and fits leave none behind") {
    const Dataset wide = smooth_data(600, 100);
    ModelOptions options = quick(ModelKind::gp);
    options.kernel = matern12();
    options.training.epochs = 1;
    const std::size_t before = standin::counts().bytes_in_use;
    (void)train(wide.x(), wide.y, options);
    const std::size_t after_one = standin::counts().bytes_in_use;
    CHECK(after_one < before + 25'000'000);  // a set of partial sums for each column would add 18 MB
    (void)train(wide.x(), wide.y, options);
    CHECK(standin::counts().bytes_in_use == after_one);
  }

  TEST_CASE_FIXTURE(Emulated, "the backend describes its GPU") {
    CHECK(gpu.describe().at(1).starts_with("GPU 0: EMULATED"));
  }

  TEST_CASE_FIXTURE(Emulated, "a fault at any point of a fit is an error, and never a result") {
    const auto fit_and_predict = [&] {
      return train(data.x(), data.y, quick(ModelKind::ne_svgp)).predict(data.x());
    };
    const std::int64_t before = standin::faults().launches_until_fault;
    (void)fit_and_predict();
    const std::int64_t launches = before - standin::faults().launches_until_fault;
    for (std::int64_t at = 1; at <= launches; at += 7) {
      standin::faults().launches_until_fault = at;
      CHECK_FAILS(DeviceError, "illegal memory access", fit_and_predict());
      standin::reset();
    }
  }

  TEST_CASE_FIXTURE(Emulated, "planted: a host pointer") {
    Numbers on_host(4);
    const Tensor host(on_host.data(), DType::f64, {2, 2});
    const Tensor square = arena.zeros({2, 2}, DType::f64);
    SUBCASE("in a kernel") { gpu.map(square, Formula::copy, {host}); }
    SUBCASE("in cuBLAS") { gpu.gemm(square, host, host); }
    SUBCASE("in a table of addresses") { gpu.trsm(arena.zeros({2, 2, 3}, DType::f64), {host}); }
    CHECK_FAILS(DeviceError, "illegal memory access", read(gpu, square));
    CHECK(noted("a host pointer"));
  }

  TEST_CASE_FIXTURE(Emulated, "planted: the host reads device memory") {
    const Tensor tensor = arena.zeros({}, DType::f64);
    REQUIRE(read(gpu, tensor) == Numbers{0});
    const pid_t child = fork();
    if (child == 0) {
      (void)std::signal(SIGSEGV, [](int) { _exit(SIGSEGV); });
      _exit(static_cast<int>(*static_cast<volatile double*>(tensor.data())));
    }
    int status = 0;
    waitpid(child, &status, 0);
    CHECK(WEXITSTATUS(status) == SIGSEGV);
  }

  TEST_CASE_FIXTURE(Emulated, "planted: a wrong leading dimension") {
    const Tensor a = arena.zeros({8, 8}, DType::f64);
    const Tensor c = arena.zeros({8, 8}, DType::f64);
    const cuda::Context context;
    const double one = 1;
    const double* data_a = a.elements<double>().data;
    CHECK_FAILS(DeviceError, "leading dimension",
                TAPEGP_ROUTINE(cublasDgemm_v2)(context.blas, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, data_a,
                                               7, data_a, 8, &one, c.elements<double>().data, 8));
    gpu.gemm(c, a, {a.data(), DType::f64, {8, 8}, {1, 100'000, 0}});
    CHECK_FAILS(DeviceError, "illegal memory access", read(gpu, c));
    CHECK(noted("an overrun"));
  }

  TEST_CASE_FIXTURE(Emulated, "planted: a wait or an allocation during a capture") {
    const cuda::Context context;
    void* memory = nullptr;
    REQUIRE(cudaStreamBeginCapture(context.stream, cudaStreamCaptureModeThreadLocal) == cudaSuccess);
    SUBCASE("a wait") { CHECK(cudaStreamSynchronize(context.stream) == cudaErrorStreamCaptureUnsupported); }
    SUBCASE("an allocation") { CHECK(cudaMalloc(&memory, 8) == cudaErrorStreamCaptureUnsupported); }
    cudaGraph_t graph = nullptr;
    CHECK(cudaStreamEndCapture(context.stream, &graph) == cudaErrorStreamCaptureInvalidated);
    CHECK(graph == nullptr);
  }

  TEST_CASE_FIXTURE(Emulated, "planted: a read of the unspecified triangle, or of new memory") {
    for (const Index batch : {1, 2}) {
      const Tensor factor = arena.zeros({2, 2, batch}, DType::f64);
      gpu.map(factor.diagonal(), Formula::copy, {4.0});
      gpu.potrf(factor, arena.zeros({}, DType::f64));
      const Tensor product = arena.allocate(factor.shape(), DType::f64);
      gpu.gemm(product, factor, factor.t());
      CHECK(std::isnan(read(gpu, product)[0]));
    }
    CHECK(std::isnan(read(gpu, arena.allocate({1'234'567}, DType::f32))[99]));
  }
}

// In a process of its own, as the backend must not have been opened.
TEST_SUITE("no GPU" * doctest::skip()) {
  TEST_CASE("asking for cuda without a GPU is an error that says why, and the CPU still works") {
    const Dataset data = smooth_data(20);
    standin::faults().driver_version = 0;
    CHECK_FAILS(DeviceError, "no NVIDIA driver", train(data.x(), data.y, {.device = Device::cuda}));
    CHECK(train(data.x(), data.y, {.training = {.epochs = 2}}).summary().training.epochs() == 2);
    standin::faults().driver_version = 12040;
    CHECK_FAILS(DeviceError, "the driver is for CUDA 12.4, but this build needs 13.",
                open_backend(Device::cuda));
    standin::faults() = {.gpus = 0};
    CHECK_FAILS(DeviceError, "no CUDA-capable device", open_backend(Device::cuda));
  }
}

}  // namespace
}  // namespace tapegp::testing
