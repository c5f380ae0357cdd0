// Forecasts from a table whose rows are in time order.
#pragma once

#include <tapegp/conformal/forecast.hpp>
#include <tapegp/io/results.hpp>
#include <tapegp/io/table.hpp>

namespace tapegp {

struct TableForecast {
  /// The table must have been read as a series. `known` names inputs, in place of the options' own.
  TableForecast(Table series, ForecastOptions options, std::span<const std::string> known = {});

  /// row, step, mean, sd, lower, upper, actual, and any columns of times.
  void write_csv(const Write& write) const;
  /// Lines for people: how each step fared.
  [[nodiscard]] std::vector<std::string> summary() const;
  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string html(const std::string& title) const;

  Table table;
  double alpha;
  std::vector<std::string> notes;
  std::vector<Forecast> steps;
};

}  // namespace tapegp
