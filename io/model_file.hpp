// Model files. Each kind of model can also be loaded as the kinds above it.
#pragma once

#include <tapegp/conformal/online_conformal.hpp>
#include <tapegp/io/table_model.hpp>

namespace tapegp {

void save(const std::string& path, const Model& model);
void save(const std::string& path, const CalibratedModel& model);
void save(const std::string& path, const TableModel& model);

Model load_model(const std::string& path, const LoadOptions& options = {});
CalibratedModel load_calibrated_model(const std::string& path, const LoadOptions& options = {});
/// A calibrated model that was fitted to arrays gets the columns of a table with no header.
TableModel load_table_model(const std::string& path, const LoadOptions& options = {});

void save(const std::string& path, const OnlineConformal& calibration);
OnlineConformal load_online_conformal(const std::string& path);

}  // namespace tapegp
