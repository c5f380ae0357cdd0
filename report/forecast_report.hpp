#pragma once

#include <tapegp/tasks/forecast_table.hpp>

namespace tapegp {

/// Lines for people: how each step fared.
std::vector<std::string> describe_forecasts(const TableForecast& made);
std::string format_json(const TableForecast& made);
std::string format_html(const TableForecast& made, const std::string& title);

}  // namespace tapegp
