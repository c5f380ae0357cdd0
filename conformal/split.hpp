#pragma once

#include <tapegp/engine/ranks.hpp>

namespace tapegp {

struct Split {
  Dataset train;
  Dataset calibration;
  Dataset test;
};

/// How many rows repeat another exactly. Neither split below holds out a row and also keeps a copy of it.
Index count_copies(const Dataset& rows);

/// A random 60/20/20 split of the distinct rows.
Split split_rows(const Dataset& rows, std::uint64_t seed);
/// A random share of the distinct rows for calibration, but 9 if that is more and leaves as many for
/// training.
Split hold_out(const Dataset& rows, double share, std::uint64_t seed);

/// This rank's share of the training and calibration rows, where every rank has them all.
Split share_of(Split whole, const Ranks& ranks);
/// One of `folds` equal parts of the distinct rows for calibration, and the rest for training.
Split fold_out(const Dataset& rows, Index fold, Index folds, std::uint64_t seed);

}  // namespace tapegp
