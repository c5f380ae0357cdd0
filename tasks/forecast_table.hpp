// Forecasts from a table whose rows are in time order.
#pragma once

#include <tapegp/data/table.hpp>
#include <tapegp/tasks/forecast.hpp>

namespace tapegp {

struct TableForecast {
  /// The table must have been read as a series. `known` names inputs, in place of the options' own.
  TableForecast(Table series, ForecastOptions options, std::span<const std::string> known = {});

  Table table;
  double alpha;
  std::vector<std::string> notes;
  std::vector<Forecast> steps;
};

}  // namespace tapegp
