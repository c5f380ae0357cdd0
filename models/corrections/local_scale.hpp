#pragma once

#include <tapegp/models/corrections/committee.hpp>

namespace tapegp {

/// Learns where any model's errors are larger or smaller than its sd says.
class LocalScale {
 public:
  /// All that it keeps.
  struct Record : Committee::Record {
    double power = 0;
  };

  /// From predictions that did not see their own row's target, such as leave-one-out ones. These must not be
  /// the rows that calibrate.
  LocalScale(MatrixView x, std::span<const double> y, std::span<const double> mean,
             std::span<const double> sd, const CommitteeOptions& options = {});
  LocalScale(const Record& record, const CommitteeOptions& options)
      : log_scale_(record, 1, options), power_(record.power) {}

  /// What to multiply each sd by.
  [[nodiscard]] std::vector<double> factors(MatrixView x, std::span<const double> mean,
                                            std::span<const double> sd, int threads = 0) const;
  /// False if it found nothing that holds on unseen rows. Then every factor is 1.
  [[nodiscard]] bool varies() const { return !log_scale_.record().weights.empty(); }
  [[nodiscard]] Record record() const { return {log_scale_.record(), power_}; }

 private:
  Committee log_scale_;
  double power_;
};

}  // namespace tapegp
