// The one place that names the backends.
#include <tapegp/cpu/cpu_backend.hpp>
#include <tapegp/cuda/cuda_backend.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {

Backend& open_backend(Device device, int threads) {
  require<OptionError>(threads >= 0, "threads is {}; give 1 or more, or 0 for the default", threads);
  if (device == Device::cpu) return cpu::backend(threads);
#ifdef TAPEGP_WITH_CUDA
  return cuda::backend();
#else
  throw DeviceError(
      "the device cuda cannot be used: tapegp was built without the CUDA toolkit; use the device cpu");
#endif
}

}  // namespace tapegp
