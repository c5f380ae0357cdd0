// A table that a program holds, column by column.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <tapegp/engine/matrix.hpp>

namespace tapegp {

/// Views of the caller's values, which must outlive it.
struct FrameColumn {
  enum class Holds : std::uint8_t {
    numbers,
    seconds,  ///< since 1970 began, in UTC
    text,     ///< which is read as a file's cells are
  };

  std::string name;
  Holds holds = Holds::numbers;
  MatrixView values;  ///< one column, unless it holds text. NaN is missing
  std::vector<std::string_view> cells;

  [[nodiscard]] Index rows() const { return holds == Holds::text ? std::ssize(cells) : values.rows; }
};

/// Its rows are numbered from 0.
struct Frame {
  std::vector<FrameColumn> columns;
  std::string name = "the frame";  ///< for messages
};

}  // namespace tapegp
