
#include <array>
#include <cstdlib>

#include <tapegp/cuda/context.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp::cuda {
namespace {

std::string dotted(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

template <class GetProperty>
std::string version_from(const GetProperty& get) {
  std::array<int, 3> parts{};
  for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL})
    get(part, &parts.at(part));
  return fmt::format("{}.{}.{}", parts[0], parts[1], parts[2]);
}

int driver_version() {
  int version = 0;
  (void)cudaDriverGetVersion(&version);  // stays 0 with no driver
  return version;
}

}  // namespace

void require_gpu() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return;
  (void)cudaGetLastError();
  const int driver = driver_version();
  std::string cause = cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status);
  if (driver == 0) {
    cause = "no NVIDIA driver is installed";
  } else if (status == cudaErrorInsufficientDriver) {
    cause = fmt::format("the driver is for CUDA {}, but this build needs {}", dotted(driver),
                        dotted(CUDART_VERSION));
  }
  throw DeviceError(fmt::format("the device cuda cannot be used: {}; use the device cpu", cause));
}

std::vector<std::string> describe_gpus() {
  std::vector<std::string> lines{fmt::format(
      "CUDA: runtime {}, driver {}, cuBLAS {}, cuSOLVER {}", dotted(CUDART_VERSION), dotted(driver_version()),
      version_from(TAPEGP_ROUTINE(cublasGetProperty)), version_from(TAPEGP_ROUTINE(cusolverGetProperty)))};
  int count = 0;
  check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
  for (int i = 0; i < count; ++i) {
    cudaDeviceProp gpu{};
    check(cudaGetDeviceProperties(&gpu, i), "cudaGetDeviceProperties");
    lines.push_back(fmt::format("GPU {}: {}, {:.1f} GB, compute capability {}.{}{}", i,
                                std::string_view(gpu.name), static_cast<double>(gpu.totalGlobalMem) / 1e9,
                                gpu.major, gpu.minor, i == 0 ? " (in use)" : ""));
  }
  for (const char* name :
       {"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"}) {
    if (const char* value = std::getenv(name))
      lines.push_back(fmt::format("{}: {} (this can change cuBLAS's precision)", name, value));
  }
  return lines;
}

Context::Context() {
  // The libraries come first: if they are missing, nothing has been made yet.
  const auto create_blas = TAPEGP_ROUTINE(cublasCreate_v2);
  const auto create_solver = TAPEGP_ROUTINE(cusolverDnCreate);
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");

  // Without a workspace of its own, cuBLAS adds allocations to graphs. Setting the stream drops it, so that
  // is first.
  constexpr std::size_t workspace_bytes = std::size_t{32} << 20U;
  void* workspace = nullptr;
  check(cudaMalloc(&workspace, workspace_bytes), "allocating cuBLAS's 34 MB workspace");
  create_blas(&blas);
  TAPEGP_ROUTINE(cublasSetStream_v2)(blas, stream);
  TAPEGP_ROUTINE(cublasSetWorkspace_v2)(blas, workspace, workspace_bytes);

  create_solver(&solver);
  TAPEGP_ROUTINE(cusolverDnSetStream)(solver, stream);
  TAPEGP_ROUTINE(cusolverDnCreateParams)(&solver_parameters);
}

}  // namespace tapegp::cuda
