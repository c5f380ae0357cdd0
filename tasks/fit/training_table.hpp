#pragma once

#include <tapegp/data/split.hpp>
#include <tapegp/data/table.hpp>
#include <tapegp/tasks/fit/calibration_options.hpp>

namespace tapegp {

/// A table to train on, and how its rows are split for a seed. Rows that were pasted several times count
/// once.
struct TrainingTable {
  explicit TrainingTable(Table given);

  /// The rows of a table that was read with the same columns, for `calibration` or `test`. Its notes join
  /// these.
  Dataset rows_of(Table more, std::string_view name);

  [[nodiscard]] Split for_fit(std::uint64_t seed, double share = CalibrationOptions().share) const;
  [[nodiscard]] Split for_study(std::uint64_t seed) const;

  Table table;
  std::optional<Dataset> calibration, test;  ///< where its user has chosen them
};

}  // namespace tapegp
