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

/// One series of a batch. It weighs the members, and writes the bands.
class Lane {
 public:
  Lane(const Series& series, RollingForecasts& out, const TimeScales& scales, Index members)
      : start_(series.start()),
        scaled_(std::span(series.y).subspan(start_, out.origins.back() + 1 - start_),
                FadingSums::forgetting(scales)),
        squares_(scale_count, {scales, members}),
        out_(&out) {}

  [[nodiscard]] const ScaledSeries& scaled() const { return scaled_; }
  [[nodiscard]] bool ends_before(Index row) const { return out_->origins.back() < start_ + row; }
  [[nodiscard]] std::span<const Index> origins_in(const HostBlock& block) const {
    return {std::ranges::lower_bound(out_->origins, start_ + block.first),
            std::ranges::lower_bound(out_->origins, start_ + block.first + block.rows)};
  }

  /// `columns` has one for each scale. Their means are needed only if the block holds origins.
  void observe(const HostBlock& block, std::span<const HostColumn> columns) {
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

 private:
  /// Averages the scales' quantiles, each by its evidence.
  void fill_bands(const HostBlock& block, std::span<const HostColumn> columns, std::span<const Index> origins,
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
          const double mean = mixture.mean(i, step),
                       reach = block.half_widths[origins[i]] * mixture.sd(i, step);
          OwnForecast& band = bands[i * horizon + step];
          band.mean += pull * (restored(mean) - band.mean);
          band.lower += pull * (restored(mean - reach) - band.lower);
          band.upper += pull * (restored(mean + reach) - band.upper);
        }
      }
    }
  }

  Index start_;
  ScaledSeries scaled_;
  std::vector<FadingSums> squares_;  ///< of the innovations, on each scale
  RollingForecasts* out_;
};

/// Series of one design, forecast together.
class SeriesBatch {
 public:
  SeriesBatch(const Design& design, Index length, const StructuralOptions& options)
      : design_(design),
        options_(options),
        length_(length),
        structure_(design.scales, length, std::ssize(design.inputs), options.horizon),
        rows_(structure_.terms() > most_terms_of_short_blocks ? 64 : 32),
        rows_seen_(design.scales, 1),
        log_sds_(design.scales, structure_.members()) {}

  void add(const Series& series, RollingForecasts& out) {
    lanes_.emplace_back(series, out, design_.scales, structure_.members());
  }

  /// `done` is told the share of the rows that each block held.
  void run(Tape& tape, const std::function<void(double)>& done) {
    const Index columns = scale_count * std::ssize(lanes_);
    tape.rewind();
    BlockCholesky gp(tape, structure_, rows_, options_.horizon, columns);
    for (Index first = 0; first < length_; first += rows_) {
      Interruption::poll();
      tape.rewind();
      const std::vector<double> observed = observed_rows(first);
      gp.condition(tape.constant(column_major(features(first), structure_.terms())),
                   tape.constant(column_major(observed, 1)),
                   tape.constant(column_major(targets(first), columns)));
      observe(gp, host_block(first, observed, gp.log_sds().read()));
      gp.finish_block();
      done(static_cast<double>(std::min(rows_, length_ - first)) / static_cast<double>(length_));
    }
  }

 private:
  [[nodiscard]] HostBlock host_block(Index first, std::span<const double> observed,
                                     std::span<const double> log_sds) {
    HostBlock block{first, rows_, rows_ + options_.horizon, structure_.members()};
    for (Index row = 0; row < rows_; ++row) {
      const double counts = first + row == 0 ? 0 : observed[row];  // the first value only sets the level
      rows_seen_.add([&](Index) { return counts; });
      log_sds_.add([&](Index member) { return counts * log_sds[member * rows_ + row]; });
      block.rows_seen.push_back(rows_seen_.sums()[0]);
      block.log_sds.push_back(log_sds_.sums());
    }
    return block;
  }

  /// Hands the block to the series one at a time, whose part of it stays in the cache.
  void observe(const BlockCholesky& gp, HostBlock shared) {
    const auto has_origins = [&](const Lane& lane) { return !lane.origins_in(shared).empty(); };
    BlockCholesky::Outlook outlook;
    if (std::ranges::any_of(lanes_, has_origins)) {
      outlook = gp.outlook();
      shared.loadings = outlook.loadings.read();
      shared.variances = outlook.variances.read();
      shared.half_widths = half_widths(shared.rows_seen);
    }
    for (Index place = 0; place < std::ssize(lanes_); ++place) {
      Lane& lane = lanes_[place];
      if (lane.ends_before(shared.first)) continue;
      const auto own = [&](Var all) {
        return block(all, 0, place * scale_count, all.rows(), scale_count).read();
      };
      const std::vector<double> innovations = own(gp.innovations());
      const std::vector<double> mean = has_origins(lane) ? own(outlook.mean) : std::vector<double>();
      std::array<HostColumn, scale_count> columns;
      for (Index k = 0; k < scale_count; ++k) {
        const auto on_scale = [&](std::span<const double> values, Index rows) {
          return values.empty() ? MatrixView()
                                : MatrixView{&values[k * rows], rows, shared.members, 1, scale_count * rows};
        };
        columns.at(k) = {on_scale(innovations, rows_), on_scale(mean, shared.reach)};
      }
      lane.observe(shared, columns);
    }
  }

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
        for (Index row = first; row < first + rows_; ++row) values.push_back(lane.scaled().at(scale, row));
      }
    }
    return values;
  }

  /// With the noise integrated out, errors follow Student's t. Real ones keep heavy tails, however many rows.
  [[nodiscard]] std::vector<double> half_widths(std::span<const double> rows_seen) const {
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
  FadingSums rows_seen_, log_sds_;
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
    const Parameters none(lane);
    Tape tape(none, lane, Tape::Mode::prediction);
    for (std::span rest = std::span(order).subspan(first, count); !rest.empty();) {
      const Index alike =
          std::ranges::find_if(rest, [&](Index i) { return designs[i] != designs[rest[0]]; }) - rest.begin();
      const std::span chosen = rest.first(std::min(alike, most_series));
      SeriesBatch batch(designs[rest[0]], lengths[chosen.back()], options);
      for (const Index i : chosen) batch.add(series[i], forecasts[i]);
      batch.run(tape, [&](double share) {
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
