// What each command does, once its arguments are parsed.
#pragma once

#include <tapegp/tapegp.hpp>

namespace tapegp::cli {

struct StudyArguments {
  std::string data;
  std::string splits;
  std::vector<ModelKind> models{ModelKind::ne_gp, ModelKind::ne_svgp};
  std::string kernel = "rbf";
  bool json = false;
  TableOptions table;
  ModelOptions model;
  StudyOptions study;
};

void study(const StudyArguments& arguments);
void info();

}  // namespace tapegp::cli
