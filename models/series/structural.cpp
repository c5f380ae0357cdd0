#include <boost/math/distributions/students_t.hpp>

#include <atomic>
#include <numeric>

#include <tapegp/data/dataset.hpp>
#include <tapegp/data/scaler.hpp>
#include <tapegp/engine/interruption.hpp>
#include <tapegp/models/series/block_cholesky.hpp>
#include <tapegp/models/series/member_evidence.hpp>
#include <tapegp/models/series/scaled_series.hpp>
#include <tapegp/models/series/structural.hpp>

namespace tapegp {
namespace {

constexpr Index most_terms_of_short_blocks = 48;  // with more, longer blocks make faster products
constexpr Index scale_count = std::ssize(series_scales);

/// All that a factorisation depends on, but for the length. Rows count from the first value.
struct Design {
  Design(const Series& series, Index length, std::span<const Index> known) : scales(series.seasons, length) {
    const Index start = series.start();
    gaps = places_where(length, [&](Index row) { return std::isnan(series.y[start + row]); });
    for (const Index j : known) {
      std::vector<double>& column = inputs.emplace_back();
      for (Index row = start; row < series.rows(); ++row) column.push_back(series.input(row, j));
      std::vector<double> present = column;
      std::erase_if(present, [](double value) { return std::isnan(value); });
      const Scaler scaler = present.empty() ? Scaler() : Scaler::of(row_major(present, 1));
      for (double& value : column) value = std::isnan(value) ? 0 : scaler.standardise(value);
    }
  }
  auto operator<=>(const Design&) const = default;

  TimeScales scales;
  std::vector<Index> gaps;
  std::vector<std::vector<double>> inputs;
};

/// A block's results, on the host: each is a batch of column-major matrices.
struct HostBlock {
  Index rows, reach, columns, members;
  std::vector<double> innovations, mean, loadings, variances;
  MemberWeights weighed;
};

/// The mean and variance of the mixture of members, for one series on one scale.
class Mixture {
 public:
  /// `origins` are rows of the block, rising. `shares` are the scale's weights there.
  Mixture(const HostBlock& block, Index column, std::span<const Index> origins,
          std::span<const double> shares, Index horizon)
      : horizon_(horizon), weights_(origins.size()), means_(origins.size() * horizon), squares_(means_) {
    std::vector<double> mean(block.reach);
    for (Index member = 0; member < block.members; ++member) {
      const Index entry = member * block.columns + column;
      const auto weight = [&](Index i) { return block.weighed.weights[entry * block.rows + origins[i]]; };
      const auto counts = [&](Index i) { return weight(i) * shares[i] > negligible; };
      Index used = std::ssize(origins);
      while (used > 0 && !counts(used - 1)) --used;
      if (used == 0) continue;
      const Index end = origins[used - 1] + 1 + horizon;
      std::copy_n(&block.mean[entry * block.reach], end, mean.begin());
      for (Index row = 0, i = 0; i < used; ++row) {
        const Index own = (member * block.rows + row) * block.reach;
        const double innovation = block.innovations[entry * block.rows + row];
        for (Index later = row + 1; later < end; ++later)
          mean[later] += block.loadings[own + later] * innovation;
        if (row < origins[i]) continue;
        if (counts(i))
          add(i, weight(i), &mean[row + 1], block.weighed.noises[entry * block.rows + row],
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

/// One series of a batch.
struct Lane {
  Index start;
  ScaledSeries scaled;
  RollingForecasts* out;

  /// Those of its origins that lie in a block.
  [[nodiscard]] std::span<const Index> origins_in(Index first, Index rows) const {
    return {std::ranges::lower_bound(out->origins, start + first),
            std::ranges::lower_bound(out->origins, start + first + rows)};
  }
};

/// Averages the scales' quantiles, each by its evidence. `reaches` are the intervals' half-widths, in sds.
void fill_bands(const Lane& lane, Index place, const HostBlock& block, Index first,
                std::span<const double> reaches) {
  const Index horizon = block.reach - block.rows;
  const std::span own = lane.origins_in(first, block.rows);
  std::vector<Index> origins;
  std::array<std::vector<double>, scale_count> shares;
  for (const Index origin : own) {
    const Index row = origins.emplace_back(origin - lane.start - first);
    std::array<double, scale_count> evidence{};
    for (Index k = 0; k < scale_count; ++k)
      evidence.at(k) =
          block.weighed.evidence[(place * scale_count + k) * block.rows + row] +
          MemberEvidence::temperature * lane.scaled.log_jacobian(series_scales.at(k), first + row);
    const double best = std::ranges::max(evidence);
    for (Index k = 0; k < scale_count; ++k) shares.at(k).push_back(std::exp(evidence.at(k) - best));
  }
  OwnForecast* const bands = lane.out->bands.data() + (own.data() - lane.out->origins.data()) * horizon;
  std::vector<double> totals(origins.size());
  for (Index k = 0; k < scale_count; ++k) {
    const Mixture mixture(block, place * scale_count + k, origins, shares.at(k), horizon);
    for (Index i = 0; i < std::ssize(origins); ++i) {
      if (!mixture.has(i)) continue;
      totals[i] += shares.at(k)[i];
      const double pull = shares.at(k)[i] / totals[i];  // of a running mean
      const auto restored = [&](double value) {
        return lane.scaled.restored(series_scales.at(k), value, first + origins[i]);
      };
      for (Index step = 0; step < horizon; ++step) {
        const double mean = mixture.mean(i, step), sd = mixture.sd(i, step);
        OwnForecast& band = bands[i * horizon + step];
        band.mean += pull * (restored(mean) - band.mean);
        band.lower += pull * (restored(mean - reaches[origins[i]] * sd) - band.lower);
        band.upper += pull * (restored(mean + reaches[origins[i]] * sd) - band.upper);
      }
    }
  }
}

/// Series of one design, forecast together.
class SeriesBatch {
 public:
  SeriesBatch(const Design& design, Index length, const StructuralOptions& options)
      : design_(design),
        options_(options),
        length_(length),
        structure_(design.scales, length, std::ssize(design.inputs), options.horizon),
        rows_(structure_.terms() > most_terms_of_short_blocks ? 64 : 32) {}

  void add(const Series& series, RollingForecasts& out) {
    const Index start = series.start();
    lanes_.push_back({start,
                      {std::span(series.y).subspan(start, out.origins.back() + 1 - start),
                       MemberEvidence::forgetting(design_.scales)},
                      &out});
  }

  /// `done` is told the share of the rows that each block held.
  void run(Backend& backend, const std::function<void(double)>& done) {
    const Parameters none(backend);
    Tape tape(none, backend, Tape::Mode::prediction);
    const Index columns = scale_count * std::ssize(lanes_), reach = rows_ + options_.horizon;
    BlockCholesky gp(tape, structure_, rows_, options_.horizon, columns);
    MemberEvidence evidence(tape, design_.scales, rows_, columns, structure_.members());
    for (Index first = 0; first < length_; first += rows_) {
      Interruption::poll();
      tape.rewind();
      const std::vector<double> observed = observed_rows(first);
      gp.condition(tape.constant(column_major(features(first), structure_.terms())),
                   tape.constant(column_major(observed, 1)),
                   tape.constant(column_major(targets(first), columns)));
      evidence.observe(gp.innovations(), gp.log_sds(), observed);
      if (std::ranges::any_of(lanes_,
                              [&](const Lane& lane) { return !lane.origins_in(first, rows_).empty(); })) {
        const BlockCholesky::Outlook outlook = gp.outlook();
        const HostBlock block{rows_,
                              reach,
                              columns,
                              structure_.members(),
                              gp.innovations().read(),
                              outlook.mean.read(),
                              outlook.loadings.read(),
                              outlook.variances.read(),
                              evidence.weigh()};
        const std::vector<double> half_widths = reaches(block.weighed.rows_seen);
        for (Index place = 0; place < std::ssize(lanes_); ++place)
          fill_bands(lanes_[place], place, block, first, half_widths);
      }
      gp.finish_block();
      evidence.finish_block();
      done(static_cast<double>(std::min(rows_, length_ - first)) / static_cast<double>(length_));
    }
  }

 private:
  [[nodiscard]] std::vector<double> observed_rows(Index first) const {
    std::vector<double> observed;
    for (Index row = first; row < first + rows_; ++row)
      observed.push_back(std::ranges::binary_search(design_.gaps, row) ? 0 : 1);
    return observed;
  }

  [[nodiscard]] std::vector<double> features(Index first) const {
    const Index end = first + rows_ + options_.horizon;
    std::vector<double> values;
    for (Index term = 0; term < structure_.terms_of_time(); ++term) {
      for (Index row = first; row < end; ++row) values.push_back(structure_.feature(term, row));
    }
    for (const std::vector<double>& input : design_.inputs) {
      for (Index row = first; row < end; ++row) values.push_back(row < std::ssize(input) ? input[row] : 0);
    }
    return values;
  }

  [[nodiscard]] std::vector<double> targets(Index first) const {
    std::vector<double> values;
    for (const Lane& lane : lanes_) {
      for (const SeriesScale scale : series_scales) {
        for (Index row = first; row < first + rows_; ++row) values.push_back(lane.scaled.at(scale, row));
      }
    }
    return values;
  }

  /// With the noise integrated out, errors follow Student's t. Real ones keep heavy tails, however many rows.
  [[nodiscard]] std::vector<double> reaches(std::span<const double> rows_seen) const {
    constexpr double most_degrees_of_freedom = 8;
    std::vector<double> found;
    for (const double rows : rows_seen) {
      const boost::math::students_t errors(std::clamp(rows, 1.0, most_degrees_of_freedom));
      found.push_back(quantile(complement(errors, options_.alpha / 2)));
    }
    return found;
  }

  const Design& design_;
  const StructuralOptions& options_;
  Index length_;
  Structure structure_;
  Index rows_;  ///< of a block
  std::vector<Lane> lanes_;
};

}  // namespace

void forecast_structurally(std::span<const Series> series, std::span<RollingForecasts> forecasts,
                           const StructuralOptions& options) {
  std::vector<Design> designs;
  std::vector<Index> lengths;
  for (std::size_t i = 0; i < series.size(); ++i) {
    lengths.push_back(forecasts[i].origins.empty() ? 0 : forecasts[i].origins.back() + 1 - series[i].start());
    designs.emplace_back(series[i], lengths[i], options.inputs);
    forecasts[i].bands.assign(forecasts[i].origins.size() * options.horizon, {});
  }
  std::vector<Index> order =
      places_where(std::ssize(series), [&](Index i) { return !forecasts[i].origins.empty(); });
  sort_places(order, [&](Index i) { return std::tie(designs[i], lengths[i]); });

  // A batch shares its factorisations. A larger one would leave the cache, or with a long horizon, the
  // memory.
  const Index most_series = std::clamp<Index>(2000 / options.horizon, 1, 32);
  constexpr Index bytes_for_each_series = Index{1} << 20;
  std::atomic<double> done = 0;
  const auto run = [&](Backend& lane, Index first, Index count) {
    for (std::span rest = std::span(order).subspan(first, count); !rest.empty();) {
      const Index alike =
          std::ranges::find_if(rest, [&](Index i) { return designs[i] != designs[rest[0]]; }) - rest.begin();
      const std::span chosen = rest.first(std::min(alike, most_series));
      SeriesBatch batch(designs[rest[0]], lengths[chosen.back()], options);
      for (const Index i : chosen) batch.add(series[i], forecasts[i]);
      batch.run(lane, [&](double share) {
        const double total = done +=
            share * static_cast<double>(chosen.size()) / static_cast<double>(order.size());
        if (options.progress) options.progress(total);
      });
      rest = rest.subspan(chosen.size());
    }
  };
  open_backend(options.device, options.threads)
      .for_each_chunk(std::ssize(order), bytes_for_each_series, 0, run);
}

}  // namespace tapegp
