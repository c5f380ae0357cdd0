#include <dlfcn.h>

#include <string>

#include <tapegp/cuda/libraries.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp::cuda {
namespace {

/// Looks where the system's loader does, then in the toolkit that this was built with.
void* load(const std::string& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW);
  if (library == nullptr) library = dlopen((TAPEGP_CUDA_LIBRARY_FOLDER "/" + file).c_str(), RTLD_NOW);
  if (library != nullptr) return library;
  throw DeviceError(fmt::format(
      "{} cannot be loaded ({}); install the CUDA toolkit, or add its libraries to LD_LIBRARY_PATH", file,
      dlerror()));
}

void* cublas() {
  static void* const library = load(TAPEGP_CUBLAS_FILE);
  return library;
}

void* cusolver() {
  static void* const library = load(TAPEGP_CUSOLVER_FILE);
  return library;
}

}  // namespace

void* find_routine(const char* name) {
  void* routine = dlsym(std::string_view(name).starts_with("cublas") ? cublas() : cusolver(), name);
  require<DeviceError>(routine != nullptr, "the installed CUDA libraries lack {}", name);
  return routine;
}

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  (void)cudaGetLastError();  // or the next launch would be blamed
  throw DeviceError(fmt::format("{} failed on the GPU: {} (CUDA error {})", call, cudaGetErrorString(status),
                                static_cast<int>(status)));
}

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  check(cudaGetLastError(), call);  // an earlier fault is often the cause
  throw DeviceError(fmt::format("{} failed on the GPU: cuBLAS status {}{}", call, static_cast<int>(status),
                                status == CUBLAS_STATUS_ALLOC_FAILED ? ", out of memory" : ""));
}

void check(cusolverStatus_t status, const char* call) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  check(cudaGetLastError(), call);
  throw DeviceError(fmt::format("{} failed on the GPU: cuSOLVER status {}{}", call, static_cast<int>(status),
                                status == CUSOLVER_STATUS_ALLOC_FAILED ? ", out of memory" : ""));
}

}  // namespace tapegp::cuda
