#pragma once

#include <tapegp/models/corrections/committee.hpp>
#include <tapegp/models/corrections/ramps.hpp>

namespace tapegp {

/// A batch of networks on ramps of the inputs, one for each fold. Untrained, every output is 0.
class FoldNetworks {
 public:
  static constexpr Index folds = 5;
  /// What becomes of the outputs.
  using Head = std::function<Var(Var)>;

  struct Form {
    MlpOptions hidden;  ///< unset: SiLU, and no dropout
    std::vector<Ramps> ramps;
    Index outputs = 0;
  };

  /// Untrained, in f32, which is enough for training and twice as fast.
  FoldNetworks(Form form, const CommitteeOptions& where)
      : FoldNetworks(std::move(form), where, DType::f32, Index{1} << 32) {}
  /// In f64, so that a row's outputs do not depend on which rows come with it.
  FoldNetworks(Form form, std::span<const double> weights, const CommitteeOptions& where);

  /// Of what the head gives, row after row.
  [[nodiscard]] std::vector<double> mean_over_folds(MatrixView x, int threads, Index width,
                                                    const Head& head) const;
  [[nodiscard]] const Form& form() const { return form_; }
  [[nodiscard]] std::vector<double> weights() const {
    return read(parameters_.backend(), parameters_.values());
  }

  // For training.

  /// From `ramp_features`, a matrix of outputs for each fold.
  [[nodiscard]] Var operator()(Var features) const;
  /// The mean over the folds of the summed size of the gates, which are factors on the features. A penalty on
  /// it closes some.
  [[nodiscard]] Var open_gates(Tape& tape) const { return sum(abs(tape(gates_))) / folds; }
  /// Likewise, of the squares of the weights.
  [[nodiscard]] Var squared_weights(Tape& tape) const;
  [[nodiscard]] Parameters& parameters() { return parameters_; }

 private:
  struct Layer {
    Parameter weights, bias;
  };

  /// It will hold no more than `room` weights.
  FoldNetworks(Form form, const CommitteeOptions& where, DType dtype, Index room);

  Form form_;
  Device device_;
  Parameters parameters_;
  Parameter gates_;
  std::vector<Layer> layers_;
};

}  // namespace tapegp
