// A table's cells, a block of rows at a time.
#pragma once

#include <deque>
#include <unordered_map>

#include <tapegp/io/layout.hpp>

namespace tapegp {

class TableFile {
 public:
  /// What to do with a row all of whose cells are empty. One that is kept has no cells.
  enum class EmptyRows : std::uint8_t { skip, keep };

  /// Reads the first block.
  TableFile(const std::string& path, const FileOptions& options, EmptyRows empty_rows = EmptyRows::skip);

  [[nodiscard]] const std::string& name() const { return lines_.name(); }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// It has no rows at the end of the file.
  [[nodiscard]] const Records& block() const { return block_; }
  void next_block();
  /// A note, if there have been any among the rows.
  [[nodiscard]] std::vector<std::string> skipped_lines() const;

  /// The column of that name, in any letter case if that is unambiguous.
  [[nodiscard]] std::optional<std::size_t> named(std::string_view name) const;
  /// By name, or else by number from 1. Throws if there is none.
  [[nodiscard]] std::size_t find(const std::string& column) const;
  [[nodiscard]] std::string listed_names() const;
  [[noreturn]] void fail(const Records::Row& row, std::size_t column, const std::string& problem) const;

 private:
  Line next_line();
  /// For a line with no cell that is not empty.
  void note_empty(Line line);
  void check_length(const Records::Row& row) const;

  TextLines lines_;
  std::deque<std::string> first_texts_;
  std::vector<Line> first_lines_;
  std::size_t next_first_line_ = 0;
  Layout layout_;
  std::unordered_multimap<std::string, std::size_t> by_lower_case_;
  std::size_t needed_cells_ = 0;
  Records block_;
  std::optional<Splitter> splitter_;
  Index comment_lines_ = 0;
  Index blank_lines_ = 0;
  Index blanks_since_row_ = 0;
  EmptyRows empty_rows_;
};

}  // namespace tapegp
