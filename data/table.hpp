// A table as it was read: its columns with their kinds, and its rows before they are encoded.
#pragma once

#include <optional>

#include <tapegp/data/dataset.hpp>

namespace tapegp {

struct Column {
  std::string name;
  Index position = 0;  ///< in the file, from 0
  ColumnKind kind = ColumnKind::number;
  std::string date_format;  ///< of a time; empty for a time of day
  std::vector<std::string> categories;
};

/// All that is needed to read another file in the same way.
struct Columns {
  std::vector<Column> inputs;
  Column target;  ///< a number or a class; or else the first of the outputs
  std::vector<std::string> missing;
  Index unnamed = 0;  ///< if the file had no header, how many columns it had

  bool decimal_comma = false;
  std::optional<Column> group;
  std::optional<Column> subject;  ///< queries need none, so it is not saved
  std::vector<Index> counters;    ///< the positions of columns that only number the rows
  std::vector<Column> outputs;    ///< if there are several

  [[nodiscard]] std::vector<std::string> input_names() const;
  [[nodiscard]] std::vector<std::string> output_names() const;
  /// One, or several with commas between.
  [[nodiscard]] std::string target_names() const;
  /// Throws InputError, naming the `job`, if the target is a class or there are several.
  void require_one_number(std::string_view job) const;
  /// Its place among the inputs, by name, or else by its number in the file.
  [[nodiscard]] std::optional<Index> find_input(const std::string& column) const;
};

/// A row of queries that holds no data. It keeps its place, so that each answer stays beside its own row.
struct NonData {
  Index row;           ///< from 0. All its values are NaN
  std::string reason;  ///< such as "empty row"
};
/// The other rows, numbered by their places among all, from 1.
Dataset data_rows(const Dataset& rows, std::span<const NonData> non_data);

/// A missing value is NaN, a time is in days since 1970, and a category is its place in the column's list.
struct Table {
  Columns columns;
  Dataset rows;                    ///< those that have a target, unless all were asked for
  std::vector<std::string> notes;  ///< for people: what was left out, and what deserves a look
  std::vector<std::string> kept;   ///< the cells of any kept columns, row after row
  std::vector<NonData> non_data;   ///< among queries

  /// A copy with only those inputs, by their places.
  [[nodiscard]] Table with_inputs(std::span<const Index> chosen) const;
};

}  // namespace tapegp
