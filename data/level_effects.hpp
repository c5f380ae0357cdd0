#pragma once

#include <tapegp/engine/matrix.hpp>

namespace tapegp {

/// The categories of some rows, as each row's place among the levels, or −1.
struct Levels {
  std::vector<Index> of_row;
  Index count = 0;
};

/// What each level of each category adds to the target, in a linear mixed model. Rare levels shrink to 0.
struct LevelEffects {
  /// `numbers` are the other inputs, and like `y` they are standardised. The time is linear in the rows.
  static std::vector<LevelEffects> of(std::span<const Levels> categories, MatrixView numbers,
                                      std::span<const double> y);

  std::vector<double> effects;
  std::vector<double> doubts;  ///< the share of a level's prior variance that its rows leave
  /// The same for each row's level, from a fit without that row's fold. Else a model would learn to trust
  /// them too far.
  std::vector<double> row_effects, row_doubts;
};

}  // namespace tapegp
