// The cells of a file of separated values.
#pragma once

#include <deque>

#include <tapegp/io/table_source.hpp>

namespace tapegp {

class TableFile final : public TableSource {
 public:
  /// Reads the first block.
  TableFile(const std::string& path, const FileOptions& options, EmptyRows empty_rows = EmptyRows::skip);

  [[nodiscard]] const std::string& name() const override { return lines_.name(); }
  void next_block() override;
  [[nodiscard]] std::vector<std::string> skipped_lines() const override;
  [[nodiscard]] bool may_hold_totals() const override { return true; }

 private:
  [[nodiscard]] std::string place_of(const Records::Row& row, std::size_t column) const override;
  Line next_line();
  /// For a line with no cell that is not empty.
  void note_empty(Line line);
  void check_length(const Records::Row& row) const;

  TextLines lines_;
  std::deque<std::string> first_texts_;
  std::vector<Line> first_lines_;
  std::size_t next_first_line_ = 0;
  std::optional<Splitter> splitter_;
  Index comment_lines_ = 0;
  Index blank_lines_ = 0;
  Index blanks_since_row_ = 0;
  EmptyRows empty_rows_;
};

}  // namespace tapegp
