#pragma once

#include <tapegp/data/scaler.hpp>
#include <tapegp/models/features/mlp.hpp>

namespace tapegp {

struct CommitteeOptions {
  Device device = Device::cpu;
  int threads = 0;
  std::uint64_t seed = 42;
};

/// Small networks that learn a correction from −4 to 4, for any loss. They train as one batch, each blind to
/// one fold of the rows, so that every row can judge when to stop.
class Committee {
 public:
  /// All that it keeps.
  struct Record {
    std::vector<Scaler> features;
    std::vector<double>
        weights;  ///< none if it found nothing that holds on unseen rows; then every output is 0
  };
  /// Each row's loss, as a column of about unit size.
  using Misfit = std::function<Var(Var outputs, Var targets)>;
  /// The features of some rows, column by column.
  using Features = std::function<std::vector<double>(Index first, Index count)>;

  Committee(Record record, Index outputs, const CommitteeOptions& options);

  /// Returns how far the mean misfit of unseen rows fell below that of outputs of 0.
  double learn(MatrixView features, MatrixView targets, const Misfit& misfit, std::uint64_t seed,
               Index least_steps = 0);
  /// The networks' mean, column by column.
  [[nodiscard]] std::vector<double> outputs(Index rows, Index columns, const Features& features,
                                            int threads) const;
  [[nodiscard]] const Record& record() const { return record_; }

 private:
  Record record_;
  Index outputs_;
  Device device_;
  Parameters parameters_;
  Mlp networks_;
};

/// The inputs, the mean and log sd: what a committee sees of a prediction.
Committee::Features prediction_features(MatrixView x, std::span<const double> mean,
                                        std::span<const double> sd);

}  // namespace tapegp
