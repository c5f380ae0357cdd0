// Tables as people save them. Messages name the command's options, which are these fields.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <tapegp/data/dataset.hpp>

namespace tapegp {

/// How a file is written. What is left unset is found from the file, or if it is ambiguous, asked for.
struct FileOptions {
  std::string encoding;  ///< as iconv names it
  Index skip = 0;        ///< lines at the top
  char separator = 0;    ///< a space stands for any run of spaces and tabs
  char decimal = 0;
  std::optional<bool> header;
  std::optional<bool> row_names;  ///< where the header is one name short: whether the first column is unnamed
  std::string date_format;        ///< as for strptime
  std::vector<std::string>
      missing;  ///< words and numbers that mean missing, beside empty, NA, ? and the like
};

/// A column is given by its name, or by its number from 1.
struct TableOptions {
  std::string target;  ///< empty: the last column that is not ignored
  std::vector<std::string> ignore;
  std::vector<std::string> text;    ///< columns that are categories, though they may look like numbers
  std::vector<double> not_missing;  ///< repeated, isolated extremes that are real values
  FileOptions file;
  std::string
      group;  ///< a column of labels, for coverage within each. It is an input too, unless it is ignored
  std::vector<std::string> only;             ///< if given, these are the inputs
  std::vector<std::string> only_if_present;  ///< and these, by name, where the file has them
  /// Rows with no target stay, it needs no inputs, and its columns of times are kept as text too.
  bool is_series = false;
  std::string subject;             ///< a column of labels, whose rows a split keeps together. It is no input
  std::vector<std::string> input;  ///< columns that are inputs, though they seem only to number the rows
};

enum class ColumnKind : std::uint8_t { number, time, category };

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
  Column target;
  std::vector<std::string> missing;
  Index unnamed = 0;  ///< if the file had no header, how many columns it had

  bool decimal_comma = false;
  std::optional<Column> group;
  std::optional<Column> subject;  ///< queries need none, so it is not saved
  std::vector<Index> counters;    ///< the positions of columns that only number the rows

  [[nodiscard]] std::vector<std::string> input_names() const;
  /// Its place among the inputs, by name, or else by its number in the file.
  [[nodiscard]] std::optional<Index> find_input(const std::string& column) const;
};

/// The value of a category that is not in its column's list.
constexpr double new_category = -1;

/// A row of queries that holds no data. It keeps its place, so that each answer stays beside its own row.
struct NonData {
  Index row;           ///< from 0. All its values are NaN
  std::string reason;  ///< "empty row" or "total row"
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

/// "-" is standard input.
Table read_table(const std::string& path, const TableOptions& options = {});
/// Reads a file that has the given columns, in any order, such as one of calibration rows.
Table read_table(const std::string& path, const Columns& columns, const FileOptions& options);

/// Likewise, but every row, and the target's column may be absent.
Table read_queries(const std::string& path, const Columns& columns, const FileOptions& options,
                   std::span<const std::string> keep = {});

struct QueryBlock {
  Dataset rows;                   ///< targets are NaN where there are none
  std::vector<std::string> kept;  ///< the cells of the kept columns, row after row
  std::vector<NonData> non_data;

  void append(const QueryBlock& more);
};

/// Hands over every row of a file, a block at a time. The target's column may be absent. Returns notes on
/// lines that were not rows.
std::vector<std::string> stream_table(const std::string& path, const Columns& columns,
                                      const FileOptions& options, std::span<const std::string> keep,
                                      const std::function<void(const QueryBlock&)>& use);

}  // namespace tapegp
