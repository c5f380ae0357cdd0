// Intervals for any model's predictions, from two tables.
#pragma once

#include <tapegp/conformal/online_conformal.hpp>
#include <tapegp/io/results.hpp>
#include <tapegp/io/table.hpp>
#include <tapegp/models/committee.hpp>

namespace tapegp {

struct CalibrateFileOptions {
  PredictOptions predict;
  std::optional<Score> score;  ///< unset: normalized if there is an sd, and else absolute

  // Columns.
  std::string target = "y", mean = "mean", lower = "lower", upper = "upper";
  std::string sd;  ///< empty: `sd`, if there is one
  std::string group, weight;
  std::vector<std::string> shift;  ///< inputs to learn weights from
  std::vector<std::string> keep;

  Index bins = 0;
  std::optional<Online> online;
  OnlineOptions steering;  ///< its step and window
  std::string state;       ///< a file that an online calibration resumes from, if it exists, and is saved to
  CommitteeOptions learning;
  FileOptions file;
  std::vector<double> not_missing;
};

/// Gives `write` the CSV in pieces: lower, upper, any quantiles and exceedances, and the kept columns.
/// Returns lines for people.
std::vector<std::string> calibrate_file(const std::string& calibration, const std::string& queries,
                                        const CalibrateFileOptions& options, const Write& write);

}  // namespace tapegp
