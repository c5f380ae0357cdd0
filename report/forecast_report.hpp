#pragma once

#include <tapegp/tasks/forecast/table_forecast.hpp>

namespace tapegp {

/// Lines for people: what was changed in the table or left out of it, and what may make a forecast wrong.
std::vector<std::string> doubts_about(const TableForecast& made);
/// Those, with what was forecast and how its backtests fared.
std::vector<std::string> describe_forecasts(const TableForecast& made);
std::string format_json(const TableForecast& made);
std::string format_html(const TableForecast& made, const std::string& title);

}  // namespace tapegp
