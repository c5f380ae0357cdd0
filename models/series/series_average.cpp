#include <algorithm>
#include <cmath>

#include <tapegp/models/series/series_average.hpp>

namespace tapegp {
namespace {

/// The mean and variance of the mixture of members, for one series on one scale.
class Mixture {
 public:
  /// `origins` are rows of the block, rising. `shares` are the scale's weights there.
  Mixture(const HostBlock& block, const HostColumn& column, std::span<const Index> origins,
          std::span<const MemberWeights> weighed, std::span<const double> shares)
      : horizon_(block.reach - block.rows),
        weights_(origins.size()),
        means_(origins.size() * horizon_),
        squares_(means_) {
    std::vector<double> mean(block.reach);
    for (Index member = 0; member < block.members; ++member) {
      const auto counts = [&](Index i) { return weighed[i].weights[member] * shares[i] > negligible; };
      Index used = std::ssize(origins);
      while (used > 0 && !counts(used - 1)) --used;
      if (used == 0) continue;
      const Index end = origins[used - 1] + 1 + horizon_;
      for (Index row = 0; row < end; ++row) mean[row] = column.mean(row, member);
      for (Index row = 0, i = 0; i < used; ++row) {
        const Index own = (member * block.rows + row) * block.reach;
        const double innovation = column.innovations(row, member);
        for (Index later = std::max(row, origins[0]) + 1; later < end; ++later)
          mean[later] += block.loadings[own + later] * innovation;
        if (row < origins[i]) continue;
        if (counts(i))
          add(i, weighed[i].weights[member], &mean[row + 1], weighed[i].noises[member],
              &block.variances[own + row + 1]);
        ++i;
      }
    }
  }

  [[nodiscard]] bool has(Index origin) const { return weights_[origin] > 0; }
  [[nodiscard]] double mean(Index origin, Index step) const {
    return means_[origin * horizon_ + step] / weights_[origin];
  }
  [[nodiscard]] double sd(Index origin, Index step) const {
    const double centre = mean(origin, step);
    return std::sqrt(std::max(0.0, squares_[origin * horizon_ + step] / weights_[origin] - centre * centre));
  }

 private:
  static constexpr double negligible = 1e-4;

  void add(Index origin, double weight, const double* mean, double noise, const double* variance) {
    weights_[origin] += weight;
    double* const means = &means_[origin * horizon_];
    double* const squares = &squares_[origin * horizon_];
    for (Index step = 0; step < horizon_; ++step) {
      means[step] += weight * mean[step];
      squares[step] += weight * (mean[step] * mean[step] + noise * variance[step]);
    }
  }

  Index horizon_;
  std::vector<double> weights_, means_, squares_;
};

}  // namespace

SeriesAverage::SeriesAverage(const Series& series, RollingForecasts& out, const TimeScales& scales,
                             Index members)
    : start_(series.start()),
      scaled_(std::span(series.y).subspan(start_, out.origins.back() + 1 - start_),
              FadingSums::forgetting(scales)),
      squares_(scale_count, {scales, members}),
      out_(&out) {}

std::span<const Index> SeriesAverage::origins_in(const HostBlock& block) const {
  return {std::ranges::lower_bound(out_->origins, start_ + block.first),
          std::ranges::lower_bound(out_->origins, start_ + block.first + block.rows)};
}

void SeriesAverage::observe(const HostBlock& block, std::span<const HostColumn> columns) {
  std::vector<Index> origins;
  for (const Index origin : origins_in(block)) origins.push_back(origin - start_ - block.first);
  std::array<std::vector<MemberWeights>, scale_count> weighed;
  for (Index k = 0; k < scale_count; ++k) {
    const MatrixView innovations = columns[k].innovations;
    for (Index row = 0; row < block.rows; ++row) {
      squares_[k].add([&](Index member) { return innovations(row, member) * innovations(row, member); });
      if (!std::ranges::binary_search(origins, row)) continue;
      MemberWeights& found = weighed.at(k).emplace_back(
          weigh_members(squares_[k].sums(), block.log_sds[row], block.rows_seen[row]));
      found.evidence += evidence_temperature * scaled_.log_jacobian(series_scales.at(k), block.first + row);
    }
  }
  if (!origins.empty()) fill_bands(block, columns, origins, weighed);
}

void SeriesAverage::fill_bands(const HostBlock& block, std::span<const HostColumn> columns,
                               std::span<const Index> origins,
                               std::span<const std::vector<MemberWeights>> weighed) const {
  const Index horizon = block.reach - block.rows;
  const std::span bands =
      std::span(out_->bands).subspan((origins_in(block).data() - out_->origins.data()) * horizon);
  std::vector<double> best(origins.size(), -HUGE_VAL), totals(origins.size());
  for (const std::vector<MemberWeights>& of_scale : weighed) {
    for (std::size_t i = 0; i < best.size(); ++i) best[i] = std::max(best[i], of_scale[i].evidence);
  }
  for (Index k = 0; k < scale_count; ++k) {
    std::vector<double> shares;
    for (std::size_t i = 0; i < best.size(); ++i)
      shares.push_back(std::exp(weighed[k][i].evidence - best[i]));
    const Mixture mixture(block, columns[k], origins, weighed[k], shares);
    for (Index i = 0; i < std::ssize(origins); ++i) {
      if (!mixture.has(i)) continue;
      totals[i] += shares[i];
      const double pull = shares[i] / totals[i];  // of a running mean
      const auto restored = [&](double value) {
        return scaled_.restored(series_scales.at(k), value, block.first + origins[i]);
      };
      for (Index step = 0; step < horizon; ++step) {
        const double mean = mixture.mean(i, step), sd = mixture.sd(i, step);
        const double reach = block.half_widths[origins[i]] * sd;
        OwnForecast& band = bands[i * horizon + step];
        const double centre = scaled_.centre(series_scales.at(k), mean, sd, block.first + origins[i]);
        band.mean += pull * (centre - band.mean);
        band.lower += pull * (restored(mean - reach) - band.lower);
        band.upper += pull * (restored(mean + reach) - band.upper);
      }
    }
  }
}

}  // namespace tapegp
