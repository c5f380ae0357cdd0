// Intervals for forecasts that reach equally far ahead, from the errors of those that had come due.
#pragma once

#include <tapegp/conformal/online_conformal.hpp>

namespace tapegp {

/// A model's forecast from one origin.
struct Issued {
  Index series = 0;
  double made = 0, due = 0;  ///< times
  double mean = 0;
  Interval own{};     ///< the model's interval, which may reach further on one side
  double unit = 1;    ///< the size of its series' errors, for the scores that do not divide by an sd
  double y = 0;       ///< NaN if it is not known, or may not calibrate
  Index stratum = 0;  ///< from 0. Only errors of its own stratum calibrate it
};

struct RollingOptions {
  OnlineOptions online;
  /// Whether misses steer the calibration, which takes one series. Otherwise it is the plain quantile of the
  /// latest scores.
  bool steers = false;
  Index step = 1;
};

struct RollingIntervals : Intervals {
  /// For each forecast: whether enough errors were known. If not, it has the model's own interval.
  std::vector<std::uint8_t> is_calibrated;
};

/// Each series' forecasts stand together, in time order. Their scaled errors are pooled.
RollingIntervals calibrate_on_origins(std::span<const Issued> forecasts, const RollingOptions& options);

}  // namespace tapegp
