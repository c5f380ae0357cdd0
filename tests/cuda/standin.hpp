// A strict stand-in for the CUDA runtime, cuBLAS and cuSOLVER, on the host. It shows nothing of a GPU's
// races, rounding or speed. As on a GPU, work is queued and runs at the next wait, where its faults surface
// and then stick. Between waits, device memory cannot be read or written by the host at all.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <limits>
#include <string>

namespace standin {

/// Faults to inject.
struct Faults {
  int driver_version = CUDART_VERSION;
  int gpus = 1;
  std::size_t memory_bytes = std::size_t{16} << 30U;
  bool solver_refuses_capture = false;
  bool solver_works_on_host = false;
  bool instantiation_fails = false;
  std::int64_t launches_until_fault = std::numeric_limits<std::int64_t>::max();
};

struct Counts {
  std::int64_t waits = 0;
  std::int64_t uploads = 0;
  std::int64_t allocations = 0;
  std::int64_t launches = 0;  ///< of kernels and library routines, outside graphs
  std::int64_t graph_launches = 0;
  std::size_t bytes_in_use = 0;
  std::size_t peak_bytes = 0;
};

Faults& faults();
Counts& counts();
/// What was last done wrong.
const std::string& violation();
/// Clears injected faults and the sticky error, which on a GPU only a new process would.
void reset();

}  // namespace standin
