// What the stand-in's runtime and its libraries share.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "host_launch.hpp"
#include "standin.hpp"

using Work = std::vector<std::function<void()>>;

struct CUstream_st {
  Work queued;
  Work recorded;
  bool capturing = false;
  bool spoilt = false;
};

namespace standin {

/// A breach of a documented rule, with the status that the runtime gives for it.
struct Violation {
  cudaError_t status;
  std::string what;
};

inline void insist(bool rule, const char* what, cudaError_t status = cudaErrorInvalidValue) {
  if (!rule) throw Violation{status, what};
}

/// Runs a call's body under the device's lock, and turns a violation or the sticky error into its status.
cudaError_t guarded(const std::function<void()>& body);
/// Adds to a stream, or to its recording. The work holds its arguments by value.
void enqueue(cudaStream_t stream, std::function<void()> work);
/// Spoils any capture in progress.
void bar_in_capture(const char* what);

}  // namespace standin
