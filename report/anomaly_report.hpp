#pragma once

#include <tapegp/tasks/anomaly_table.hpp>

namespace tapegp {

/// Lines for people.
std::vector<std::string> describe_anomalies(const TableAnomalies& judged);
std::string format_html(const TableAnomalies& judged, const std::string& title,
                        std::vector<std::string> notes);

}  // namespace tapegp
