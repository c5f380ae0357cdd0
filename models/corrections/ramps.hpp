#pragma once

#include <tapegp/data/scaler.hpp>

namespace tapegp {

/// What a network sees of one number: the number, softened in its tails, and a ramp from 0 to 1 between each
/// two of its quantiles, from which a step or a kink is easy to learn (Gorishniy et al., 2022).
struct Ramps {
  /// One for each column, with at most `most` ramps.
  static std::vector<Ramps> of(MatrixView x, Index most);

  [[nodiscard]] Index count() const { return std::max<Index>(0, std::ssize(edges) - 1); }

  Scaler scaler;
  Extent extent;  ///< beyond it nothing changes, so that no network extrapolates
  std::vector<double> edges;
};

/// Each column's softened number, and then all the ramps, column by column.
std::vector<double> ramp_features(MatrixView x, std::span<const Ramps> ramps);
Index count_features(std::span<const Ramps> ramps);

/// Straight for a few sds, and a logarithm beyond.
double softened(double standardised);
double slope_of_softened(double standardised);

}  // namespace tapegp
