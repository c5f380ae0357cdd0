#pragma once

#include <tapegp/data/scaler.hpp>
#include <tapegp/data/table.hpp>

namespace tapegp {

/// Turns a table's rows into the complete numbers that a model takes.
struct Encoder {
  /// A number or time gives one column. A category gives a column of 0 or 1 for each of its `levels`.
  struct Input {
    std::string name;
    bool is_category = false;
    double fill = 0;             ///< the median, for where it is missing
    bool marks_missing = false;  ///< with a further column of 0 or 1
    Extent extent;
    std::vector<Index> levels;        ///< the categories with a column of their own, in ascending order
    std::vector<Index> rare;          ///< the others that the training rows have, in ascending order
    bool gap_is_usual = false;        ///< so that it is not flagged
    bool new_level_is_usual = false;  ///< likewise, as for names and free text
  };

  /// Everything comes from the training rows alone.
  static Encoder learn(const Columns& columns, const Dataset& training);

  /// Each column is named after its input.
  [[nodiscard]] Dataset encode(const Dataset& rows) const;
  /// What is unlike the training rows in one row, such as "new category in cut; far value in carat".
  [[nodiscard]] std::string flags(MatrixView rows, Index row) const;
  /// Whether it has a category or a gap of a kind that the training rows lack, which `encode` does not show.
  [[nodiscard]] bool has_unseen(MatrixView rows, Index row) const;
  /// Lines for people.
  [[nodiscard]] std::vector<std::string> describe() const;
  [[nodiscard]] Index width() const;

  std::vector<Input> inputs;
};

}  // namespace tapegp
