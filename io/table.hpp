// Tables as people save them. Messages name these fields between backticks.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <tapegp/data/table.hpp>
#include <tapegp/io/frame.hpp>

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
      missing;               ///< words and numbers that mean missing, beside empty, NA, ? and the like
  bool local_times = false;  ///< whether a time with a zone counts as its own clock shows it, and not in UTC
};

/// A column is given by its name, or by its number from 1.
struct TableOptions {
  std::string target;  ///< or several, with commas between. Empty: the last column that is not ignored
  std::vector<std::string> ignore;
  std::vector<std::string> text;    ///< columns that are categories, though they may look like numbers
  std::vector<double> not_missing;  ///< repeated, isolated extremes that are real values
  FileOptions file;
  std::string
      group;  ///< a column of labels, for coverage within each. It is an input too, unless it is ignored
  std::vector<std::string> only;             ///< if given, these are the inputs
  std::vector<std::string> only_if_present;  ///< and these, by name, where the file has them
  /// Rows with no target stay, and it needs no inputs.
  bool is_series = false;
  std::string subject;             ///< a column of labels, whose rows a split keeps together. It is no input
  std::vector<std::string> input;  ///< columns that are inputs, though they seem only to number the rows
  bool is_trusted = false;         ///< whether to look for no totals, codes for missing or row numbers
  std::vector<std::string> outputs;  ///< several targets, whose names may hold commas
  bool target_is_class = false;      ///< though it may look like numbers
};

/// Where a table comes from: a frame, or the path of a file. "-" is standard input.
struct TableInput {
  TableInput(std::convertible_to<std::string> auto name) : path(std::move(name)) {}
  TableInput(const Frame& given) : frame(&given) {}
  std::string path;
  const Frame* frame = nullptr;
};

Table read_table(const TableInput& from, const TableOptions& options = {});
/// Reads a file that has the given columns, in any order, such as one of calibration rows.
Table read_table(const TableInput& from, const Columns& columns, const FileOptions& options);

/// Likewise, but every row, and the target's column may be absent.
Table read_queries(const TableInput& from, const Columns& columns, const FileOptions& options,
                   std::span<const std::string> keep = {});

struct QueryBlock {
  Dataset rows;                   ///< targets are NaN where there are none
  std::vector<std::string> kept;  ///< the cells of the kept columns, row after row
  std::vector<NonData> non_data;

  void append(const QueryBlock& more);
};

/// Hands over every row of a file, a block at a time. The target's column may be absent. Returns notes on
/// lines that were not rows.
std::vector<std::string> stream_table(const TableInput& from, const Columns& columns,
                                      const FileOptions& options, std::span<const std::string> keep,
                                      const std::function<void(const QueryBlock&)>& use);

}  // namespace tapegp
