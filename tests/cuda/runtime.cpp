#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <map>
#include <numeric>
#include <utility>

#include "device.hpp"

struct CUgraph_st {
  Work work;
};
struct CUgraphExec_st {
  Work work;
};

namespace standin {
namespace {

struct Allocation {
  std::byte* start = nullptr;
  std::size_t bytes = 0;
  bool open = false;  ///< to the host, while queued work runs

  [[nodiscard]] bool holds(const void* address, std::size_t size) const {
    const auto* first = static_cast<const std::byte*>(address);
    return first >= start && first + size <= start + bytes;
  }
};
using Allocations = std::map<const void*, Allocation, std::greater<>>;

struct Device {
  std::recursive_mutex mutex;
  Faults faults;
  Counts counts;
  std::string violation;
  cudaError_t sticky = cudaSuccess;
  Allocations allocations;

  std::list<CUstream_st> streams;
};
Device& device = *new Device;
std::array<Allocation, 2> recently_touched;
thread_local cudaError_t last_error = cudaSuccess;

Allocation* allocation_of(const void* address, std::size_t bytes) {
  const auto found = device.allocations.lower_bound(address);
  return found != device.allocations.end() && found->second.holds(address, bytes) ? &found->second : nullptr;
}

CUstream_st& known(cudaStream_t stream) {
  insist(std::ranges::any_of(device.streams, [&](const CUstream_st& s) { return &s == stream; }),
         "work went to the legacy stream, or to one that does not exist", cudaErrorInvalidResourceHandle);
  return *stream;
}

void run_queued(CUstream_st& stream) {
  ++device.counts.waits;
  try {
    for (const auto& work : std::exchange(stream.queued, {})) work();
  } catch (const Violation& fault) {
    device.sticky = cudaErrorIllegalAddress;
    device.violation = fault.what;
  }
  recently_touched = {};
  for (auto& [start, allocation] : device.allocations) {
    if (std::exchange(allocation.open, false)) mprotect(allocation.start, allocation.bytes, PROT_NONE);
  }
  if (device.sticky != cudaSuccess) throw Violation{device.sticky, device.violation};
}

}  // namespace

Faults& faults() { return device.faults; }
Counts& counts() { return device.counts; }
const std::string& violation() { return device.violation; }

void reset() {
  device.faults = {};
  device.violation.clear();
  device.sticky = last_error = cudaSuccess;
}

cudaError_t guarded(const std::function<void()>& body) {
  const std::scoped_lock lock(device.mutex);
  if (device.sticky != cudaSuccess) return last_error = device.sticky;
  try {
    insist(device.faults.driver_version >= CUDART_VERSION, "no driver", cudaErrorInsufficientDriver);
    insist(device.faults.gpus > 0, "no GPU", cudaErrorNoDevice);
    body();
    return cudaSuccess;
  } catch (const Violation& breach) {
    device.violation = breach.what;
    return last_error = breach.status;
  }
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  insist(!known(stream).spoilt, "work was added to a spoilt capture", cudaErrorStreamCaptureInvalidated);
  if (--device.faults.launches_until_fault == 0) work = [] { insist(false, "an injected fault"); };
  device.counts.launches += stream->capturing ? 0 : 1;
  (stream->capturing ? stream->recorded : stream->queued).push_back(std::move(work));
}

void bar_in_capture(const char* what) {
  for (CUstream_st& stream : device.streams) {
    stream.spoilt |= stream.capturing;
    insist(!stream.capturing, what, cudaErrorStreamCaptureUnsupported);
  }
}

void touch(const void* address, std::size_t bytes) {
  if (bytes == 0 || recently_touched[0].holds(address, bytes) || recently_touched[1].holds(address, bytes))
    return;
  Allocation* allocation = allocation_of(address, bytes);
  insist(allocation != nullptr,
         "an access outside device memory: a host pointer, an overrun, or freed memory");
  if (!std::exchange(allocation->open, true))
    mprotect(allocation->start, allocation->bytes, PROT_READ | PROT_WRITE);
  recently_touched = {*allocation, recently_touched[0]};
}

void launch(dim3 grid, dim3 block, cudaStream_t stream, std::function<void(std::int64_t, std::int64_t)> run) {
  guarded([&] {
    const std::int64_t block_threads = std::int64_t{block.x} * block.y * block.z;
    const std::int64_t threads = block_threads * grid.x * grid.y * grid.z;
    insist(threads > 0 && block_threads <= 1024 && grid.x < (1U << 31U) && std::max(grid.y, grid.z) <= 65535,
           "a grid or block out of range", cudaErrorInvalidConfiguration);
    enqueue(stream, [threads, run = std::move(run)] {
      std::int64_t step = threads * 5 / 8 + 1;
      while (std::gcd(step, threads) != 1) ++step;
      for (std::int64_t i = 1; i <= threads; ++i) run(i * step % threads, threads);
    });
  });
}

}  // namespace standin

using namespace standin;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaGetLastError() {
  const std::scoped_lock lock(device.mutex);
  return std::exchange(last_error, device.sticky);
}

const char* cudaGetErrorString(cudaError_t status) {
  if (status == cudaErrorNoDevice) return "no CUDA-capable device is detected";
  return status == cudaErrorIllegalAddress ? "an illegal memory access was encountered"
                                           : device.violation.c_str();
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = device.faults.driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return guarded([&] { *count = device.faults.gpus; });
}
cudaError_t cudaGetDevice(int* index) {
  return guarded([&] { *index = 0; });
}
cudaError_t cudaSetDevice(int index) {
  return guarded([&] { insist(index == 0, "no such GPU", cudaErrorInvalidDevice); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*index*/) {
  return guarded(
      [&] { *properties = {.name = "EMULATED on the host", .totalGlobalMem = device.faults.memory_bytes}; });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return guarded([&] {
    *total = device.faults.memory_bytes;
    *free = *total - std::min(*total, device.counts.bytes_in_use);
  });
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return guarded([&] {
    bar_in_capture("cudaMalloc during a capture");
    insist(device.counts.bytes_in_use + bytes <= device.faults.memory_bytes, "out of memory",
           cudaErrorMemoryAllocation);
    *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    insist(*memory != MAP_FAILED, "the host is out of memory", cudaErrorMemoryAllocation);
    std::memset(*memory, 0xFF, bytes);  // NaN in both precisions
    mprotect(*memory, bytes, PROT_NONE);
    device.allocations[*memory] = {static_cast<std::byte*>(*memory), bytes};
    ++device.counts.allocations;
    device.counts.peak_bytes = std::max(device.counts.peak_bytes, device.counts.bytes_in_use += bytes);
  });
}

cudaError_t cudaFree(void* memory) {
  return guarded([&] {
    bar_in_capture("cudaFree during a capture");
    for (CUstream_st& stream : device.streams) run_queued(stream);
    const auto freed = device.allocations.extract(memory);
    insist(!freed.empty(), "cudaFree of something that is not an allocation");
    device.counts.bytes_in_use -= freed.mapped().bytes;
    munmap(memory, freed.mapped().bytes);
  });
}

// The copy happens as late as it may, so a host buffer that is reused or read too early shows.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return guarded([&] {
    const bool upload = kind == cudaMemcpyHostToDevice;
    const void* on_device = upload ? to : from;
    const void* on_host = upload ? from : to;
    insist(upload || kind == cudaMemcpyDeviceToHost, "a kind of copy that the stand-in lacks");
    insist(allocation_of(on_device, bytes) != nullptr && allocation_of(on_host, 1) == nullptr,
           "a copy's pointers do not match its kind");
    bar_in_capture("a copy of pageable memory during a capture");
    device.counts.uploads += upload ? 1 : 0;
    enqueue(stream, [=] {
      touch(on_device, bytes);
      std::memcpy(to, from, bytes);
    });
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return guarded([&] {
    insist(flags == cudaStreamNonBlocking,
           "a blocking stream would wait for the host program's legacy stream");
    *stream = &device.streams.emplace_back();
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return guarded([&] {
    if (known(stream).capturing) bar_in_capture("a wait during a capture");
    run_queued(*stream);
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return guarded([&] {
    insist(!std::exchange(known(stream).capturing, true), "a capture within a capture",
           cudaErrorIllegalState);
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return guarded([&] {
    *graph = nullptr;
    insist(std::exchange(known(stream).capturing, false), "no capture to end", cudaErrorIllegalState);
    Work work = std::exchange(stream->recorded, {});
    if (std::exchange(stream->spoilt, false))
      throw Violation{cudaErrorStreamCaptureInvalidated, device.violation};
    *graph = new CUgraph_st{std::move(work)};
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  return guarded([&] {
    insist(!device.faults.instantiation_fails, "an injected refusal to instantiate");
    *executable = new CUgraphExec_st{graph->work};
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return guarded([&] {
    bar_in_capture("a graph launch during a capture");
    ++device.counts.graph_launches;
    known(stream).queued.insert(stream->queued.end(), executable->work.begin(), executable->work.end());
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
