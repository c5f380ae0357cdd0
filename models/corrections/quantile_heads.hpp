#pragma once

#include <tapegp/models/corrections/committee.hpp>

namespace tapegp {

/// Two predicted quantiles of each row.
struct Band {
  std::vector<double> lower, upper;
};

/// Learns the α/2 and 1 − α/2 quantiles of the target around any model's mean and sd, which may be constants.
/// They carry no guarantee until the quantile score calibrates them.
class QuantileHeads {
 public:
  /// All that it keeps.
  struct Record : Committee::Record {
    double lower = 0, upper = 0;  ///< the quantiles of (y − mean) / sd, which the networks correct
  };

  /// From predictions that did not see their own row's target. These must not be the rows that calibrate.
  QuantileHeads(MatrixView x, std::span<const double> y, std::span<const double> mean,
                std::span<const double> sd, double alpha, const CommitteeOptions& options = {});
  QuantileHeads(const Record& record, const CommitteeOptions& options)
      : heads_(record, 2, options), lower_(record.lower), upper_(record.upper) {}

  [[nodiscard]] Band predict(MatrixView x, std::span<const double> mean, std::span<const double> sd,
                             int threads = 0) const;
  [[nodiscard]] Record record() const { return {heads_.record(), lower_, upper_}; }

 private:
  [[nodiscard]] double unit() const { return (upper_ - lower_) / 3; }

  Committee heads_;
  double lower_, upper_;
};

}  // namespace tapegp
