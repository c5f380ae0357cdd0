#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <iostream>
#include <set>

#include <tapegp/engine/require.hpp>
#include <tapegp/io/csv.hpp>
#include <tapegp/io/table.hpp>

namespace tapegp {
namespace {

template <class Number>
std::optional<Number> parse(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// Decides from a file's first record which columns are used, then takes in the rest.
class TableBuilder {
 public:
  TableBuilder(std::string file, const CsvRecord& first, const TableOptions& options)
      : file_(std::move(file)) {
    require(first.fields.size() > 1,
            "{}, line {}: there is only one column, '{:.60}'; the file must begin with its header, and be "
            "separated by commas",
            file_, first.line, first.fields[0]);
    const bool header = options.header.value_or(true);
    for (const std::string& field : first.fields) {
      require(
          options.header || !parse<double>(field),
          "{}, line {}: '{}' is a number, where a column's name was expected; say whether this line holds "
          "names with --header yes or --header no",
          file_, first.line, field);
      names_.push_back(header ? field : std::to_string(names_.size() + 1));
    }
    choose_columns(options);
    if (!header) add(first);
  }

  void add(const CsvRecord& record) {
    require(record.fields.size() == names_.size(),
            "{}, line {}: there are {} cells, but the first row has {}; is the file separated by commas, "
            "with decimal points?",
            file_, record.line, record.fields.size(), names_.size());
    for (const std::size_t column : inputs_) table_.rows.inputs.push_back(number(record, column));
    table_.rows.y.push_back(number(record, target_));
  }

  Table finish() && { return std::move(table_); }

 private:
  [[nodiscard]] std::size_t find(const std::string& column) const {
    const auto named = std::ranges::find(names_, column);
    require(std::ranges::count(names_, column) <= 1,
            "{} has two columns named '{}'; give the column's number", file_, column);
    if (named != names_.end()) return named - names_.begin();
    const std::size_t number = parse<std::size_t>(column).value_or(0);
    if (number >= 1 && number <= names_.size()) return number - 1;
    throw InputError(fmt::format("{} has no column '{}'; give a number from 1 to {}, or one of: '{}'", file_,
                                 column, names_.size(), fmt::join(names_, "', '")));
  }

  void choose_columns(const TableOptions& options) {
    std::set<std::size_t> ignored;
    for (const std::string& column : options.ignore) ignored.insert(find(column));
    for (std::size_t column = 0; column < names_.size(); ++column) {
      if (ignored.contains(column)) continue;
      require(!names_[column].empty(),
              "{}: column {} has no name; name it, or if it holds row labels or nothing, leave it out with "
              "--ignore {}",
              file_, column + 1, column + 1);
      inputs_.push_back(column);
    }
    require(inputs_.size() >= 2, "{}: a target and at least one input must be left after --ignore", file_);
    target_ = options.target.empty() ? inputs_.back() : find(options.target);
    require<OptionError>(std::erase(inputs_, target_) == 1, "the column '{}' is both the target and ignored",
                         names_[target_]);
    for (const std::size_t column : inputs_) table_.input_names.push_back(names_[column]);
    table_.target_name = names_[target_];
    table_.rows.columns = std::ssize(inputs_);
  }

  [[nodiscard]] double number(const CsvRecord& record, std::size_t column) const {
    const std::string& cell = record.fields[column];
    const std::optional<double> value = parse<double>(cell);
    if (value && std::isfinite(*value)) return *value;
    throw InputError(fmt::format(
        "{}, line {}, column {} ({}): {}; correct it, remove the row, or leave the column out with --ignore",
        file_, record.line, column + 1, names_[column],
        cell.empty() ? "the cell is empty" : fmt::format("'{:.60}' is not a finite number", cell)));
  }

  std::string file_;
  std::vector<std::string> names_;
  std::vector<std::size_t> inputs_;
  std::size_t target_ = 0;
  Table table_;
};

}  // namespace

Table read_table(const std::string& path, const TableOptions& options) {
  const bool piped = path == "-";
  const std::string name = piped ? "standard input" : path;
  std::ifstream file;
  if (!piped) file.open(path, std::ios::binary);
  if (!file)
    throw InputError(fmt::format("{} cannot be opened: {}", path, std::generic_category().message(errno)));

  std::optional<TableBuilder> builder;
  for_each_csv_record(piped ? std::cin : file, name, [&](const CsvRecord& record) {
    builder ? builder->add(record) : void(builder.emplace(name, record, options));
  });
  Table table = builder ? std::move(*builder).finish() : Table{};
  require(table.rows.rows() > 0, "{} has no rows of data", name);
  return table;
}

SplitTable read_splits(const std::string& folder, const TableOptions& options) {
  Table train = read_table(folder + "/train.csv", options);
  const auto read_like_train = [&](const char* file) {
    Table part = read_table(fmt::format("{}/{}", folder, file), options);
    if (part.input_names == train.input_names && part.target_name == train.target_name)
      return std::move(part.rows);
    throw InputError(
        fmt::format("{}/{} has the inputs {} and the target {}, but train.csv has {} and {}; they must be "
                    "the same, in the same order",
                    folder, file, fmt::join(part.input_names, ", "), part.target_name,
                    fmt::join(train.input_names, ", "), train.target_name));
  };
  Split split{std::move(train.rows), read_like_train("calibration.csv"), read_like_train("test.csv")};
  return {train.input_names, train.target_name, std::move(split)};
}

}  // namespace tapegp
