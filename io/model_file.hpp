// Model files. Each kind of model can also be loaded as the kinds above it.
#pragma once

#include <concepts>
#include <iosfwd>

#include <tapegp/conformal/online_conformal.hpp>
#include <tapegp/tasks/fit/table_model.hpp>

namespace tapegp {

/// Where a model goes: a path, or a binary stream. A file is replaced whole or not at all.
struct ModelSink {
  ModelSink(std::convertible_to<std::string> auto name) : path(std::move(name)) {}
  ModelSink(std::ostream& to) : stream(&to) {}

  std::string path;
  std::ostream* stream = nullptr;
};

/// Where one comes from. A stream is left just after the model.
struct ModelSource {
  ModelSource(std::convertible_to<std::string> auto name) : path(std::move(name)) {}
  ModelSource(std::istream& from) : path("the stream"), stream(&from) {}

  std::string path;
  std::istream* stream = nullptr;
};

void save(const ModelSink& to, const Model& model);
void save(const ModelSink& to, const CalibratedModel& model);
void save(const ModelSink& to, const TableModel& model);

Model load_model(const ModelSource& from, const LoadOptions& options = {});
CalibratedModel load_calibrated_model(const ModelSource& from, const LoadOptions& options = {});
/// A calibrated model that was fitted to arrays gets the columns of a table with no header.
TableModel load_table_model(const ModelSource& from, const LoadOptions& options = {});

void save(const ModelSink& to, const OnlineConformal& calibration);
OnlineConformal load_online_conformal(const ModelSource& from);

}  // namespace tapegp
