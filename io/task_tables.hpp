// The tables that calibrate, anomalies and forecast read and write.
#pragma once

#include <tapegp/io/result_table.hpp>
#include <tapegp/io/table.hpp>
#include <tapegp/tasks/anomaly_table.hpp>
#include <tapegp/tasks/calibrate.hpp>
#include <tapegp/tasks/forecast/table_forecast.hpp>

namespace tapegp {

/// Just the columns that the options name; or if it has no predicted numbers, those of the probabilities of
/// classes.
Table read_predictions(const TableInput& from, const CalibrateOptions& options, const FileOptions& file,
                       std::vector<double> not_missing);

/// With the rows that have no target, and the labels of named series as text.
Table read_series(const TableInput& from, TableOptions options = {}, const SeriesColumns& named = {});

/// lower and upper or else class and set, any quantiles and exceedances, the kept columns of the queries, and
/// flag if any row has one.
void tabulate(const CalibratedTable& found, const Table& queries, const PredictOptions& asked,
              std::span<const std::string> keep, const UseResults& use);
/// p_value, anomaly, score, log10_martingale, for a target its mean and sd, the kept columns, and flag.
void tabulate(const TableAnomalies& judged, std::span<const std::string> keep, const UseResults& use);
/// The series, the time, step, mean, lower, upper, and flag if any row has one. Of a backtest: row, step,
/// mean, sd, lower, upper, actual, the series and the time.
void tabulate(const TableForecast& made, const UseResults& use);

}  // namespace tapegp
