// The one place that names the backends.
#include <tapegp/cpu/cpu_backend.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {

Backend& open_backend(Device device, int threads) {
  require<OptionError>(threads >= 0, "threads is {}; give 1 or more, or 0 for every core", threads);
  require<DeviceError>(device == Device::cpu, "this build of tapegp has no CUDA backend; use the device cpu");
  return cpu::backend(threads);
}

}  // namespace tapegp
