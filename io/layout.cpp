#include <algorithm>
#include <map>
#include <set>

#include <tapegp/engine/require.hpp>
#include <tapegp/io/cells.hpp>
#include <tapegp/io/layout.hpp>

namespace tapegp {
namespace {

/// A row of the sample, with what is asked of it again and again.
struct Row {
  Index line = 0;
  std::vector<std::string_view> cells;
  std::size_t filled = 0;
  std::size_t numbers = 0;
  std::size_t first = 0;  ///< the first cell that is filled
  std::size_t end = 0;    ///< after the last

  Row(const Records& records, const Records::Row& row) : line(row.line) {
    for (std::size_t j = 0; j < row.cells; ++j) {
      if (cells.emplace_back(records.cell(row, j)).empty()) continue;
      if (filled++ == 0) first = j;
      end = j + 1;
      numbers += is_number(cells[j]) ? 1 : 0;
    }
  }

  [[nodiscard]] std::string_view at(std::size_t column) const {
    return column < cells.size() ? cells[column] : "";
  }
  [[nodiscard]] bool is_comment() const { return cells[0].starts_with('#'); }
};

/// The lines as one separator splits them. The table is the rows of the length that holds most numbers.
class Sample {
 public:
  Sample(std::span<const Line> lines, char separator, const std::string& file) {
    Splitter splitter(separator, records_);
    for (const Line& line : lines) {
      // A quote in a comment must not swallow the lines after it.
      if (splitter.open_row() == 0 && line.text.starts_with('#') && split_alone(line, separator).rows.empty())
        continue;
      if (!splitter.add(line)) misquoted.push_back(line.number);
    }
    std::map<std::size_t, std::pair<std::size_t, std::size_t>> by_length;
    for (const Records::Row& row : records_.rows) {
      require(row.cells <= most_columns || separator == ' ',
              "{}, line {}: there are {} columns, and the limit is {}", file, row.line, row.cells,
              most_columns);
      const Row& added = rows.emplace_back(records_, row);
      if (added.is_comment() && added.numbers == 0) continue;
      auto& tally = by_length[row.cells];
      tally = {tally.first + added.numbers, tally.second + row.cells};
      if (tally >= std::pair(numbers, cells))
        std::tie(numbers, cells, length) = std::tuple(tally.first, tally.second, row.cells);
    }
  }

  std::vector<Row> rows;
  std::vector<Index> misquoted;
  std::size_t length = 0;
  std::size_t numbers = 0;
  std::size_t cells = 0;

 private:
  Records records_;
};

char find_separator(std::span<const Line> lines, const std::string& file) {
  char best = ',';
  std::tuple<std::size_t, bool, std::size_t> best_merit;
  std::size_t best_cells = 0;
  for (const char separator : {'\t', ';', '|', ','}) {  // in a tie, a comma is more likely a decimal mark
    const Sample sample(lines, separator, file);
    const std::tuple merit{sample.numbers, sample.length > 1,
                           sample.cells / std::max<std::size_t>(1, sample.length)};
    if (merit > best_merit)
      std::tie(best, best_merit, best_cells) = std::tuple(separator, merit, sample.cells);
  }
  // Text holds spaces too, so they must give both more numbers and a larger share of them.
  const Sample spaced(lines, ' ', file);
  const std::size_t best_numbers = std::get<0>(best_merit);
  const bool better =
      spaced.numbers > best_numbers && spaced.numbers * best_cells >= best_numbers * spaced.cells;
  return better && (2 * spaced.numbers > spaced.cells || !std::get<1>(best_merit)) ? ' ' : best;
}

/// 0, 1, 2 and so on, or years: the numbers that people name columns by.
bool counts_up(const Row& row) {
  std::vector<double> values;
  for (const std::string_view cell : row.cells) {
    if (const auto value = number_in(cell)) values.push_back(*value);
  }
  if (values.size() < 2 ||
      std::ranges::adjacent_find(values, [](double a, double b) { return b != a + 1; }) != values.end())
    return false;
  return (values[0] >= 1900 && values[0] <= 2100) ||
         (values.size() >= 3 && (values[0] == 0 || values[0] == 1));
}

class Finder {
 public:
  Finder(std::span<const Line> lines, const FileOptions& options, const std::string& file)
      : lines_(lines),
        options_(options),
        file_(file),
        layout_{.separator = options.separator != 0 ? options.separator : find_separator(lines, file)},
        sample_(lines, layout_.separator, file) {}

  Layout find() && {
    const std::vector<Row>& rows = sample_.rows;
    require(!rows.empty() || sample_.misquoted.empty(), "{}: its quotes are out of place", file_);
    for (const Row& row : std::span(rows).last(std::min(rows.size(), rows.size() / 2 + 1))) {
      if (row.cells.size() == sample_.length)
        std::tie(filled_, width_) = std::pair(std::max(filled_, row.filled), std::max(width_, row.end));
    }
    const auto top = std::ranges::find_if_not(rows, [&](const Row& row) { return is_title(row); });
    require(top != rows.end(), "{} has no rows of data", file_);
    const std::span<const Row> table(top, rows.end());
    const bool named_above = top != rows.begin() && options_.header != false && (top->numbers > 0) &&
                             take_names_above(top[-1], table);
    if (!named_above && (options_.header ? *options_.header : is_header(table)))
      layout_.names.assign(top->cells.begin(), top->cells.end());
    layout_.has_header = !layout_.names.empty();

    const std::span<const Row> data = table.subspan(layout_.has_header && !named_above ? 1 : 0);
    layout_.first_line = data.empty() ? lines_.back().number + 1 : data[0].line;
    layout_.cells = sample_.length;
    // With no header, a bad first row would pass for a title.
    const auto misquoted = std::ranges::find_if(
        sample_.misquoted, [&](Index line) { return line > top->line || !layout_.has_header; });
    if (misquoted != sample_.misquoted.end()) layout_.first_line = std::min(layout_.first_line, *misquoted);
    if (!layout_.has_header) number_columns(data);
    const auto titles = std::count_if(rows.begin(), top - (named_above ? 1 : 0),
                                      [](const Row& row) { return !row.is_comment(); });
    if (titles > 0)
      layout_.notes.push_back(fmt::format("Lines skipped above the table, as titles: {}.", titles));
    return std::move(layout_);
  }

 private:
  [[nodiscard]] bool is_title(const Row& row) const {
    if (row.is_comment())
      return row.cells.size() != sample_.length || row.numbers == 0 || row.cells[0].starts_with("# ");
    const std::size_t names =
        row.filled + (row.first > 0 && row.end == width_ ? 1 : 0);  // row labels have no name
    return !is_number(row.cells[row.first]) &&
           (row.cells.size() < width_ || (2 * names <= filled_ && 2 * row.numbers < row.filled));
  }

  /// Whether the first row has words over the columns that hold numbers.
  [[nodiscard]] bool is_header(std::span<const Row> table) const {
    const Row& top = table[0];
    if (table.size() == 1) return top.numbers == 0;
    std::size_t words = 0;
    std::size_t numbers = 0;
    for (std::size_t j = 0; j < top.end; ++j) {
      const bool over_numbers =
          std::ranges::any_of(table.subspan(1), [&](const Row& row) { return is_number(row.at(j)); });
      if (over_numbers && !always_means_missing(top.cells[j])) ++(is_number(top.cells[j]) ? numbers : words);
    }
    require(numbers == 0 || (words == 0 && (!counts_up(top) || counts_up(table[1]))),
            "{}, line {}: this could be names or data; say whether it holds names with `header = yes` or "
            "`header = no`, or pass over titles with `skip`",
            file_, top.line);
    return numbers == 0;
  }

  /// A header can look like a title: if it is a comment, or is short of a name.
  bool take_names_above(const Row& above, std::span<const Row> table) {
    if (options_.header != true && is_header(table)) return false;
    if (above.is_comment()) {
      Line line = line_of(above);
      line.text.remove_prefix(line.text.find('#') + 1);
      const Records records = split_alone(line, layout_.separator);
      if (records.rows.empty()) return false;
      const Row names(records, records.rows[0]);
      if (names.end == width_ && names.numbers == 0)
        layout_.names.assign(names.cells.begin(), names.cells.end());
      return !layout_.names.empty();
    }
    const bool quoted = line_of(table[0]).text.starts_with('"') && line_of(above).text.starts_with('"');
    if (2 * above.filled <= filled_ && !(quoted && above.end + 1 == width_)) return false;
    require(above.end + 1 == width_,
            "{}, line {}: there are {} names over {} columns; give the right `separator`, or pass over "
            "titles with `skip`",
            file_, above.line, above.end, width_);
    // R quotes row names. Without that sign, any one of the columns could be the one with no name.
    std::set<std::string_view> labels;
    const bool written_by_r =
        quoted && !line_of(table[0]).text.ends_with(std::string("\"") + layout_.separator + "\n") &&
        std::ranges::all_of(table, [&](const Row& row) { return labels.insert(row.cells[0]).second; });
    require(options_.row_names || written_by_r,
            "{}, line {}: there are {} names over {} columns; if the first column holds row names give "
            "`row_names = yes`, and if it is the last that has no name, `row_names = no`",
            file_, above.line, above.end, width_);
    layout_.names.assign(above.cells.begin(), above.cells.begin() + static_cast<Index>(above.end));
    options_.row_names.value_or(true) ? void(layout_.names.emplace(layout_.names.begin()))
                                      : layout_.names.push_back(std::to_string(width_));
    return true;
  }

  void number_columns(std::span<const Row> data) {
    for (std::size_t j = 0; j < sample_.length; ++j) {
      const bool blank = std::ranges::all_of(data, [&](const Row& row) { return row.at(j).empty(); });
      layout_.names.push_back(blank ? "" : std::to_string(j + 1));
    }
    layout_.notes.emplace_back("There is no header, so columns go by their numbers.");
  }

  [[nodiscard]] Line line_of(const Row& row) const { return lines_[row.line - lines_[0].number]; }

  std::span<const Line> lines_;
  const FileOptions& options_;
  const std::string& file_;
  Layout layout_;
  Sample sample_;
  std::size_t width_ = 0;   ///< of the table, up to its last filled cell
  std::size_t filled_ = 0;  ///< cells in a full row
};

}  // namespace

Layout find_layout(std::span<const Line> lines, const FileOptions& options, const std::string& file) {
  Layout layout = Finder(lines, options, file).find();
  require(layout.names.size() <= most_columns, "{} has {} columns, and the limit is {}", file,
          layout.names.size(), most_columns);
  return layout;
}

}  // namespace tapegp
