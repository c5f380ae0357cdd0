// The table that a command trains on, and what it says of it.
#pragma once

#include <fmt/ranges.h>

#include <filesystem>
#include <utility>

#include <tapegp/data/copies.hpp>
#include <tapegp/tapegp.hpp>

#include "spelling.hpp"

namespace tapegp::cli {

using Notes = std::vector<std::string>;

inline void say(const Notes& notes) {
  for (const std::string& note : notes) fmt::print(stderr, "{}\n", spelled(note));
}

inline void print(std::string_view text) { fmt::print("{}", text); }

inline void append(Notes& notes, const Notes& more) { notes.insert(notes.end(), more.begin(), more.end()); }

/// Such as "Forecasts of price in houses.csv".
inline std::string title_for(std::string_view subject, const Columns& columns, const std::string& path) {
  const std::string file =
      path == "-" || path.empty() ? "" : " in " + std::filesystem::path(path).filename().string();
  return fmt::format("{} {}{}", subject, columns.target.name, file);
}

inline void count_pasted_once(Table& table, std::string_view name) {
  std::optional<Dataset> once = without_pasting(table.rows);
  if (!once) return;
  table.notes.push_back(fmt::format(
      "The rows of {} repeat in sets of {} identical copies, as after pasting or a join. Each set "
      "counts once: {} rows of {}.",
      name, once->times_pasted, once->rows(), table.rows.rows()));
  table.rows = std::move(*once);
}

/// A table, and how its rows are split for a seed.
struct Source {
  Table table;
  std::optional<Dataset> calibration, test;

  Source(const std::string& path, const TableOptions& options) : table(read_table(path, options)) {
    count_pasted_once(table, "the table");
    const std::vector<double>& y = table.rows.y;
    if (std::ranges::count(y, y[0]) == std::ssize(y))
      throw InputError(fmt::format("{} is {} in every row, so there is nothing to predict",
                                   table.columns.target.name, y[0]));
  }

  Dataset read_more(const std::string& path, const TableOptions& options) {
    Table more = read_table(path, table.columns, options.file);
    count_pasted_once(more, std::filesystem::path(path).filename().string());
    append(table.notes, more.notes);
    table.columns.group = more.columns.group;
    return std::move(more.rows);
  }

  /// `calibration_path` may be empty.
  static Source with_calibration(const std::string& path, const std::string& calibration_path,
                                 const TableOptions& options) {
    if (std::error_code absent; std::filesystem::equivalent(path, calibration_path, absent))
      throw OptionError(
          "the calibration rows must not be the training rows; leave --calibration out, and some are held "
          "back");
    Source source(path, options);
    if (!calibration_path.empty()) source.calibration = source.read_more(calibration_path, options);
    return source;
  }

  [[nodiscard]] Split for_fit(std::uint64_t seed) const {
    return calibration ? Split{table.rows, *calibration}
                       : hold_out(table.rows, CalibrationOptions().share, seed);
  }

  [[nodiscard]] Split for_study(std::uint64_t seed) const {
    if (calibration && test) return {table.rows, *calibration, *test};
    Split split = split_rows(table.rows, seed);
    if (!calibration) return split;
    split.train.append(std::exchange(split.calibration, *calibration));
    split.is_random = false;
    return split;
  }

  [[nodiscard]] Notes describe(const Encoder& encoder) const {
    constexpr std::size_t most_named = 30;
    Notes inputs = table.columns.input_names();
    Notes times;
    for (const Column& column : table.columns.inputs) {
      if (column.kind == ColumnKind::time)
        times.push_back(fmt::format("{} ({})", column.name,
                                    column.date_format.empty() ? "time of day" : column.date_format));
    }
    const std::size_t count = inputs.size();
    if (count > most_named) inputs = {inputs[0], inputs[1], "...", inputs.back()};
    Notes notes{fmt::format("Predicting {} from {} input{}: {}.", table.columns.target.name, count,
                            count == 1 ? "" : "s", fmt::join(inputs, ", "))};
    if (!times.empty()) notes.push_back(fmt::format("Read as time: {}.", fmt::join(times, ", ")));
    append(notes, encoder.describe());
    append(notes, table.notes);
    return notes;
  }
};

}  // namespace tapegp::cli
