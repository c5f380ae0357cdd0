#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tapegp/conformal/study.hpp>

namespace tapegp {

/// A column is given by its name, or by its number from 1.
struct TableOptions {
  std::string target;  ///< empty: the last column that is not ignored
  std::vector<std::string> ignore;
  std::optional<bool> header;  ///< unset: the first row must hold names, none of them a number
};

struct Table {
  std::vector<std::string> input_names;
  std::string target_name;
  Dataset rows;
};

/// Reads a comma-separated file, or standard input for "-". Every cell of the columns in use must be a
/// number.
Table read_table(const std::string& path, const TableOptions& options = {});

struct SplitTable {
  std::vector<std::string> input_names;
  std::string target_name;
  Split split;
};

/// Reads train.csv, calibration.csv and test.csv, which must have the same columns in the same order.
SplitTable read_splits(const std::string& folder, const TableOptions& options = {});

}  // namespace tapegp
