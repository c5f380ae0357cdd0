#pragma once

#include <tapegp/models/corrections/fold_networks.hpp>
#include <tapegp/training/minimise.hpp>

namespace tapegp {

struct NetworkTraining {
  MlpOptions hidden;
  Index most_ramps = 0;  ///< for each input
  Index steps = 0;       ///< at most
  Index held = 0;        ///< how many of the last rows are in a fold: a multiple of the count of folds
  Index batch_size = 0;
  double learning_rate = 0;
  double gate_price = 1;    ///< of each open gate, against the summed loss
  double weight_price = 0;  ///< likewise, of the squared weights
  std::function<bool(const Progress&)> progress;
};

/// What networks learn.
struct NetworkTask {
  MatrixView x;
  std::span<const double> y;
  std::span<const double> weights;  ///< of the rows' losses, with a mean of about 1
  FoldNetworks::Head head;
  std::function<Var(Var predicted, Var y)> loss;  ///< of each row
};

struct OutOfFold {
  std::vector<double> predicted;  ///< of the held rows, row after row
  double late_gain = 0;           ///< the share of their loss that the second half of the steps took off
};

/// Each network is blind to one fold, and together those tell them when to stop. The rows are in a random
/// order.
OutOfFold cross_fit(FoldNetworks& networks, const NetworkTask& task, const NetworkTraining& training,
                    std::uint64_t seed);

}  // namespace tapegp
