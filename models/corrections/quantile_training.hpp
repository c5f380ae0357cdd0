#pragma once

#include <tapegp/models/corrections/quantile_network.hpp>
#include <tapegp/training/minimise.hpp>

namespace tapegp {

struct QuantileTraining {
  MlpOptions hidden;
  Index most_ramps = 0;  ///< for each input
  Index steps = 0;       ///< at most
  Index held = 0;        ///< how many of the last rows are in a fold: a multiple of the count of folds
  Index batch_size = 0;
  double learning_rate = 0;
  double detail_pace = 1;  ///< as in the network's form
  std::function<bool(const Progress&)> progress;
};

struct CrossFittedNetwork {
  std::shared_ptr<const QuantileNetwork> network;
  std::vector<double> out_of_fold;  ///< the quantiles of the held rows, row after row
  double late_gain = 0;             ///< the share of their loss that the second half of the steps took off
};

/// Each of its networks is blind to one fold, and together those tell them when to stop. The rows are in a
/// random order, and `weights` are of their losses, with a mean of about 1.
CrossFittedNetwork train_quantile_network(MatrixView x, std::span<const double> y,
                                          std::span<const double> weights, const QuantileTraining& training,
                                          const CommitteeOptions& where);

}  // namespace tapegp
