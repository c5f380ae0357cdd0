#pragma once

#include <tapegp/models/mlp.hpp>
#include <tapegp/models/scaler.hpp>

namespace tapegp {

struct LocalScaleOptions {
  Device device = Device::cpu;
  int threads = 0;
  std::uint64_t seed = 42;
};

/// Learns where any model's errors are larger or smaller than its sd says.
class LocalScale {
 public:
  /// All that it keeps.
  struct Record {
    std::vector<Scaler> features;  ///< of the inputs, the mean and log sd
    std::vector<double> weights;
    double power = 0;
  };

  /// From predictions that did not see their own row's target, such as leave-one-out ones. These must not be
  /// the rows that calibrate.
  LocalScale(MatrixView x, std::span<const double> y, std::span<const double> mean,
             std::span<const double> sd, const LocalScaleOptions& options = {});
  LocalScale(Record record, const LocalScaleOptions& options);

  /// What to multiply each sd by.
  [[nodiscard]] std::vector<double> factors(MatrixView x, std::span<const double> mean,
                                            std::span<const double> sd, int threads = 0) const;
  /// False if it found nothing that holds on unseen rows. Then every factor is 1.
  [[nodiscard]] bool varies() const { return !record_.weights.empty(); }
  [[nodiscard]] const Record& record() const { return record_; }

 private:
  Record record_;
  Device device_;
  Parameters parameters_;
  Mlp networks_;
};

}  // namespace tapegp
