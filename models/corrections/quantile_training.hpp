#pragma once

#include <tapegp/models/corrections/cross_fitting.hpp>
#include <tapegp/models/corrections/quantile_network.hpp>

namespace tapegp {

struct CrossFittedNetwork {
  std::shared_ptr<const QuantileNetwork> network;
  OutOfFold out_of_fold;
};

/// `weights` are as in NetworkTask, and `detail_pace` as in the network's form.
CrossFittedNetwork train_quantile_network(MatrixView x, std::span<const double> y,
                                          std::span<const double> weights, const NetworkTraining& training,
                                          double detail_pace, const CommitteeOptions& where);

}  // namespace tapegp
