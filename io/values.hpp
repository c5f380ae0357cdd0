// The kind of each column of a table, and the value of each cell.
#pragma once

#include <tapegp/io/table_source.hpp>

namespace tapegp {

/// What two labels of one category share. Letter case is ignored, except in codes as short as grades and
/// genotypes.
std::string category_key(std::string_view cell);

/// Reads the cells of one file.
class ValueReader {
 public:
  /// Learns the decimal mark from those columns of the file's current block. `comma_before` tells of the
  /// training file.
  ValueReader(const TableSource& file, std::span<const std::size_t> columns, const FileOptions& options,
              std::span<const std::string> missing, bool comma_before = false);

  [[nodiscard]] bool decimal_comma() const { return decimal_ == ','; }

  /// From the current block.
  [[nodiscard]] Column identify(std::size_t position, bool is_text) const;
  /// Throws if, having been read whole, a text column holds what were meant as numbers or dates.
  void require_text(const Column& column) const;

  [[nodiscard]] bool is_missing(std::string_view cell) const;
  /// NaN if it is missing. A category's value is its place in the list, or `new_category`.
  double read(const Records::Row& row, std::size_t position, const Column& column);
  /// The same, but a new category joins the list.
  double read_and_learn(const Records::Row& row, std::size_t position, Column& column);

  /// A group's place in the list, which a new one joins. Those that are missing make a group.
  Index read_group(const Records::Row& row, std::size_t position, std::vector<std::string>& names);
  /// A number that stands for the label, in any file. A row with none is a subject by itself.
  [[nodiscard]] Index read_subject(const Records::Row& row, std::size_t position) const;

 private:
  using Codes = std::unordered_map<std::string, double>;
  [[nodiscard]] char find_decimal_mark(std::span<const std::size_t> columns, bool comma_before) const;
  [[nodiscard]] std::optional<std::string> find_date_format(std::size_t position,
                                                            std::span<const Records::Row> rows) const;
  [[nodiscard]] std::optional<std::string> label_in(const Records::Row& row, std::size_t position) const;
  double read_typed(const Records::Row& row, std::size_t position, const Column& column,
                    const FrameColumn& given);
  double read_word(const Records::Row& row, std::size_t position, const Column& column);
  double category(std::string_view cell, std::size_t position, const Column& column);

  const TableSource& file_;
  const FileOptions& options_;
  std::vector<std::string> missing_words_;
  std::vector<double> missing_numbers_;
  char decimal_ = '.';
  std::vector<Codes> codes_;  ///< by position
  Codes group_codes_;
  std::size_t groups_coded_ = 0;
};

}  // namespace tapegp
