#pragma once

#include <tapegp/data/scaler.hpp>
#include <tapegp/data/table.hpp>

namespace tapegp {

/// Turns a table's rows into the complete numbers that a model takes.
struct Encoder {
  /// How a category is given: as a code, which tapegp's models take, or as a column of 0 or 1 for each of its
  /// common `levels`, for what takes only numbers.
  enum class Categories : std::uint8_t { codes, indicators };

  /// A number or time gives one column.
  struct Input {
    std::string name;
    ColumnKind kind = ColumnKind::number;
    double fill = 0;             ///< where it is missing: the median, or a code of its own
    bool marks_missing = false;  ///< with a further column of 0 or 1
    Extent extent;
    std::vector<Index> levels;        ///< the categories that it tells apart, in ascending order
    std::vector<Index> rare;          ///< the others that the training rows have, in ascending order
    bool gap_is_usual = false;        ///< so that it is not flagged
    bool new_level_is_usual = false;  ///< likewise, as for names and free text
  };

  /// Everything comes from the training rows alone.
  static Encoder learn(const Columns& columns, const Dataset& training,
                       Categories categories = Categories::codes);

  /// Each column is named after its input.
  [[nodiscard]] Dataset encode(const Dataset& rows) const;
  /// The same for queries, which are copied only if they change.
  [[nodiscard]] MatrixView encode(MatrixView rows, std::vector<double>& storage) const;
  /// What is unlike the training rows in one row, such as "new category in cut; far value in carat".
  [[nodiscard]] std::string flags(MatrixView rows, Index row) const;
  /// Whether it has a category or a gap of a kind that the training rows lack, which `encode` does not show.
  [[nodiscard]] bool has_unseen(MatrixView rows, Index row) const;
  /// Lines for people.
  [[nodiscard]] std::vector<std::string> describe() const;
  [[nodiscard]] Index width() const;

  std::vector<Input> inputs;
  Categories categories = Categories::codes;
};

}  // namespace tapegp
