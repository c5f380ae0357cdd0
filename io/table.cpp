#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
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
      labels
          ? void(notes.push_back(fmt::format("Column {} has no name, and is left out as row labels.", j + 1)))
          : (names[j].empty() ? unnamed : inputs).push_back(j);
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

/// A spreadsheet's last row may sum up the others, under a label that no other row has.
void refuse_total_row(const TableFile& file) {
  const Records& block = file.block();
  const auto label = [&](const Records::Row& row) { return lower_case(block.cell(row, 0)); };
  const std::string last = label(block.rows.back());
  const bool is_total = last == "total" || last == "totals" || last == "grand total" || last == "sum" ||
                        last == "mean" || last == "average";
  if (is_total && std::ranges::count(block.rows, last, label) == 1)
    file.fail(block.rows.back(), 0, "seems to sum up the other rows; remove that line");
}

void finish(Table& table, const TableFile& file, Index without_target) {
  require(table.rows.rows() > 0, "{} has no rows {}", file.name(),
          without_target > 0 ? fmt::format("with a value of '{}'", table.columns.target.name) : "of data");
  if (file.comment_lines() > 0)
    table.notes.push_back(
        fmt::format("Lines skipped within the table, as comments: {}.", file.comment_lines()));
  if (without_target > 0)
    table.notes.push_back(
        fmt::format("Rows of {} left out for having no target: {}.", file.name(), without_target));
}

/// Where known columns are in another file.
struct Match {
  Match(const TableFile& file, const Columns& columns) {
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
      throw InputError(fmt::format(
          "{} has no column '{}'; its columns are {}{}", file.name(), fmt::join(absent, "', '"),
          file.listed_names(),
          columns.unnamed > 0 ? "; the training file had no header, so give --skip 1 to go by position"
                              : ""));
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
  ValueReader reader(file, joined(match.inputs, match.target), options, missing);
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
  TableFile file(path, options);
  const Match match(file, columns);
  require(match.target.has_value(), "{} has no column '{}', the target", file.name(), columns.target.name);
  Table table{columns, {.columns = std::ssize(columns.inputs)}};
  Index without_target = 0;
  stream(file, match, columns, options, {}, [&](const QueryBlock& block) {
    std::vector<Index> labelled;
    for (Index i = 0; i < block.rows.rows(); ++i)
      std::isnan(block.rows.y[i]) ? void(++without_target) : labelled.push_back(i);
    table.rows.append(block.rows.take(labelled));
  });
  finish(table, file, without_target);
  return table;
}

void stream_table(const std::string& path, const Columns& columns, const FileOptions& options,
                  std::span<const std::string> keep, const std::function<void(const QueryBlock&)>& use) {
  TableFile file(path, options);
  stream(file, Match(file, columns), columns, options, keep, use);
}

}  // namespace tapegp
