#pragma once

#include <string>
#include <vector>

#include <tapegp/cuda/libraries.hpp>

namespace tapegp::cuda {

/// Throws DeviceError, saying why, unless there is a GPU to use.
void require_gpu();
std::vector<std::string> describe_gpus();

/// The one stream that all work goes to, and the libraries' handles on it. It lasts as long as the process.
struct Context {
  Context();

  cudaStream_t stream = nullptr;
  cublasHandle_t blas = nullptr;
  cusolverDnHandle_t solver = nullptr;
  cusolverDnParams_t solver_parameters = nullptr;
};

}  // namespace tapegp::cuda
