#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <tapegp/tapegp.hpp>

namespace tapegp::testing {

using Numbers = std::vector<double>;

/// The device under test: the CPU, unless TAPEGP_TEST_DEVICE is "cuda".
Device device();
Backend& backend();

/// The largest difference, relative to the largest expected size or to 1. Infinite at a NaN or unequal
/// lengths.
double error(std::span<const double> actual, std::span<const double> expected);

Numbers normals(Index count, std::uint64_t seed = 1);
/// y = sin x₀ + x₁ / 2 + noise, for standard normal x.
Dataset smooth_data(Index rows, Index columns = 2, double noise = 0.1, std::uint64_t seed = 1);

/// A small model that trains in a moment, on the device under test.
ModelOptions quick(ModelKind kind);
/// Those with one global posterior.
inline constexpr std::array all_models{ModelKind::ne_gp, ModelKind::ne_svgp, ModelKind::gp, ModelKind::svgp};
inline constexpr std::array every_kind{ModelKind::ne_gp, ModelKind::ne_svgp,  ModelKind::gp,
                                       ModelKind::svgp,  ModelKind::local_gp, ModelKind::automatic};

/// A mean over trials, with its standard error.
struct Tally {
  void add(double value) { values.push_back(value); }
  [[nodiscard]] double mean() const { return Scaler::of(row_major(values, 1)).centre; }
  [[nodiscard]] double margin() const {
    return 3.5 * Scaler::of(row_major(values, 1)).scale / std::sqrt(values.size());
  }

  Numbers values;
};

/// A file that ends with this object.
class TemporaryFile {
 public:
  explicit TemporaryFile(std::string_view contents = "");
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  std::string path;
};

std::string contents_of(const std::string& path);

/// The message of the `Failure` that `work` throws, or "nothing was thrown".
template <class Failure, class Work>
std::string message_of(const Work& work) {
  try {
    work();
  } catch (const Failure& failure) {
    return failure.what();
  }
  return "nothing was thrown";
}

}  // namespace tapegp::testing

/// The expression throws `Failure`, and the message contains `text`.
#define CHECK_FAILS(Failure, text, ...)                                                             \
  do {                                                                                              \
    const std::string message = tapegp::testing::message_of<Failure>([&] { (void)(__VA_ARGS__); }); \
    CHECK_MESSAGE(message.find(text) != std::string::npos, message);                                \
  } while (false)

#define CHECK_NEAR(actual, expected, tolerance) CHECK(std::abs((actual) - (expected)) <= (tolerance))
#define CHECK_MEAN(tally, expected) CHECK_NEAR((tally).mean(), expected, (tally).margin())
