// Splits lines into cells.
#pragma once

#include <csv.h>

#include <string>
#include <vector>

#include <tapegp/io/text_lines.hpp>

namespace tapegp {

/// Rows of cells, without their quotes and the spaces around them.
class Records {
 public:
  struct Row {
    Index line;  ///< where it starts
    std::size_t first_cell;
    std::size_t cells;
  };

  /// Empty beyond the end of the row.
  [[nodiscard]] std::string_view cell(const Row& row, std::size_t column) const {
    if (column >= row.cells) return {};
    const std::size_t* const bounds = &bounds_[row.first_cell + column];
    return {text_.data() + bounds[0], bounds[1] - bounds[0]};
  }
  [[nodiscard]] std::size_t bytes() const { return text_.size() + bounds_.size() * sizeof(std::size_t); }
  void clear();

  std::vector<Row> rows;  ///< those with a cell that is not empty

 private:
  friend class Splitter;
  std::string text_;
  std::vector<std::size_t> bounds_{0};
};

class Splitter {
 public:
  /// A space stands for any run of spaces and tabs.
  Splitter(char separator, Records& out);
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  /// Returns false at a misplaced quote, and forgets that row.
  [[nodiscard]] bool add(Line line);
  /// The line on which a row with an open quote began, or 0.
  [[nodiscard]] Index open_row() const { return open_row_; }

 private:
  void start();
  void forget_row();

  csv_parser parser_{};
  char separator_;
  Records& out_;
  Index open_row_ = 0;
  std::size_t first_cell_ = 0;
};

/// One line by itself. It has no row if it is blank, or if its quotes are amiss.
Records split_alone(Line line, char separator);

}  // namespace tapegp
