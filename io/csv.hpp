// Splits lines into cells.
#pragma once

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

  /// These build a row: its cells, and then its end.
  void add_cell(std::string_view cell) {
    text_ += cell;
    bounds_.push_back(text_.size());
  }
  void end_row(Index line);
  /// In place of its end.
  void forget_row();
  [[nodiscard]] bool is_row_blank() const { return bounds_[first_cell_] == text_.size(); }

  std::vector<Row> rows;

 private:
  std::string text_;
  std::vector<std::size_t> bounds_{0};
  std::size_t first_cell_ = 0;  ///< of the row that is being built
};

/// It passes over rows whose cells are all empty.
class Splitter {
 public:
  /// A space stands for any run of spaces and tabs.
  Splitter(char separator, Records& out) : separator_(separator), out_(out) {}

  /// Returns false at a misplaced quote, and forgets that row.
  [[nodiscard]] bool add(Line line);
  /// The line on which a row with an open quote began, or 0.
  [[nodiscard]] Index open_row() const { return open_row_; }

 private:
  enum class Outcome : std::uint8_t { whole, open_quote, misplaced_quote };
  Outcome split(std::string_view text);

  char separator_;
  Records& out_;
  Index open_row_ = 0;
  std::string open_text_;  ///< its lines so far
};

/// One line by itself. It has no row if it is blank, or if its quotes are amiss.
Records split_alone(Line line, char separator);

}  // namespace tapegp
