// Internal: a trained model as plain values, from which it can be made again.
#pragma once

#include <tapegp/models/local_scale.hpp>
#include <tapegp/models/model.hpp>
#include <tapegp/models/partition.hpp>

namespace tapegp {

struct RegressorRecord {
  ModelKind model = ModelKind::gp;
  std::string kernel;  ///< empty if it is the user's own
  Mean mean = Mean::constant;
  MlpOptions mlp;
  Index inducing = 0;
  bool warp = false;
  bool noise_head = false;
  Index neighbours = 0;
  Index leaf_size = 1;
  Standardise standardise;
  DType dtype = DType::f64;
  std::vector<Scaler> inputs;
  Scaler target;
  std::vector<double> spreads;                            ///< that the kernel was told of
  std::vector<double> classes;                            ///< of an ordinal target
  std::map<std::string, std::vector<double>> parameters;  ///< as stored
  StandardRows rows;                                      ///< none for an SVGP
};

struct MemberRecord {
  RegressorRecord regressor;
  std::vector<StandardRows> added;  ///< by each call of with_rows
  int threads = 0;  ///< that conditioned on the rows; another count could change the last bits
  TrainingSummary training;
  std::optional<LocalScale::Record> scale;
  double weight = 1;
  double sd_weight = 1;
  std::optional<Partition::Record> cuts;  ///< of a tree
};

struct ModelRecord {
  std::vector<MemberRecord> members;
  Index rows = 0;
  std::vector<Extent> extents;
  std::string choice;
  std::vector<Outlier> outliers;
  bool free_of_noise = false;
};

}  // namespace tapegp
