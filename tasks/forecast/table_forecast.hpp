// Forecasts of the series in a table.
#pragma once

#include <tapegp/tasks/forecast/backtest.hpp>
#include <tapegp/tasks/forecast/input_roles.hpp>

namespace tapegp {

struct TableForecast {
  /// The table must have been read as a series. The named inputs stand in place of the options' `known`.
  TableForecast(Table rows, ForecastOptions settings, const SeriesColumns& named = {});

  /// The time of a row of one series as text, or with no clock, its number from 1.
  [[nodiscard]] std::string time_text(Index one, Index row) const;

  Table table;
  ForecastOptions options;
  Panel panel;
  InputRoles roles;
  std::vector<Series> series;
  Forecasts forecasts;
  std::vector<ForecastMetrics> steps;
};

}  // namespace tapegp
