// Results in words.
#pragma once

#include <tapegp/conformal/metrics.hpp>
#include <tapegp/conformal/promise.hpp>
#include <tapegp/conformal/set_metrics.hpp>
#include <tapegp/models/model.hpp>
#include <tapegp/tasks/calibrate.hpp>

namespace tapegp {

/// Lines on how the intervals fared on the rows whose target is not NaN; none if there are no such rows.
/// `calibration_rows` may be 0, where chance has no known range.
std::vector<std::string> describe_coverage(std::span<const double> y, const Intervals& intervals,
                                           const Groups& groups, double alpha, Index calibration_rows);

/// Likewise, of classes and of several outputs.
std::vector<std::string> describe_coverage(const SetMetrics& metrics, std::span<const std::string> labels);
std::vector<std::string> describe_coverage(const BoxMetrics& metrics, std::span<const std::string> names);

/// How far the coverage can stray by chance, or why it is unbounded.
std::string describe_precision(const Promise& promise, double alpha, std::string_view answers = "intervals");
/// Lines on any subject that was found, and on which rows the promise is for.
std::vector<std::string> describe_scope(const Promise& promise);

/// Lines on what `calibrate` promises, and on how its intervals fared.
std::vector<std::string> describe_calibration(const CalibratedTable& found, const CalibrateOptions& options);

/// One sentence on fits of the same model.
std::string describe_training(std::span<const ModelSummary> fits);
/// `unit` is what their numbers count.
std::string describe_outliers(std::span<const Outlier> outliers, std::string_view unit = "line");
/// Its scale and limits, if it has any.
std::vector<std::string> describe_target(const ModelSummary& summary);

}  // namespace tapegp
