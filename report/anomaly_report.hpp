#pragma once

#include <tapegp/tasks/anomaly_table.hpp>

namespace tapegp {

/// What is judged, where it is not the target.
std::string describe_distances(Unusual what, const Columns& columns);
/// Lines for people.
std::vector<std::string> describe_anomalies(const TableAnomalies& judged);
std::string format_html(const TableAnomalies& judged, const std::string& title,
                        std::vector<std::string> notes);

}  // namespace tapegp
