// Intervals for any model's predictions, from two tables.
#pragma once

#include <tapegp/conformal/online_conformal.hpp>
#include <tapegp/conformal/promise.hpp>
#include <tapegp/data/table.hpp>
#include <tapegp/models/corrections/committee.hpp>

namespace tapegp {

struct CalibrateOptions {
  PredictOptions predict;
  std::optional<Score> score;  ///< unset: normalized if there is an sd, and else absolute

  // Columns.
  std::string target = "y", mean = "mean", lower = "lower", upper = "upper";
  std::string sd;  ///< empty: `sd`, if there is one
  std::string group, weight;
  std::vector<std::string> shift;  ///< inputs to learn weights from

  Index bins = 0;
  std::optional<Online> online;
  OnlineOptions steering;  ///< its step and window
  CommitteeOptions learning;
  std::optional<TargetRange> target_range;  ///< what the target can be
};

/// What the name of a class's column of probabilities starts with, before its label.
constexpr std::string_view probability_prefix = "p_";

/// Throws OptionError for options that do not go together.
void validate(const CalibrateOptions& options);

/// All that an online calibration keeps from one run to the next.
struct OnlineRecord {
  OnlineConformal::State state;
  std::vector<double> counted;  ///< the key of each row whose target it has had, in order
  Index first_rows = 0;         ///< how many of those it started from
};

/// An online calibration that goes on from one run to the next, and so must count each row once.
struct OnlineHistory {
  std::string name;                    ///< for messages
  std::optional<OnlineRecord> record;  ///< none at first. It is brought up to date
};

struct CalibratedTable : Intervals {
  Score score = Score::normalized;
  Promise promise;                    ///< of a calibration that is not online
  std::vector<double> y;              ///< NaN where there is none, or it was counted before
  Division groups;                    ///< group × bin
  std::vector<std::string> flags;     ///< empty, unless rows were counted before
  std::vector<std::string> labels;    ///< of any classes
  std::vector<double> probabilities;  ///< of those, row after row
};

/// For the rows of `queries` that are data. Both tables have the columns that the options name.
CalibratedTable calibrate(const Table& held_out, Table queries, const CalibrateOptions& options,
                          OnlineHistory* history = nullptr);

}  // namespace tapegp
