// The one rule for gross outliers, such as typing errors, which would spoil a fit for every other
// row.
#pragma once

#include <tapegp/models/model.hpp>

namespace tapegp {

/// How a fit predicts each row, out of sample or by a model too stiff to follow single rows.
struct FitErrors {
  std::vector<double> values;  ///< target − prediction
  double noise_sd = 0;         ///< that it learnt
};

/// Whether a fit follows these targets so closely that they can have no noise, as a simulator's have none.
bool is_free_of_noise(std::span<const double> y, const FitErrors& errors);
/// Whether the target is just what is expected but for a factor of a thousand, and chance could not make it
/// so.
bool is_thousandfold_slip(double y, double expected, double tolerance);

/// Whether some targets lie beyond a gap that no heavy tail explains.
bool has_extreme_targets(std::span<const double> y);
/// A quick look, for which the errors of some rows will do: false if `gross_outliers` would surely find none.
bool may_have_outliers(std::span<const double> y, std::span<const double> errors);

/// Fits without the given rows, and returns the errors of all.
using Refit = std::function<FitErrors(std::span<const Index> aside)>;

/// The places of the rows to set aside, ascending, given the errors of a fit to them all. A row is set aside
/// if its error lies beyond a gap that the tail of the others' does not explain, unless such rows foretell
/// each other, or the rest are free of noise.
std::vector<Index> gross_outliers(std::span<const double> y, std::vector<double> errors, const Refit& refit);

/// The places below `count` that are not `aside`, which ascends.
std::vector<Index> all_but(std::span<const Index> aside, Index count);
/// By their numbers, ascending.
std::vector<Outlier> named_outliers(std::span<const double> y, std::span<const Index> row_numbers,
                                    std::span<const Index> places);

}  // namespace tapegp
