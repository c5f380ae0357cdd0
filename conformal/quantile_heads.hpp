#pragma once

#include <tapegp/conformal/intervals.hpp>
#include <tapegp/models/committee.hpp>

namespace tapegp {

/// Learns the α/2 and 1 − α/2 quantiles of the target around any model's mean and sd, which may be constants.
/// They carry no guarantee until the quantile score calibrates them.
class QuantileHeads {
 public:
  /// All that it keeps.
  struct Record : Committee::Record {
    Interval overall{};  ///< the quantiles of (y − mean) / sd, which the networks correct
  };

  /// From predictions that did not see their own row's target. These must not be the rows that calibrate.
  QuantileHeads(MatrixView x, std::span<const double> y, std::span<const double> mean,
                std::span<const double> sd, double alpha, const CommitteeOptions& options = {});
  QuantileHeads(const Record& record, const CommitteeOptions& options)
      : heads_(record, 2, options), overall_(record.overall) {}

  [[nodiscard]] Intervals predict(MatrixView x, std::span<const double> mean, std::span<const double> sd,
                                  int threads = 0) const;
  [[nodiscard]] Record record() const { return {heads_.record(), overall_}; }

 private:
  [[nodiscard]] double unit() const { return (overall_.upper - overall_.lower) / 3; }

  Committee heads_;
  Interval overall_;
};

}  // namespace tapegp
