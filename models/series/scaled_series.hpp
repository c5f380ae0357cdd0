// A series on each of the scales that its errors may be even on.
#pragma once

#include <array>
#include <span>
#include <vector>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

enum class SeriesScale : std::uint8_t { plain, root, logarithm };
constexpr std::array series_scales{SeriesScale::plain, SeriesScale::root, SeriesScale::logarithm};
constexpr Index scale_count = std::ssize(series_scales);

/// Values on a scale are differences from the first, which must be known.
class ScaledSeries {
 public:
  /// In `log_jacobian`, a row counts `forgetting` times as much as the next.
  ScaledSeries(std::span<const double> y, double forgetting);

  /// 0 for a gap, beyond the last row, and where the scale does not reach.
  [[nodiscard]] double at(SeriesScale scale, Index row) const;
  /// What makes the scale's likelihood of the rows up to that one comparable with the others'. It is −∞ once
  /// a value lies where the scale does not reach.
  [[nodiscard]] double log_jacobian(SeriesScale scale, Index row) const;
  /// A value in the series' own units, as forecast after that row.
  [[nodiscard]] double restored(SeriesScale scale, double value, Index row) const;
  /// The point forecast, from a mean and an sd on the scale.
  [[nodiscard]] double centre(SeriesScale scale, double mean, double sd, Index row) const;

 private:
  struct SoFar {
    double lowest, highest;
    double log_sum;  ///< of the values after the first
  };

  std::span<const double> y_;
  double unit_ = 1;
  std::array<double, series_scales.size()> first_{};
  std::vector<SoFar> so_far_;
};

}  // namespace tapegp
