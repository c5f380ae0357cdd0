// Random splits. They never look at a target, lose no row, and keep the rows of a subject together.
#pragma once

#include <tapegp/data/dataset.hpp>

namespace tapegp {

struct Split {
  Dataset train;
  Dataset calibration;
  Dataset test;
  /// Whether one table was dealt out at random. Otherwise its maker has chosen calibration rows that are like
  /// the queries, and by default those alone calibrate.
  bool is_random = false;
};

/// 60/20/20.
Split split_rows(const Dataset& rows, std::uint64_t seed);
/// A share for calibration, but 9 rows or subjects if that is more and leaves as many for training. Over
/// `ranks`, each gives its own rows, and all hold out the same subjects.
Split hold_out(const Dataset& rows, double share, std::uint64_t seed, const Ranks& ranks = {});
/// One of `folds` equal parts for calibration, and the rest for training.
Split fold_out(const Dataset& rows, Index fold, Index folds, std::uint64_t seed);

/// This rank's share of the training and calibration rows, where every rank has them all.
Split share_of(Split whole, const Ranks& ranks);

}  // namespace tapegp
