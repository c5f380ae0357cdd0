// Peak memory. Each case needs a process of its own, and no sanitizer.
#include <sys/resource.h>

#include "support.hpp"

namespace tapegp::testing {
namespace {

double peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024 * static_cast<double>(usage.ru_maxrss);
}

TEST_SUITE("memory" * doctest::skip()) {
  TEST_CASE("exact training peaks below 2.5 n^2 numbers plus 100 MB") {
    constexpr Index n = 5000;
    const Dataset data = smooth_data(n, 8);
    const Model model =
        train(data.x(), data.y, {.model = ModelKind::ne_gp, .training = {.epochs = 2, .batch_size = 0}});
    CHECK(model.predict(data.x()).mean.size() == n);
    MESSAGE("peak: ", peak_bytes() / 1e6, " MB");
    CHECK(peak_bytes() < 2.5 * n * n * sizeof(double) + 100e6);
  }

  TEST_CASE("many queries stream") {
    const Dataset data = smooth_data(1000);
    const Dataset queries = smooth_data(1'500'000, 2, 0, 2);
    const Model model = train(data.x(), data.y, {.model = ModelKind::gp, .training = {.epochs = 0}});
    const Prediction all = model.predict(queries.x());
    MESSAGE("peak: ", peak_bytes() / 1e6, " MB");
    CHECK(peak_bytes() < 512e6);
    for (const Index first : {0, 777'777, 1'499'990}) {
      const Prediction some = model.predict(queries.x().row_range(first, 10));
      CHECK(error(some.mean, std::span(all.mean).subspan(first, 10)) < 1e-10);
      CHECK(error(some.sd, std::span(all.sd).subspan(first, 10)) < 1e-10);
    }
  }
}

}  // namespace
}  // namespace tapegp::testing
