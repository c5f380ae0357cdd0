#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "support.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>

namespace tapegp::testing {

Device device() {
  const char* name = std::getenv("TAPEGP_TEST_DEVICE");
  return name != nullptr && std::string_view(name) == "cuda" ? Device::cuda : Device::cpu;
}

Backend& backend() { return open_backend(device()); }

double error(std::span<const double> actual, std::span<const double> expected) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size()) return infinity;
  double worst = 0;
  double size = 1;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!std::isfinite(actual[i] - expected[i])) return infinity;
    worst = std::max(worst, std::abs(actual[i] - expected[i]));
    size = std::max(size, std::abs(expected[i]));
  }
  return worst / size;
}

Numbers normals(Index count, std::uint64_t seed) {
  Random random(seed);
  Numbers values(count);
  for (double& value : values) value = random.normal();
  return values;
}

Dataset smooth_data(Index rows, Index columns, double noise, std::uint64_t seed) {
  Dataset data{normals(rows * columns, seed), normals(rows, ~seed), columns};
  for (Index i = 0; i < rows; ++i)
    data.y[i] = std::sin(data.x()(i, 0)) + data.x()(i, 1 % columns) / 2 + noise * data.y[i];
  return data;
}

TemporaryFile::TemporaryFile(std::string_view contents)
    : path(std::filesystem::temp_directory_path() / "tapegp-XXXXXX") {
  close(mkstemp(path.data()));
  std::ofstream(path, std::ios::binary) << contents;
}

TemporaryFile::~TemporaryFile() { unlink(path.c_str()); }

std::string contents_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator(file), {}};
}

ModelOptions quick(ModelKind kind) {
  return {.model = kind,
          .mlp = {.widths = {8, 7, 3}},
          .inducing = 12,
          .local = {.neighbours = 12},
          .training = {.epochs = 5},
          .device = device()};
}

}  // namespace tapegp::testing
