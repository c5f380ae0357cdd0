#pragma once

#include <optional>
#include <span>

#include <tapegp/conformal/split_conformal.hpp>

namespace tapegp {

struct IntervalMetrics {
  double coverage = 0;
  double width = 0;              ///< the mean, in the target's units
  double calibration_error = 0;  ///< |coverage − (1 − α)|
  double below = 0;              ///< the share of targets under their interval
  double above = 0;
  double interval_score = 0;  ///< the width, plus 2 / α times the distance of a miss; lower is better
  double unbounded = 0;       ///< the share of intervals with no end at all
};

IntervalMetrics measure(std::span<const double> y, const Intervals& intervals, double alpha);

/// Coverage and width, of rows that come a few at a time.
class RunningMetrics {
 public:
  /// A target that is NaN is passed over.
  void add(std::span<const double> y, const Intervals& intervals);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] double coverage() const { return mean_of(covered_); }
  [[nodiscard]] double width() const { return mean_of(widths_); }

 private:
  [[nodiscard]] double mean_of(double sum) const {
    return sum / static_cast<double>(std::max<Index>(1, rows_));
  }

  Index rows_ = 0;
  double covered_ = 0;
  double widths_ = 0;
};

/// The rows whose target is not NaN.
struct Labelled {
  Labelled(std::span<const double> targets, const Intervals& intervals, std::span<const Index> codes = {});

  std::vector<double> y;
  Intervals ends;
  std::vector<Index> groups;
};

/// Some of the test rows.
struct Slice {
  std::string name;
  Index rows = 0;
  IntervalMetrics metrics;
};

/// For each group that has rows.
std::vector<Slice> measure_by_group(std::span<const double> y, const Intervals& intervals,
                                    const Groups& groups, double alpha);
/// For groups of about equal size, from the narrowest intervals to the widest.
std::vector<Slice> measure_by_width(std::span<const double> y, const Intervals& intervals, double alpha,
                                    Index bins = 5);

/// How predictions fared on test rows. A ratio is absent where its denominator is 0.
struct Metrics {
  std::optional<double> r2;
  double rmse = 0;
  std::optional<double> log_likelihood;  ///< the mean Gaussian log density; absent if an sd is 0
  IntervalMetrics raw;                   ///< of the Gaussian intervals
  IntervalMetrics conformal;
  double coverage_difference = 0;     ///< conformal − raw
  double width_difference = 0;        ///< conformal − raw
  std::optional<double> width_ratio;  ///< conformal / raw
  std::optional<double> efficiency;   ///< coverage difference / width difference
};

Metrics measure(std::span<const double> y, std::span<const double> mean, std::span<const double> sd,
                const Intervals& conformal, double alpha);

}  // namespace tapegp
