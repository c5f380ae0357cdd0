#pragma once

#include <vector>

#include <tapegp/engine/matrix.hpp>

namespace tapegp {

/// Maps one column to standardised units and back, in f64 whatever the model's dtype.
struct Scaler {
  /// Standardised values are cut off here, beyond any kernel's reach, so that a network's sums still fit a
  /// float.
  static constexpr double far = 1e30;

  double centre = 0;
  double scale = 1;  ///< 0 for a constant column, all of whose values map to 0

  /// The mean and the population standard deviation of a column.
  static Scaler of(MatrixView values, Index column = 0);

  /// The median, and a spread that outliers do not move, unless nearly all values are equal.
  static Scaler robust(MatrixView values, Index column);

  [[nodiscard]] double standardise(double value) const;
  [[nodiscard]] double restore(double standardised) const { return centre + scale * standardised; }
};

/// The range of one column in the training rows.
struct Extent {
  double lowest = 0;
  double highest = 0;

  static Extent of(MatrixView values, Index column = 0);

  /// For codes, none of which is far from another.
  static constexpr Extent everything() { return {-Scaler::far, Scaler::far}; }

  /// Outside it by more than a quarter of its length.
  [[nodiscard]] bool is_far(double value) const {
    const double margin = highest / 4 - lowest / 4;
    return value < lowest - margin || value > highest + margin;
  }
};

/// Standardised, once the outer 1% on each side are drawn in, so that no extreme decides anything.
std::vector<double> winsorised(std::vector<double> values);

/// The standardised values, column by column.
std::vector<double> standardise(MatrixView values, std::span<const Scaler> scalers);

}  // namespace tapegp
