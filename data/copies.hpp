// Rows that repeat others. They look like proof that there is no noise, and are none.
#pragma once

#include <optional>

#include <tapegp/data/dataset.hpp>

namespace tapegp {

/// If the counts of copies show that rows were pasted or joined k times: the rows with each k copies counted
/// once, and k in `times_pasted`. Over `ranks`, each gives its own rows.
std::optional<Dataset> without_pasting(const Dataset& rows, const Ranks& ranks = {});

/// Whether some rows are the others, or are all among them though those hardly repeat.
bool are_taken_from(const Dataset& some, const Dataset& others);

/// Which of some rows in time order were among the earlier ones, given a key for each. Unless their values
/// are too `precise` to recur, it takes a run of them, in the same order, that is too long to be chance.
std::vector<bool> given_before(std::span<const double> earlier, std::span<const double> keys, bool precise);

/// What the rows that share their inputs show.
struct Copies {
  /// Of every rank's rows together.
  explicit Copies(const Dataset& rows, const Ranks& ranks = {});

  /// Whether such rows nearly always share their target too. Otherwise they are replicates, which measure the
  /// noise.
  bool agree = false;
  Index rows_with_a_twin = 0;
  Index sets_of_three = 0;  ///< or more
  /// If they agree, this rank's rows with one of each set of copies; otherwise none.
  std::vector<Index> distinct;
  /// If they agree, the key of each set of inputs that has one target, ascending, and that target.
  std::vector<double> keys, targets;
};

}  // namespace tapegp
