#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <set>
#include <utility>

#include <tapegp/engine/require.hpp>
#include <tapegp/io/cells.hpp>
#include <tapegp/io/table_checks.hpp>
#include <tapegp/io/values.hpp>

namespace tapegp {
namespace {

using Positions = std::vector<std::size_t>;

std::set<std::size_t> find_all(const TableFile& file, std::span<const std::string> columns) {
  std::set<std::size_t> found;
  for (const std::string& column : columns) found.insert(file.find(column));
  return found;
}

/// Which columns of a training file are used, and which must stay blank.
struct Choice {
  Choice(const TableFile& file, const TableOptions& options, std::vector<std::string>& notes) {
    const std::vector<std::string>& names = file.layout().names;
    const std::set<std::size_t> ignored = find_all(file, options.ignore);
    bool first = true;
    for (std::size_t j = 0; j < names.size(); ++j) {
      const auto filled = [&](const Records::Row& row) { return !file.block().cell(row, j).empty(); };
      const bool is_blank = names[j].empty() && std::ranges::none_of(file.block().rows, filled);
      const bool labels = !is_blank && std::exchange(first, false) && names[j].empty();
      if (ignored.contains(j)) continue;
      if (labels) {
        notes.push_back(fmt::format("Column {} has no name, and is left out as row labels.", j + 1));
      } else {
        (names[j].empty() ? unnamed : inputs).push_back(j);
      }
    }
    require(inputs.size() >= 2,
            "{} needs a target and an input, but the columns are {}; is the --separator right?", file.name(),
            file.listed_names());
    target = options.target.empty() ? inputs.back() : file.find(options.target);
    require<OptionError>(std::erase(inputs, target) == 1, "the target, column {}, is ignored or has no name",
                         target + 1);
    std::set<std::string_view> seen{names[target]};
    for (const std::size_t j : inputs) {
      require(seen.insert(names[j]).second,
              "{} has two columns named '{:.60}'; rename one, or give --ignore {}", file.name(), names[j],
              j + 1);
    }
  }

  Positions inputs, unnamed;
  std::size_t target = 0;
};

Positions joined(Positions positions, std::optional<std::size_t> last) {
  if (last) positions.push_back(*last);
  return positions;
}

/// Near its end a spreadsheet may sum up the other rows, under a label that none of them has.
void refuse_total_row(const TableFile& file) {
  constexpr std::array<std::string_view, 6> labels{"total", "totals", "grand total",
                                                   "sum",   "mean",   "average"};
  const Records& block = file.block();
  for (const Records::Row& row : std::span(block.rows).last(std::min<std::size_t>(3, block.rows.size()))) {
    for (std::size_t j = 0; j < std::min(row.cells, file.layout().names.size()); ++j) {
      const auto label = [&](const Records::Row& any) { return lower_case(block.cell(any, j)); };
      if (std::ranges::count(labels, label(row)) == 0 ||
          std::ranges::count(block.rows, label(row), label) > 1)
        continue;
      file.fail(row, j, "seems to sum up the other rows; remove that line");
    }
  }
}

void finish(Table& table, const TableFile& file, Index without_target) {
  const std::vector<double>& y = table.rows.y;
  require(!y.empty(), "{} has no rows {}", file.name(),
          without_target > 0 ? fmt::format("with a value of '{}'", table.columns.target.name) : "of data");
  const bool largest = std::all_of(y.begin(), y.end() - 1,
                                   [&](double value) { return 2 * std::abs(value) < std::abs(y.back()); });
  require(y.size() < 5 || !largest ||
              std::abs(std::reduce(y.begin(), y.end() - 1) - y.back()) > 1e-3 * std::abs(y.back()),
          "{}: the last target, {}, is the sum of the others; remove that row of totals", file.name(),
          y.back());
  for (std::string& note : file.skipped_lines()) table.notes.push_back(std::move(note));
  if (without_target > 0)
    table.notes.push_back(fmt::format("Rows left out for having no target: {}.", without_target));
}

/// Where the training file had no header, this one is taken to have none.
FileOptions like_training(FileOptions options, const Columns& columns) {
  if (columns.unnamed > 0 && !options.header) options.header = false;
  return options;
}

/// Where known columns are in another file.
struct Match {
  Match(const TableFile& file, const Columns& columns, const FileOptions& options) {
    const Layout& layout = file.layout();
    require(!columns.decimal_comma || columns.inputs.size() > 1 || layout.has_header ||
                layout.separator != ',' || layout.cells != 2 || options.separator != 0,
            "{} could be two columns, or one with decimal commas; give --separator , or --separator ';'",
            file.name());
    if (columns.unnamed > 0 && !file.layout().has_header) {
      by_position(file, columns);
      return;
    }
    require(file.layout().has_header,
            "{} has no header, so its columns cannot be matched by name; add one, or give --header yes",
            file.name());
    std::vector<std::string_view> absent;
    for (const Column& column : columns.inputs) {
      const auto found = file.named(column.name);
      found ? inputs.push_back(*found) : absent.push_back(column.name);
    }
    if (!absent.empty()) {
      throw InputError(fmt::format("{} has no column '{}'; its columns are {}", file.name(),
                                   fmt::join(absent, "', '"), file.listed_names()));
    }
    target = file.named(columns.target.name);
    if (target && std::ranges::count(inputs, *target) > 0)
      target.reset();  // an input that differs in case alone
    require(std::set(inputs.begin(), inputs.end()).size() == inputs.size(),
            "{} lacks one of two columns whose names differ only in letter case", file.name());
  }

  void by_position(const TableFile& file, const Columns& columns) {
    const Index count = std::ssize(file.layout().names);
    require(count == columns.unnamed || count == std::ssize(columns.inputs),
            "{} has {} columns and no header; it needs all {} of the training file's, or the {} inputs alone",
            file.name(), count, columns.unnamed, columns.inputs.size());
    for (const Column& column : columns.inputs)
      inputs.push_back(count == columns.unnamed ? column.position : inputs.size());
    if (count == columns.unnamed) target = columns.target.position;
  }

  Positions inputs;
  std::optional<std::size_t> target;
};

void stream(TableFile& file, const Match& match, const Columns& columns, const FileOptions& options,
            std::span<const std::string> keep, const std::function<void(const QueryBlock&)>& use) {
  std::vector<std::string> missing = columns.missing;
  missing.insert(missing.end(), options.missing.begin(), options.missing.end());
  ValueReader reader(file, joined(match.inputs, match.target), options, missing, columns.decimal_comma);
  Positions kept;
  for (const std::string& column : keep) kept.push_back(file.find(column));
  for (; !file.block().rows.empty(); file.next_block()) {
    QueryBlock block{{.columns = std::ssize(columns.inputs)}};
    for (const Records::Row& row : file.block().rows) {
      for (std::size_t j = 0; j < match.inputs.size(); ++j)
        block.rows.inputs.push_back(reader.read(row, match.inputs[j], columns.inputs[j]));
      block.rows.y.push_back(match.target ? reader.read(row, *match.target, columns.target) : std::nan(""));
      for (const std::size_t j : kept) block.kept.emplace_back(file.block().cell(row, j));
    }
    use(block);
  }
}

}  // namespace

std::vector<std::string> Columns::input_names() const {
  std::vector<std::string> names;
  for (const Column& column : inputs) names.push_back(column.name);
  return names;
}

Table read_table(const std::string& path, const TableOptions& options) {
  TableFile file(path, options.file);
  Table table{.columns = {.missing = options.file.missing,
                          .unnamed = file.layout().has_header ? 0 : std::ssize(file.layout().names)},
              .notes = file.layout().notes};
  const Choice choice(file, options, table.notes);
  const std::set<std::size_t> text = find_all(file, options.text);
  ValueReader reader(file, joined(choice.inputs, choice.target), options.file, options.file.missing);
  Columns& columns = table.columns;
  columns.decimal_comma = reader.decimal_comma();
  for (const std::size_t j : choice.inputs) columns.inputs.push_back(reader.identify(j, text.contains(j)));
  columns.target = reader.identify(choice.target, text.contains(choice.target));
  for (const Records::Row& row : file.block().rows) {
    const std::string_view cell = file.block().cell(row, choice.target);
    if (columns.target.kind == ColumnKind::number || is_number(cell) || reader.is_missing(cell)) continue;
    file.fail(row, choice.target,
              "is not a plain number, which the target must be; choose the target with --target");
  }
  columns.target.kind = ColumnKind::number;

  table.rows.columns = std::ssize(columns.inputs);
  Index without_target = 0;
  for (; !file.block().rows.empty(); file.next_block()) {
    refuse_total_row(file);
    for (const Records::Row& row : file.block().rows) {
      const double y = reader.read(row, choice.target, columns.target);
      without_target += std::isnan(y) ? 1 : 0;
      if (std::isnan(y)) continue;
      table.rows.y.push_back(y);
      for (Column& column : columns.inputs)
        table.rows.inputs.push_back(reader.read_and_learn(row, column.position, column));
      for (const std::size_t j : choice.unnamed) {
        if (!file.block().cell(row, j).empty())
          file.fail(row, j, fmt::format("is in a column with no name; name it, or give --ignore {}", j + 1));
      }
    }
  }
  finish(table, file, without_target);
  for (const Column& column : columns.inputs) {
    if (!text.contains(column.position)) reader.require_text(column);
  }
  inspect(table, options.not_missing, file.name());
  return table;
}

Table read_table(const std::string& path, const Columns& columns, const FileOptions& options) {
  TableFile file(path, like_training(options, columns));
  const Match match(file, columns, options);
  require(match.target.has_value(), "{} has no column '{}', the target", file.name(), columns.target.name);
  Table table{columns, {.columns = std::ssize(columns.inputs)}};
  Index without_target = 0;
  stream(file, match, columns, options, {}, [&](const QueryBlock& block) {
    refuse_total_row(file);
    std::vector<Index> labelled;
    for (Index i = 0; i < block.rows.rows(); ++i)
      std::isnan(block.rows.y[i]) ? void(++without_target) : labelled.push_back(i);
    table.rows.append(block.rows.take(labelled));
  });
  finish(table, file, without_target);
  for (std::string& note : table.notes)
    note.insert(0, std::filesystem::path(path).filename().string() + ": ");
  return table;
}

std::vector<std::string> stream_table(const std::string& path, const Columns& columns,
                                      const FileOptions& options, std::span<const std::string> keep,
                                      const std::function<void(const QueryBlock&)>& use) {
  TableFile file(path, like_training(options, columns));
  stream(file, Match(file, columns, options), columns, options, keep, use);
  std::vector<std::string> notes = file.layout().notes;
  for (std::string& note : file.skipped_lines()) notes.push_back(std::move(note));
  return notes;
}

}  // namespace tapegp
