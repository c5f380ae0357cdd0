#pragma once

#include <tapegp/models/corrections/committee.hpp>
#include <tapegp/models/corrections/ramps.hpp>

namespace tapegp {

class Archive;

/// A batch of networks, one for each fold, that give the quantiles at a QuantileCurve's knots, in order.
/// Untrained, they give every row the same.
class QuantileNetwork {
 public:
  static constexpr Index folds = 5;

  /// All that shapes it.
  struct Form {
    MlpOptions hidden;  ///< unset: SiLU, and no dropout
    std::vector<Ramps> ramps;
    double unit = 1;            ///< of the target
    std::vector<double> start;  ///< the quantiles that it starts with, in that unit
    double detail_pace = 1;  ///< a factor on all outputs but the scale, so that they are learnt more slowly
  };
  /// Untrained, in f32, which is enough for training and twice as fast.
  QuantileNetwork(Form form, const CommitteeOptions& where)
      : QuantileNetwork(std::move(form), where, DType::f32, Index{1} << 32) {}
  /// In f64, so that a row's quantiles do not depend on which rows come with it.
  QuantileNetwork(Form form, std::span<const double> weights, const CommitteeOptions& where);
  static std::shared_ptr<const QuantileNetwork> load(Archive archive, const CommitteeOptions& where);
  void save(Archive archive) const;

  /// The mean over the folds, row after row.
  [[nodiscard]] std::vector<double> quantiles(MatrixView x, int threads) const;

  // For training.

  /// From `ramp_features`, a matrix of rows × knots for each fold, in the form's unit.
  [[nodiscard]] Var operator()(Var features) const;
  /// A factor for each feature, which an L1 penalty can close.
  [[nodiscard]] Parameter gates() const { return gates_; }
  [[nodiscard]] Parameters& parameters() { return parameters_; }
  [[nodiscard]] const Form& form() const { return form_; }

 private:
  struct Layer {
    Parameter weights, bias;
  };

  /// It will hold no more than `room` weights.
  QuantileNetwork(Form form, const CommitteeOptions& where, DType dtype, Index room);

  Form form_;
  Device device_;
  Parameters parameters_;
  Arena arena_;
  Parameter gates_;
  std::vector<Layer> layers_;
  Tensor outputs_to_log_gaps_, gaps_to_quantiles_;
};

}  // namespace tapegp
