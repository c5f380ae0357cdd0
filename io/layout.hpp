// Where in a file its table lies, and how it is separated.
#pragma once

#include <span>

#include <tapegp/io/csv.hpp>
#include <tapegp/io/table.hpp>

namespace tapegp {

constexpr std::size_t most_columns = 100'000;

struct Layout {
  char separator = ',';
  Index first_line = 0;   ///< of data
  std::size_t cells = 0;  ///< in a row of data
  bool has_header = false;
  std::vector<std::string> names;  ///< with no header, numbers from 1; empty for a blank or unnamed column
  std::vector<std::string> notes;
};

/// From the first lines of the file.
Layout find_layout(std::span<const Line> lines, const FileOptions& options, const std::string& file);

}  // namespace tapegp
