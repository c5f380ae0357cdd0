#pragma once

#include <tapegp/data/quantile_curve.hpp>
#include <tapegp/models/corrections/fold_networks.hpp>

namespace tapegp {

class Archive;

/// Turns a network's outputs into the quantiles at a QuantileCurve's knots, in order. Outputs of 0 give
/// `start`.
class QuantileHead {
 public:
  /// The median, the log of a scale for all the gaps between quantiles, and the log of each gap's own.
  static constexpr Index outputs = 2 + (QuantileCurve::knots - 1);

  QuantileHead(std::span<const double> start, double detail_pace, const CommitteeOptions& where, DType dtype);
  Var operator()(Var values) const;

 private:
  double median_ = 0, detail_pace_;
  Arena arena_;
  Tensor outputs_to_log_gaps_, gaps_to_quantiles_;
};

/// Trained networks with that head.
class QuantileNetwork {
 public:
  /// All that shapes it.
  struct Form {
    MlpOptions hidden;
    std::vector<Ramps> ramps;
    double unit = 1;            ///< of the target
    std::vector<double> start;  ///< the quantiles that it starts with, in that unit
    double detail_pace = 1;  ///< a factor on all outputs but the scale, so that they are learnt more slowly
  };

  QuantileNetwork(Form form, std::span<const double> weights, const CommitteeOptions& where);
  static std::shared_ptr<const QuantileNetwork> load(Archive archive, const CommitteeOptions& where);
  void save(Archive archive) const;

  /// The mean over the folds, row after row.
  [[nodiscard]] std::vector<double> quantiles(MatrixView x, int threads) const;

 private:
  Form form_;
  FoldNetworks networks_;
  QuantileHead head_;
};

}  // namespace tapegp
