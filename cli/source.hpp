// The tables that a command trains on.
#pragma once

#include <fmt/format.h>

#include <filesystem>

#include <tapegp/tapegp.hpp>

namespace tapegp::cli {

/// Such as "Forecasts of price in houses.csv".
inline std::string title_for(std::string_view subject, const Columns& columns, const std::string& path) {
  const std::string file =
      path == "-" || path.empty() ? "" : " in " + std::filesystem::path(path).filename().string();
  return fmt::format("{} {}{}", subject, columns.target_names(), file);
}

inline TrainingTable read_training(const std::string& path, const TableOptions& options) {
  TrainingTable source(read_table(path, options));
  const std::vector<double>& y = source.table.rows.y;
  if (source.table.rows.view().has_one_number() && std::ranges::count(y, y[0]) == std::ssize(y))
    throw InputError(fmt::format("{} is {} in every row, so there is nothing to predict",
                                 source.table.columns.target.name, y[0]));
  return source;
}

inline Dataset read_more(TrainingTable& source, const std::string& path, const TableOptions& options) {
  return source.rows_of(read_table(path, source.table.columns, options.file),
                        std::filesystem::path(path).filename().string());
}

/// `calibration_path` may be empty.
inline TrainingTable read_with_calibration(const std::string& path, const std::string& calibration_path,
                                           const TableOptions& options) {
  TrainingTable source = read_training(path, options);
  if (!calibration_path.empty()) source.calibration = read_more(source, calibration_path, options);
  return source;
}

}  // namespace tapegp::cli
