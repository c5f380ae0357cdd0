#include <algorithm>
#include <limits>
#include <unordered_set>

#include <tapegp/data/keys.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/io/cells.hpp>
#include <tapegp/io/values.hpp>

namespace tapegp {
namespace {

constexpr double missing_value = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t most_categories = 100'000;
constexpr std::string_view digits = "0123456789";
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

ColumnKind kind_of(const FrameColumn& typed) {
  return typed.holds == FrameColumn::Holds::seconds ? ColumnKind::time : ColumnKind::number;
}

}  // namespace

std::string category_key(std::string_view cell) {
  if (cell.ends_with(".0") && is_number(cell))
    cell.remove_suffix(2);  // as a column of whole numbers with a gap is written
  std::string seen = as_seen(cell);
  if (seen.size() > 2 || lower_case(seen) == "no") return lower_case(seen);
  return seen;
}

ValueReader::ValueReader(const TableSource& file, std::span<const std::size_t> columns,
                         const FileOptions& options, std::span<const std::string> missing, bool comma_before)
    : file_(file), options_(options), codes_(file.layout().names.size()) {
  require<OptionError>(options.decimal == 0 || options.decimal == '.' || options.decimal == ',',
                       "the decimal mark must be '.' or ','");
  for (const std::string& word : missing) {
    missing_words_.push_back(lower_case(trimmed(word)));
    if (const auto number = number_in(trimmed(word))) missing_numbers_.push_back(*number);
  }
  decimal_ = options.decimal != 0 ? options.decimal : find_decimal_mark(columns, comma_before);
}

char ValueReader::find_decimal_mark(std::span<const std::size_t> columns, bool comma_before) const {
  constexpr Index enough = 1000;
  const bool semicolons = file_.layout().separator == ';';
  Index points = 0;
  Index commas = 0;
  std::optional<std::pair<Records::Row, std::size_t>> doubtful;
  for (const Records::Row& row : file_.block().rows) {
    for (const std::size_t column : columns) {
      const std::string_view cell = file_.block().cell(row, column);
      const bool comma = cell.contains(',');
      if ((!comma && !cell.contains('.')) || !is_number(cell) || is_missing(cell)) continue;
      if (!might_group_thousands(cell) || (comma && comma_before && file_.layout().separator != ',')) {
        ++(comma ? commas : points);
      } else if (!doubtful && (comma || semicolons)) {
        doubtful = {row, column};
      }
    }
    if (points + commas >= enough) break;
  }
  if (doubtful && points + commas == 0) {
    const char mark = file_.block().cell(doubtful->first, doubtful->second).contains(',') ? ',' : '.';
    file_.fail(doubtful->first, doubtful->second,
               fmt::format("is ambiguous; if '{0}' separates thousands, save the file without it, and if it "
                           "is the decimal mark, give `decimal = {0}`",
                           mark));
  }
  return commas > points ? ',' : '.';
}

bool ValueReader::is_missing(std::string_view cell) const {
  if (always_means_missing(cell)) return true;
  if (missing_words_.empty()) return false;
  const std::optional<double> number = number_in(cell, decimal_);
  return std::ranges::count(missing_words_, lower_case(cell)) > 0 ||
         (number && std::ranges::count(missing_numbers_, *number) > 0);
}

Column ValueReader::identify(std::size_t position, bool is_text) const {
  constexpr std::size_t enough = 500;
  const Records& block = file_.block();
  Column column{.name = file_.layout().names[position],
                .position = static_cast<Index>(position),
                .kind = ColumnKind::category};
  if (is_text) return column;
  if (const FrameColumn* const given = file_.typed(position)) {
    column.kind = kind_of(*given);
    if (column.kind == ColumnKind::time) column.date_format = date_formats().front();
    return column;
  }
  std::vector<Records::Row> present;
  std::ranges::copy_if(block.rows, std::back_inserter(present),
                       [&](const auto& row) { return !is_missing(block.cell(row, position)); });

  std::unordered_set<std::string_view> numbers, words;
  std::size_t number_cells = 0;
  std::size_t cells = 0;
  for (std::size_t i = 0; i < present.size(); i += 1 + present.size() / enough, ++cells) {
    const std::string_view cell = block.cell(present[i], position);
    number_cells += is_number(cell) ? 1 : 0;
    (is_number(cell) ? numbers : words).insert(cell);
  }
  const bool numeric = 2 * number_cells >= cells || numbers.size() > words.size();
  if (numeric) column.kind = ColumnKind::number;
  if (numeric && options_.date_format.empty()) return column;
  if (const auto format = find_date_format(position, present);
      format && (!numeric || *format == options_.date_format)) {
    column.kind = ColumnKind::time;
    column.date_format = *format;
  }
  return column;
}

std::optional<std::string> ValueReader::find_date_format(std::size_t position,
                                                         std::span<const Records::Row> rows) const {
  const auto time = [&](const Records::Row& row, const std::string& format) {
    return time_in(file_.block().cell(row, position), format);
  };
  const auto count_read = [&](std::span<const Records::Row> some, const std::string& format) {
    return std::ranges::count_if(some, [&](const auto& row) { return time(row, format).has_value(); });
  };
  const auto first = rows.first(std::min<std::size_t>(rows.size(), 50));
  const auto plausible = [&](const std::string& format) {
    return 3 * count_read(first, format) > std::ssize(first);
  };
  if (!options_.date_format.empty() && plausible(options_.date_format)) return options_.date_format;

  std::vector<std::string> best;
  Index most = 0;
  for (const std::string& format : date_formats()) {
    const Index count = plausible(format) ? count_read(rows, format) : -1;
    if (count > most) best.clear();
    if (count >= most) best.push_back(format);
    most = std::max(most, count);
  }
  if (best.empty()) return {};
  for (const std::string& other : std::span(best).subspan(1)) {
    const auto differing =
        std::ranges::find_if(rows, [&](const auto& row) { return time(row, best[0]) != time(row, other); });
    if (differing == rows.end()) continue;
    file_.fail(
        *differing, position,
        fmt::format("can be read in two ways; give `date_format = {}` or `date_format = {}`, or if these "
                    "are labels, `text = {}`",
                    best[0], other.empty() ? "%H.%M.%S" : other, position + 1));
  }
  return best[0];
}

void ValueReader::require_text(const Column& column) const {
  // Labels such as "4wd" are few. Amounts with units, and dates, take many values.
  const bool many = column.categories.size() > 20;
  const auto is_amount = [&](std::string_view text) {
    const std::size_t letter = text.find_first_of(letters);
    return text.find_first_of(digits) < letter && (many || letter == std::string_view::npos);
  };
  if (2 * std::ranges::count_if(column.categories, is_amount) <= std::ssize(column.categories)) return;
  throw InputError(fmt::format(
      "{}, column {} ({:.60}): cells such as '{:.60}' are not plain numbers or known dates; save them "
      "without units and thousands separators, or give a `date_format`; if they are labels, give `text = {}` "
      "or `ignore = {}`",
      file_.name(), column.position + 1, column.name, *std::ranges::find_if(column.categories, is_amount),
      column.position + 1, column.position + 1));
}

double ValueReader::read(const Records::Row& row, std::size_t position, const Column& column) {
  if (const FrameColumn* const given = file_.typed(position))
    return read_typed(row, position, column, *given);
  const double number = column.kind == ColumnKind::number
                            ? number_or_nan(file_.block().cell(row, position), decimal_)
                            : missing_value;
  if (std::isnan(number)) return read_word(row, position, column);
  return std::ranges::count(missing_numbers_, number) > 0 ? missing_value : number;
}

double ValueReader::read_typed(const Records::Row& row, std::size_t position, const Column& column,
                               const FrameColumn& given) {
  const double value = given.values(row.line, 0);
  if (std::isnan(value) || std::ranges::count(missing_numbers_, value) > 0) return missing_value;
  if (column.kind == kind_of(given)) {
    if (std::isinf(value)) file_.fail(row, position, "is infinite; if it means missing, make it NaN");
    return column.kind == ColumnKind::time ? days_of(value) : value;
  }
  // Numbers and dates can be labels, but not where the labels were words: those have been encoded since.
  const auto is_no_word = [](const std::string& label) {
    return is_number(label) || time_in(label, date_formats().front());
  };
  if (column.kind == ColumnKind::category) {
    const double code = category(file_.text(row, position), position, column);
    if (code != new_category || column.categories.empty() ||
        std::ranges::any_of(column.categories, is_no_word))
      return code;
  }
  constexpr std::array<std::string_view, 3> held{"numbers", "times", "text"};
  file_.fail(row, position,
             fmt::format("is of another type than in training, where the column held {}",
                         held.at(static_cast<std::size_t>(column.kind))));
}

double ValueReader::read_word(const Records::Row& row, std::size_t position, const Column& column) {
  const std::string_view cell = file_.block().cell(row, position);
  if (is_missing(cell)) return missing_value;
  if (column.kind == ColumnKind::category) return category(cell, position, column);
  if (column.kind == ColumnKind::time) {
    const std::string& usual = options_.date_format.empty() || column.date_format.empty()
                                   ? column.date_format
                                   : options_.date_format;
    for (const std::string* format : {&usual, date_formats().data()}) {
      if (const auto time = time_in(cell, *format, options_.local_times)) return *time;
    }
    file_.fail(
        row, position,
        usual.empty()
            ? "is not a time of day"
            : fmt::format("is not a date of the form {}; correct it, or give `date_format` or `missing`",
                          usual));
  }
  file_.fail(row, position,
             is_number(cell)
                 ? fmt::format("is not a number with '{}' as its decimal mark; give `decimal`, or save the "
                               "file without thousands separators",
                               decimal_)
                 : fmt::format("is not a number; correct it, or if it means missing, give it to `missing`{}",
                               row.line == file_.layout().first_line
                                   ? "; remove a row of units, and pass over titles with `skip`"
                                   : "; for a column of labels, fit with `text`"));
}

double ValueReader::category(std::string_view cell, std::size_t position, const Column& column) {
  Codes& codes = codes_[position];
  if (codes.empty()) {
    for (double code = 0; const std::string& name : column.categories)
      codes.emplace(category_key(name), code++);
  }
  const auto found = codes.find(category_key(cell));
  return found == codes.end() ? new_category : found->second;
}

std::optional<std::string> ValueReader::label_in(const Records::Row& row, std::size_t position) const {
  const std::string cell = file_.text(row, position);
  if (is_missing(cell)) return {};
  const auto fraction = cell.contains(decimal_) ? number_in(cell, decimal_) : std::nullopt;
  return fraction ? fmt::format("{}", *fraction) : cell;  // 1.0 is 1
}

Index ValueReader::read_subject(const Records::Row& row, std::size_t position) const {
  const std::optional<std::string> label = label_in(row, position);
  if (!label) return -1 - row.line;
  Key key = 0;
  for (const char letter : category_key(*label)) key = key_with(key, letter);
  return static_cast<Index>(key);
}

Index ValueReader::read_group(const Records::Row& row, std::size_t position,
                              std::vector<std::string>& names) {
  for (; groups_coded_ < names.size(); ++groups_coded_)
    group_codes_.emplace(category_key(names[groups_coded_]), groups_coded_);
  const std::string name = label_in(row, position).value_or("(missing)");
  const auto [entry, added] = group_codes_.try_emplace(category_key(name), static_cast<double>(names.size()));
  if (added) names.push_back(name);
  if (names.size() > most_categories)
    file_.fail(row, position, fmt::format("is beyond the limit of {} groups", most_categories));
  return static_cast<Index>(entry->second);
}

double ValueReader::read_and_learn(const Records::Row& row, std::size_t position, Column& column) {
  if (column.kind != ColumnKind::category) return read(row, position, column);
  const std::string cell = file_.text(row, position);
  if (is_missing(cell)) return missing_value;
  const auto [entry, added] =
      codes_[position].try_emplace(category_key(cell), static_cast<double>(column.categories.size()));
  if (added) column.categories.emplace_back(cell);
  if (column.categories.size() > most_categories) {
    file_.fail(row, position,
               fmt::format("is beyond the limit of {} categories; leave the column out with `ignore`",
                           most_categories));
  }
  return entry->second;
}

}  // namespace tapegp
