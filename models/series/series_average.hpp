// One series' forecasts, as the average over members and scales.
#pragma once

#include <tapegp/models/series/member_evidence.hpp>
#include <tapegp/models/series/scaled_series.hpp>
#include <tapegp/models/series/structural.hpp>

namespace tapegp {

/// What all series of a batch share in one block, on the host.
struct HostBlock {
  Index first, rows, reach, members;
  std::vector<double> rows_seen;             ///< after each row, and not yet forgotten
  std::vector<std::vector<double>> log_sds;  ///< after each row, each member's sum
  std::vector<double> half_widths;           ///< after each row: of an interval, in sds
  std::vector<double> loadings, variances;   ///< of the outlook
};

/// One series on one scale in that block: a column for each member.
struct HostColumn {
  MatrixView innovations, mean;
};

class SeriesAverage {
 public:
  SeriesAverage(const Series& series, RollingForecasts& out, const TimeScales& scales, Index members);

  [[nodiscard]] const ScaledSeries& scaled() const { return scaled_; }
  [[nodiscard]] bool ends_before(Index row) const { return out_->origins.back() < start_ + row; }
  [[nodiscard]] std::span<const Index> origins_in(const HostBlock& block) const;

  /// Takes the next block, with a column for each scale, and writes the bands of its origins. Without any, it
  /// needs no means.
  void observe(const HostBlock& block, std::span<const HostColumn> columns);

 private:
  /// Averages the scales' quantiles, each by its evidence.
  void fill_bands(const HostBlock& block, std::span<const HostColumn> columns, std::span<const Index> origins,
                  std::span<const std::vector<MemberWeights>> weighed) const;

  Index start_;
  ScaledSeries scaled_;
  std::vector<FadingSums> squares_;  ///< of the innovations, on each scale
  RollingForecasts* out_;
};

}  // namespace tapegp
