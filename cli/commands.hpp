// What each command does, once its arguments are parsed.
#pragma once

#include <tapegp/tapegp.hpp>

namespace tapegp::cli {

/// What `study` and `fit` share.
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
  std::vector<ModelKind> models{ModelKind::ne_gp, ModelKind::ne_svgp};
};

struct FitArguments : TrainingArguments {
  std::string output;
  std::string calibration;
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
void info();

}  // namespace tapegp::cli
