#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include <tapegp/engine/require.hpp>
#include <tapegp/io/cells.hpp>
#include <tapegp/io/table_file.hpp>

namespace tapegp {

TableFile::TableFile(const std::string& path, const FileOptions& options, EmptyRows empty_rows)
    : lines_(path, options.encoding), empty_rows_(empty_rows) {
  require<OptionError>(options.skip >= 0, "skip is {}; it cannot be negative", options.skip);
  require<OptionError>(options.separator != '"' && options.separator != '\n' && options.separator != '\r',
                       "a quote or a line end cannot be the separator");
  constexpr std::size_t sampled_lines = 200;
  constexpr std::size_t sampled_bytes = std::size_t{1} << 20;
  for (std::size_t lines = 0, bytes = 0;
       lines < sampled_lines && (bytes < sampled_bytes || (lines < 3 && bytes < longest_row));) {
    const Line line = lines_.next();
    if (line.text.empty()) break;
    if (line.number <= options.skip) continue;
    first_lines_.push_back({line.number, first_texts_.emplace_back(line.text)});
    lines += line.text.starts_with('#') || line.text.find_first_not_of(" \t,;\n") == std::string_view::npos
                 ? 0
                 : 1;
    bytes += line.text.size() + sizeof(Line);
  }
  set_layout(find_layout(first_lines_, options, name()));
  next_first_line_ = layout_.first_line - first_lines_[0].number;
  const auto is_empty = [&](Line line) {
    return line.text.find_first_not_of(std::string(" \"\n") + layout_.separator) == std::string_view::npos;
  };
  while (empty_rows == EmptyRows::keep && next_first_line_ > 0 &&
         is_empty(first_lines_[next_first_line_ - 1]))
    --next_first_line_;
  splitter_.emplace(layout_.separator, block_);
  next_block();
}

Line TableFile::next_line() {
  return next_first_line_ < first_lines_.size() ? first_lines_[next_first_line_++] : lines_.next();
}

void TableFile::next_block() {
  Splitter& splitter = splitter_.value();  // NOLINT(*-unchecked-optional-access): set by the constructor
  block_.clear();
  for (std::size_t row_bytes = 0; splitter.open_row() != 0 || !is_block_full();) {
    Line line = next_line();
    const Index open = splitter.open_row();
    if (open == 0 && layout_.cells == 1 && line.text == "\"\"\n") line.text = "NA\n";  // as pandas writes it
    row_bytes = line.text.size() + (open == 0 ? 0 : row_bytes);
    require(open == 0 || (!line.text.empty() && row_bytes <= longest_row),
            "{}, line {}: a quote is opened and never closed", name(), open);
    if (line.text.empty()) break;
    if (open == 0 && line.text.starts_with('#')) {
      const Records alone = split_alone(line, layout_.separator);
      if (alone.rows.empty() || alone.rows[0].cells != layout_.cells ||
          (line.text.starts_with("# ") && layout_.separator == ' ')) {
        ++comment_lines_;
        continue;
      }
    }
    const std::size_t before = block_.rows.size();
    require(splitter.add(line),
            "{}, line {}: a quote is out of place; a cell with a quote in it must be quoted, and that quote "
            "doubled",
            name(), open == 0 ? line.number : open);
    if (block_.rows.size() == before) {
      if (splitter.open_row() == 0) note_empty(line);
      continue;
    }
    // With one column, an empty row is a blank line; those after the last row are just the end of the file.
    const Index blanks = std::exchange(blanks_since_row_, 0);
    const bool are_rows = empty_rows_ == EmptyRows::keep && layout_.cells == 1;
    are_rows ? void(block_.rows.insert(block_.rows.end() - 1, blanks, {line.number, 0, 0}))
             : void(blank_lines_ += blanks);
  }
  for (const Records::Row& row : block_.rows) {
    if (row.cells > 0) check_length(row);
  }
}

void TableFile::note_empty(Line line) {
  const bool has_cells =
      layout_.cells > 1 && layout_.separator != ' ' && line.text.contains(layout_.separator);
  has_cells&& empty_rows_ == EmptyRows::keep ? block_.rows.push_back({line.number, 0, 0})
                                             : void(++blanks_since_row_);
}

std::vector<std::string> TableFile::skipped_lines() const {
  if (comment_lines_ + blank_lines_ == 0) return {};
  return {
      fmt::format("Lines skipped within the table: {} blank, {} of comment.", blank_lines_, comment_lines_)};
}

void TableFile::check_length(const Records::Row& row) const {
  // Extra cells may be empty, but only as in the other rows: a stray separator would have moved the rest.
  bool fits = row.cells >= needed_cells_ && row.cells <= std::max(layout_.cells, layout_.names.size());
  for (std::size_t j = layout_.names.size(); j < row.cells; ++j) fits = fits && block_.cell(row, j).empty();
  require(
      fits,
      "{}, line {}: the count of cells is {}, where {} were expected, with '{}' as the separator; correct or "
      "remove the line, or give the right `separator`",
      name(), row.line, row.cells, needed_cells_,
      layout_.separator == '\t' ? "tab" : std::string(1, layout_.separator));
}

std::string TableFile::place_of(const Records::Row& row, std::size_t column) const {
  const std::string& named = layout_.names[column];
  return fmt::format("line {}, column {}{}", row.line, column + 1,
                     layout_.has_header && !named.empty() ? fmt::format(" ({:.60})", named) : "");
}

}  // namespace tapegp
