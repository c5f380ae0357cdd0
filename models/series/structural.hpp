// The structural GP on time. Its kernel, scale and noise are averaged over, not fitted, so a forecast from
// any origin knows only the values up to it, and all origins together cost one pass.
#pragma once

#include <functional>

#include <tapegp/data/series.hpp>
#include <tapegp/engine/backend.hpp>

namespace tapegp {

/// A forecast, with the model's own interval.
struct OwnForecast {
  double mean = 0;
  double lower = 0;
  double upper = 0;
};

/// Forecasts of one series from several origins.
struct RollingForecasts {
  /// `step` counts from 1.
  [[nodiscard]] auto& at(this auto& self, Index place, Index step) {
    return self.bands[place * (std::ssize(self.bands) / std::ssize(self.origins)) + step - 1];
  }

  Index training_end = 0;          ///< the rows before it set the size of the inputs
  std::vector<Index> origins;      ///< rising: each is the last row that is known
  std::vector<OwnForecast> bands;  ///< for each origin, each step
};

struct StructuralOptions {
  Index horizon = 1;
  double alpha = 0.1;
  std::vector<Index> inputs;  ///< those that are known in advance. Each has a linear effect
  Device device = Device::cpu;
  int threads = 0;
  std::function<void(double share)> progress;  ///< any thread may call it
};

/// Fills in the bands of each series' origins, which are rows of it from its first value on.
void forecast_structurally(std::span<const Series> series, std::span<RollingForecasts> forecasts,
                           const StructuralOptions& options);

}  // namespace tapegp
