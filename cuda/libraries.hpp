// cuBLAS and cuSOLVER, loaded on first use: linking them would make every CPU run map a gigabyte of
// libraries.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

namespace tapegp::cuda {

/// These throw DeviceError, naming `call`, unless the status is success.
void check(cudaError_t status, const char* call);
void check(cublasStatus_t status, const char* call);
void check(cusolverStatus_t status, const char* call);

/// Throws DeviceError if its library, which the name's prefix tells, cannot be loaded.
void* find_routine(const char* name);

template <class Function>
struct Routine {
  Function* function;
  const char* name;

  template <class... Args>
  void operator()(Args... args) const {
    check(function(args...), name);
  }
};

}  // namespace tapegp::cuda

/// A checked call of a cuBLAS or cuSOLVER routine. Give the exported name, with its _v2 if it has one.
#define TAPEGP_ROUTINE(name)                                                                   \
  [] {                                                                                         \
    static auto* const found = reinterpret_cast<decltype(&(name))>(cuda::find_routine(#name)); \
    return cuda::Routine<decltype(name)>{found, #name};                                        \
  }()
