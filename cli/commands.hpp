// What each command does, once its arguments are parsed.
#pragma once

#include <tapegp/tapegp.hpp>
#include <tapegp/tasks/anomaly_table.hpp>
#include <tapegp/tasks/calibrate.hpp>

namespace tapegp::cli {

/// What the commands that train share.
struct TrainingArguments {
  std::string data;
  std::string report;
  bool json = false;
  TableOptions table;
  ModelOptions model;
  StudyOptions study;
};

struct StudyArguments : TrainingArguments {
  std::string splits;
  std::vector<ModelKind> models;  ///< empty: the usual ones for the target
};

struct FitArguments : TrainingArguments {
  std::string output;
  std::string calibration;
  std::string shift;
  double checkpoint_seconds = 30;
};

struct AnomalyArguments : TrainingArguments {
  std::string queries;
  std::string calibration;
  std::vector<std::string> keep;
  Unusual what = Unusual::target;
  AnomalyOptions rates;
};

struct ForecastArguments : TrainingArguments {
  ForecastOptions options;
  SeriesColumns columns;
  bool names_lag_model = false;
};

struct CalibrateArguments {
  std::string calibration;
  std::string queries;
  std::string state;  ///< a file that an online calibration resumes from, if it exists, and is saved to
  std::vector<std::string> keep;
  FileOptions file;
  std::vector<double> not_missing;
  CalibrateOptions options;
};

struct PredictArguments {
  std::string model;
  std::string data;
  LoadOptions load;
  PredictFileOptions options;
};

void study(const StudyArguments& arguments);
void fit(const FitArguments& arguments);
void predict(const PredictArguments& arguments);
void calibrate(const CalibrateArguments& arguments);
void forecast(const ForecastArguments& arguments);
void anomalies(const AnomalyArguments& arguments);
void info();

}  // namespace tapegp::cli
