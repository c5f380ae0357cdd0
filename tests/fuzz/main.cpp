#include <cstdlib>

#include "targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace tapegp::testing;
  static const std::string_view target = std::getenv("TAPEGP_FUZZ_TARGET");
  (target == "table" ? try_table : target == "kernel" ? try_kernel : try_model)({data, size});
  return 0;
}
