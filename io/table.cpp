#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <numeric>
#include <ranges>
#include <set>
#include <sstream>
#include <utility>

#include <tapegp/data/table_checks.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>
#include <tapegp/io/cells.hpp>
#include <tapegp/io/table_file.hpp>
#include <tapegp/io/table_frame.hpp>
#include <tapegp/io/total_rows.hpp>
#include <tapegp/io/values.hpp>
#include <tapegp/tasks/forecast/clock.hpp>

namespace tapegp {
namespace {

using Positions = std::vector<std::size_t>;

std::set<std::size_t> find_all(const TableSource& file, std::span<const std::string> columns) {
  std::set<std::size_t> found;
  for (const std::string& column : columns) found.insert(file.find(column));
  return found;
}

/// None if it is left to the reader.
Positions named_targets(const TableSource& file, const TableOptions& options) {
  std::vector<std::string> names = options.outputs;
  if (names.empty() && !options.target.empty() && file.named(trimmed(options.target)))
    names = {options.target};
  if (names.empty()) {
    std::istringstream list(options.target);
    for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  }
  Positions found;
  for (const std::string& name : names) found.push_back(file.find(name));
  return found;
}

std::set<std::size_t> ignored_columns(const TableSource& file, const TableOptions& options) {
  std::set<std::size_t> ignored = find_all(file, options.ignore);
  if (options.only.empty()) return ignored;
  std::set<std::size_t> wanted = find_all(file, options.only);
  for (const std::size_t j : named_targets(file, options)) wanted.insert(j);
  for (const std::string& name : options.only_if_present) {
    if (const auto found = file.named(name)) wanted.insert(*found);
  }
  for (std::size_t j = 0; j < file.layout().names.size(); ++j) {
    if (!wanted.contains(j)) ignored.insert(j);
  }
  return ignored;
}

/// Which columns of a training file are used, and which must stay blank.
struct Choice {
  Choice(const TableSource& file, const TableOptions& options, std::vector<std::string>& notes) {
    const std::vector<std::string>& names = file.layout().names;
    const std::set<std::size_t> ignored = ignored_columns(file, options);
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
    require(inputs.size() >= (options.is_series ? 1 : 2),
            "{} needs a target and an input, but the columns are {}; is the `separator` right?", file.name(),
            file.listed_names());
    targets = named_targets(file, options);
    if (targets.empty()) targets = {inputs.back()};
    for (const std::size_t target : targets)
      require<OptionError>(std::erase(inputs, target) == 1,
                           "the target, column {}, is ignored, has no name, or is given twice", target + 1);
    require<OptionError>(!inputs.empty() || options.is_series,
                         "every column of {} is a target, which leaves no input", file.name());
    const auto is_target = [&](std::optional<std::size_t> j) { return std::ranges::count(targets, j) > 0; };
    if (!options.group.empty()) group = file.find(options.group);
    require<OptionError>(
        !is_target(group),
        "the groups cannot come from the target, which a query lacks; choose the target with `target`");
    if (!options.subject.empty()) {
      subject = file.find(options.subject);
      std::erase(inputs, *subject);
      require<OptionError>(!is_target(subject) && subject != group && !inputs.empty(),
                           "the subject, '{}', cannot also be the target, the group or the only input",
                           options.subject);
    }
    std::set<std::string_view> seen;
    for (const std::size_t j : targets) seen.insert(names[j]);
    for (const std::size_t j : inputs) {
      require(seen.insert(names[j]).second,
              "{} has two columns named '{:.60}'; rename one, or give `ignore = {}`", file.name(), names[j],
              j + 1);
    }
  }

  Positions inputs, unnamed, targets;
  std::optional<std::size_t> group, subject;
};

Positions joined(Positions positions, const Positions& more) {
  extend(positions, more);
  return positions;
}

/// Whether its digits are a label: a period, or a code that a number would not keep, as 007 or a very long
/// one.
bool holds_labels(const TableSource& file, std::size_t j) {
  constexpr std::size_t shortest_padded = 3, most_exact_digits = 15;
  if (file.typed(j) != nullptr || file.block().rows.empty()) return false;
  if (names_a_period(std::string(file.block().cell(file.block().rows[0], j)))) return true;
  if (is_named_as_time({file.layout().names[j]})) return false;
  return std::ranges::any_of(file.block().rows, [&](const Records::Row& row) {
    const std::string_view cell = file.block().cell(row, j);
    return (cell.size() > most_exact_digits || (cell.size() >= shortest_padded && cell[0] == '0')) &&
           cell.find_first_not_of("0123456789") == std::string_view::npos;
  });
}

void identify_columns(const TableSource& file, const Choice& choice, const std::set<std::size_t>& text,
                      const ValueReader& reader, Columns& columns) {
  columns.decimal_comma = reader.decimal_comma();
  for (const std::size_t j : choice.inputs) columns.inputs.push_back(reader.identify(j, text.contains(j)));
  const auto labels = [&](std::size_t j) {
    return Column{file.layout().names[j], static_cast<Index>(j), ColumnKind::category};
  };
  if (choice.group) columns.group = labels(*choice.group);
  if (choice.subject) columns.subject = labels(*choice.subject);
  for (const std::size_t j : choice.targets) {
    const Column& target = columns.outputs.emplace_back(reader.identify(j, text.contains(j)));
    require(target.kind != ColumnKind::time,
            "the target, '{:.60}', holds times; choose one of numbers or of classes with `target`",
            target.name);
    require(target.kind == ColumnKind::number || choice.targets.size() == 1,
            "several targets must each be a number, but '{:.60}' holds labels", target.name);
  }
  columns.target = columns.outputs[0];
  if (columns.outputs.size() == 1) columns.outputs.clear();
}

/// Its `y`, which is NaN if it has none. Any several go to `outputs`.
double read_targets(ValueReader& reader, const Records::Row& row, Columns& columns,
                    std::vector<double>& outputs) {
  if (columns.outputs.empty()) return reader.read_and_learn(row, columns.target.position, columns.target);
  outputs.clear();
  for (const Column& output : columns.outputs) outputs.push_back(reader.read(row, output.position, output));
  return first_present(row_major(outputs, std::ssize(outputs)), 0);
}

/// So that their order does not depend on the rows'. Numbers go by their size.
void sort_classes(Table& table) {
  std::vector<std::string>& labels = table.columns.target.categories;
  std::vector<Index> order = index_range(0, std::ssize(labels));
  sort_places(order, [&](Index k) { return std::pair(number_in(labels[k]).value_or(HUGE_VAL), labels[k]); });
  std::vector<double> places(order.size());
  for (double place = 0; const Index k : order) places[k] = place++;
  for (double& y : table.rows.y)
    y = labels.empty() || std::isnan(y) ? y : places[static_cast<std::size_t>(y)];
  table.rows.class_names = labels = picked(labels, order);
}

void add_row(const TableSource& file, const Records::Row& row, double y, const Choice& choice,
             ValueReader& reader, Table& table) {
  table.rows.y.push_back(y);
  table.rows.row_numbers.push_back(row.line);
  if (choice.subject) table.rows.subjects.push_back(reader.read_subject(row, *choice.subject));
  for (Column& column : table.columns.inputs)
    table.rows.inputs.push_back(reader.read_and_learn(row, column.position, column));
  if (choice.group)
    table.rows.groups.push_back(reader.read_group(row, *choice.group, table.rows.group_names));
  for (const std::size_t j : choice.unnamed) {
    if (!file.block().cell(row, j).empty())
      file.fail(row, j, fmt::format("is in a column with no name; name it, or give `ignore = {}`", j + 1));
  }
}

void finish(Table& table, const TableSource& file, Index without_target, bool all_kept = false) {
  const std::vector<double>& y = table.rows.y;
  require(std::ssize(y) > (all_kept ? without_target : 0), "{} has no rows {}", file.name(),
          without_target > 0 ? fmt::format("with a value of '{}'", table.columns.target.name) : "of data");
  for (std::string& note : file.skipped_lines()) table.notes.push_back(std::move(note));
  if (without_target > 0 && !all_kept)
    table.notes.push_back(fmt::format("Rows left out for having no target: {}.", without_target));
}

void refuse_total_target(const Dataset& rows, const TableSource& file) {
  if (!rows.class_names.empty()) return;
  const std::span y(rows.y);
  RunningTotal total;
  for (const double value : y.first(y.size() - 1)) total.add(value);
  require(!total.is_matched_by(y.back()),
          "{}: the last target, {}, is the sum of the others; remove that row of totals", file.name(),
          y.back());
}

/// Leaving out a subject's label does not make its rows independent.
void note_ignored_subjects(const TableSource& file, const TableOptions& options,
                           std::vector<std::string>& notes) {
  constexpr std::size_t fewest_subjects = 18;  // that bounded intervals need
  for (const std::size_t j :
       options.subject.empty() ? find_all(file, options.ignore) : std::set<std::size_t>()) {
    std::set<std::string> labels;
    for (const Records::Row& row : file.block().rows) labels.insert(file.text(row, j));
    if (labels.size() < fewest_subjects || 2 * labels.size() > file.block().rows.size()) continue;
    notes.push_back(
        fmt::format("The values of {} repeat. If they tell subjects apart, give it to `subject`, for a "
                    "promise on new ones.",
                    file.layout().names[j]));
  }
}

/// Where the training file had no header, this one is taken to have none.
FileOptions like_training(FileOptions options, const Columns& columns) {
  if (columns.unnamed > 0 && !options.header) options.header = false;
  return options;
}

/// Where known columns are in another file.
struct Match {
  Match(const TableSource& file, const Columns& columns, const FileOptions& options) {
    const Layout& layout = file.layout();
    require(!columns.decimal_comma || columns.inputs.size() > 1 || layout.has_header ||
                layout.separator != ',' || layout.cells != 2 || options.separator != 0,
            "{} could be two columns, or one with decimal commas; give `separator = ,` or `separator = ';'`",
            file.name());
    if (columns.unnamed > 0 && !file.layout().has_header) {
      by_position(file, columns);
      return;
    }
    require(file.layout().has_header,
            "{} has no header, so its columns cannot be matched by name; add one, or give `header = yes`",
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
    if (columns.group) group = file.named(columns.group->name);
    if (columns.group && !group)
      throw InputError(fmt::format("{} has no column '{}', which gives each row's group", file.name(),
                                   columns.group->name));
    if (columns.subject) subject = file.named(columns.subject->name);
    target = file.named(columns.target.name);
    if (target && std::ranges::count(inputs, *target) > 0)
      target.reset();  // an input that differs in case alone
    for (const Column& output : columns.outputs) outputs.push_back(file.named(output.name));
    require(std::set(inputs.begin(), inputs.end()).size() == inputs.size(),
            "{} lacks one of two columns whose names differ only in letter case", file.name());
  }

  void by_position(const TableSource& file, const Columns& columns) {
    const Index count = std::ssize(file.layout().names);
    const bool whole = count == columns.unnamed;
    const bool with_counters = count == std::ssize(columns.inputs) + std::ssize(columns.counters);
    require(whole || with_counters || count == std::ssize(columns.inputs),
            "{} has {} columns and no header; it needs all {} of the training file's, or the {} inputs alone",
            file.name(), count, columns.unnamed, columns.inputs.size());
    for (const Column& column : columns.inputs) {
      const Index counters_before =
          std::ranges::count_if(columns.counters, [&](Index j) { return j < column.position; });
      inputs.push_back(whole ? column.position : std::ssize(inputs) + (with_counters ? counters_before : 0));
    }
    if (whole) target = columns.target.position;
    for (const Column& output : columns.outputs)
      outputs.push_back(whole ? std::optional<std::size_t>(output.position) : std::nullopt);
    if (whole && columns.subject) subject = columns.subject->position;
    if (!columns.group) return;
    const auto input = std::ranges::find(columns.inputs, columns.group->position, &Column::position);
    require(target || input != columns.inputs.end(), "{} has no column for each row's group", file.name());
    group = target ? columns.group->position : inputs[input - columns.inputs.begin()];
  }

  [[nodiscard]] Positions with_values() const {
    Positions all = inputs;
    for (const auto& position : outputs.empty() ? std::vector{target} : outputs) {
      if (position) all.push_back(*position);
    }
    return all;
  }

  Positions inputs;
  std::optional<std::size_t> target, group, subject;
  std::vector<std::optional<std::size_t>> outputs;
};

/// A row's inputs, and last its target.
void read_values(ValueReader& reader, const Records::Row& row, const Match& match, const Columns& columns,
                 std::span<double> values) {
  for (std::size_t j = 0; j < match.inputs.size(); ++j)
    values[j] = reader.read(row, match.inputs[j], columns.inputs[j]);
  values.back() = match.target ? reader.read(row, *match.target, columns.target) : std::nan("");
}

/// Adds a row's target, which is the last of its `values`, or else its several. With no row, all are missing.
void add_targets(ValueReader& reader, const Records::Row* row, const Match& match, const Columns& columns,
                 std::span<const double> values, Dataset& rows) {
  const std::size_t count = match.outputs.size();
  if (count == 0) return rows.y.push_back(values.back());
  for (std::size_t k = 0; k < count; ++k) {
    const std::optional<std::size_t> position = match.outputs[k];
    rows.outputs.push_back(row != nullptr && position ? reader.read(*row, *position, columns.outputs[k])
                                                      : std::nan(""));
  }
  rows.y.push_back(
      first_present(row_major(std::span(rows.outputs).last(count), static_cast<Index>(count)), 0));
}

void stream(TableSource& file, const Match& match, const Columns& columns, const FileOptions& options,
            std::span<const std::string> keep, const std::function<void(const QueryBlock&)>& use) {
  std::vector<std::string> missing = columns.missing;
  missing.insert(missing.end(), options.missing.begin(), options.missing.end());
  ValueReader reader(file, match.with_values(), options, missing, columns.decimal_comma);
  Positions kept;
  for (const std::string& column : keep) kept.push_back(file.find(column));
  std::vector<std::string> groups = columns.group.value_or(Column()).categories;
  std::vector<double> values(match.inputs.size() + 1);  // of one row, with its target last
  std::vector<RunningTotal> sums(values.size());
  const std::size_t summed = match.target ? values.size() : 0;
  for (; !file.block().rows.empty(); file.next_block()) {
    QueryBlock block{{.columns = std::ssize(columns.inputs),
                      .class_names = columns.target.categories,
                      .output_names = columns.output_names()}};
    const std::vector<std::size_t> totals =
        file.may_hold_totals() ? rows_labelled_as_totals(file, columns, match.inputs) : Positions();
    const auto last = std::ranges::find_if(file.block().rows | std::views::reverse,
                                           [](const auto& row) { return row.cells > 0; });
    for (const Records::Row& row : file.block().rows) {
      const Index place = block.rows.rows();
      const bool is_labelled = std::ranges::binary_search(totals, static_cast<std::size_t>(place));
      const bool has_values = row.cells > 0 && !is_labelled;
      if (has_values) read_values(reader, row, match, columns, values);
      const bool is_data =
          has_values && (!file.may_hold_totals() || &row != &*last || !sums_up(sums, values, columns));
      if (!is_data) {
        block.non_data.push_back({place, row.cells > 0 ? "total row" : "empty row"});
        std::ranges::fill(values, std::nan(""));
      }
      for (std::size_t j = 0; j < summed; ++j) sums[j].add(values[j]);
      block.rows.inputs.insert(block.rows.inputs.end(), values.begin(), values.end() - 1);
      add_targets(reader, is_data ? &row : nullptr, match, columns, values, block.rows);
      for (const std::size_t j : kept) block.kept.push_back(file.text(row, j));
      if (match.group)
        block.rows.groups.push_back(is_data ? reader.read_group(row, *match.group, groups) : 0);
      if (match.subject) block.rows.subjects.push_back(reader.read_subject(row, *match.subject));
    }
    block.rows.group_names = groups;
    use(block);
  }
}

}  // namespace

std::unique_ptr<TableSource> open_table(const TableInput& from, const FileOptions& options,
                                        EmptyRows empty_rows) {
  if (from.frame != nullptr) return std::make_unique<TableFrame>(*from.frame);
  return std::make_unique<TableFile>(from.path, options, empty_rows);
}

void QueryBlock::append(const QueryBlock& more) {
  for (const NonData& one : more.non_data) non_data.push_back({rows.rows() + one.row, one.reason});
  rows.append(more.rows);
  extend(kept, more.kept);
}

Table read_table(const TableInput& from, const TableOptions& options) {
  return read_table(*open_table(from, options.file), options);
}

Table read_table(TableSource& file, const TableOptions& options) {
  Table table{.columns = {.missing = options.file.missing,
                          .unnamed = file.layout().has_header ? 0 : std::ssize(file.layout().names)},
              .notes = file.layout().notes};
  const Choice choice(file, options, table.notes);
  if (!options.is_series) note_ignored_subjects(file, options, table.notes);
  std::set<std::size_t> text = find_all(file, options.text);
  if (options.target_is_class) text.insert(choice.targets[0]);
  for (const std::size_t j : choice.inputs) {
    if (options.is_series && holds_labels(file, j)) text.insert(j);
  }
  ValueReader reader(file, joined(choice.inputs, choice.targets), options.file, options.file.missing);
  identify_columns(file, choice, text, reader, table.columns);
  Index without_target = 0;
  table.rows.columns = std::ssize(choice.inputs);
  table.rows.output_names = table.columns.output_names();
  std::vector<double> outputs;  // of one row
  table.rows.inputs = reserved(file.rows() * table.rows.columns);
  for (; !file.block().rows.empty(); file.next_block()) {
    if (!options.is_trusted) refuse_total_row(file);
    for (const Records::Row& row : file.block().rows) {
      const double y = read_targets(reader, row, table.columns, outputs);
      without_target += std::isnan(y) ? 1 : 0;
      if (std::isnan(y) && !options.is_series) continue;
      add_row(file, row, y, choice, reader, table);
      extend(table.rows.outputs, outputs);
    }
  }
  if (table.columns.group) table.columns.group->categories = table.rows.group_names;
  for (const Column& column : table.columns.inputs) {
    if (!text.contains(column.position)) reader.require_text(column);
  }
  if (!text.contains(choice.targets[0])) reader.require_text(table.columns.target);
  sort_classes(table);
  finish(table, file, without_target, options.is_series);
  if (options.is_trusted) return table;
  refuse_total_target(table.rows, file);
  require_no_hidden_gaps(table, options.not_missing, file.name());
  if (options.is_series || !options.only.empty()) return table;
  require_few_classes(table, file.name());
  leave_out_row_numbers(table, find_all(file, options.input));
  inspect(table);
  return table;
}

Table read_table(const TableInput& from, const Columns& columns, const FileOptions& options) {
  const auto source = open_table(from, like_training(options, columns));
  TableSource& file = *source;
  const Match match(file, columns, options);
  require(match.target.has_value(), "{} has no column '{}', the target", file.name(), columns.target.name);
  for (std::size_t k = 0; k < match.outputs.size(); ++k)
    require(match.outputs[k].has_value(), "{} has no column '{}', a target", file.name(),
            columns.outputs[k].name);
  if (columns.subject && !match.subject)
    throw InputError(fmt::format("{} has no column '{}', the subject", file.name(), columns.subject->name));
  Table table{columns, {.columns = std::ssize(columns.inputs)}};
  Index without_target = 0;
  stream(file, match, columns, options, {}, [&](const QueryBlock& block) {
    refuse_total_row(file);
    for (const NonData& total : block.non_data)
      file.fail(file.block().rows[total.row], match.target.value_or(0), sums_up_the_rest);
    std::vector<Index> labelled;
    for (Index i = 0; i < block.rows.rows(); ++i)
      std::isnan(block.rows.y[i]) ? void(++without_target) : labelled.push_back(i);
    table.rows.append(block.rows.take(labelled));
  });
  if (table.columns.group) table.columns.group->categories = table.rows.group_names;
  finish(table, file, without_target);
  refuse_total_target(table.rows, file);
  for (std::string& note : table.notes)
    note.insert(0, std::filesystem::path(file.name()).filename().string() + ": ");
  return table;
}

Table read_queries(const TableInput& from, const Columns& columns, const FileOptions& options,
                   std::span<const std::string> keep) {
  QueryBlock all{{.columns = std::ssize(columns.inputs)}};
  if (from.frame != nullptr && !from.frame->columns.empty())
    all.rows.inputs = reserved(from.frame->columns[0].rows() * all.rows.columns);
  std::vector<std::string> notes =
      stream_table(from, columns, options, keep, [&](const QueryBlock& block) { all.append(block); });
  return {columns, std::move(all.rows), std::move(notes), std::move(all.kept), std::move(all.non_data)};
}

std::vector<std::string> stream_table(const TableInput& from, const Columns& columns,
                                      const FileOptions& options, std::span<const std::string> keep,
                                      const std::function<void(const QueryBlock&)>& use) {
  const auto source = open_table(from, like_training(options, columns), EmptyRows::keep);
  TableSource& file = *source;
  std::map<std::string, Index> not_answered;
  stream(file, Match(file, columns, options), columns, options, keep, [&](const QueryBlock& block) {
    for (const NonData& one : block.non_data) ++not_answered[one.reason];
    use(block);
  });
  std::vector<std::string> notes = file.layout().notes;
  for (const auto& [reason, count] : not_answered)
    notes.push_back(fmt::format("Rows flagged '{}', and not taken as data: {}.", reason, count));
  for (std::string& note : file.skipped_lines()) notes.push_back(std::move(note));
  return notes;
}

}  // namespace tapegp
