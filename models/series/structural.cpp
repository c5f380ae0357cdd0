#include <boost/math/distributions/students_t.hpp>

#include <atomic>
#include <bit>
#include <numeric>
#include <ranges>

#include <tapegp/data/dataset.hpp>
#include <tapegp/data/scaler.hpp>
#include <tapegp/engine/interruption.hpp>
#include <tapegp/models/series/block_cholesky.hpp>
#include <tapegp/models/series/series_average.hpp>

namespace tapegp {
namespace {

constexpr Index most_terms_of_short_blocks = 48;  // with more, longer blocks make faster products

/// All that a factorisation depends on, but for the length. Rows count from the first value.
struct Design {
  /// Inputs are standardised on the rows before `training_end`, so that no later one reaches a backtest.
  Design(const Series& series, Index length, Index training_end, std::span<const Index> known)
      : scales(series.seasons, length),
        size_class(static_cast<Index>(std::bit_ceil(std::max<std::uint64_t>(length, smallest_class)))) {
    const Index start = series.start();
    gaps = places_where(length, [&](Index row) { return std::isnan(series.y[start + row]); });
    for (const Index j : known) {
      std::vector<double>& column = inputs.emplace_back();
      for (Index row = start; row < series.rows(); ++row) column.push_back(series.input(row, j));
      std::vector<double> present(std::from_range,
                                  column | std::views::take(std::max<Index>(0, training_end - start)));
      std::erase_if(present, [](double value) { return std::isnan(value); });
      Scaler scaler = present.empty() ? Scaler() : Scaler::of(row_major(present, 1));
      if (scaler.scale == 0) scaler.scale = std::max(1.0, std::abs(scaler.centre));  // it may yet move
      for (double& value : column) value = std::isnan(value) ? 0 : scaler.standardise(value);
    }
  }
  auto operator<=>(const Design&) const = default;

  static constexpr Index smallest_class = 2048;
  TimeScales scales;
  /// Its length, rounded up. That sets the count of members, which must not depend on other series.
  Index size_class;
  std::vector<Index> gaps;
  std::vector<std::vector<double>> inputs;
};

/// Series of one design, forecast together.
class SeriesBatch {
 public:
  SeriesBatch(const Design& design, Index length, const StructuralOptions& options)
      : design_(design),
        options_(options),
        length_(length),
        structure_(design.scales, design.size_class, std::ssize(design.inputs), options.horizon),
        rows_(structure_.terms() > most_terms_of_short_blocks ? 64 : 32),
        rows_seen_(design.scales, 1),
        log_sds_(design.scales, structure_.members()) {}

  void add(const Series& series, RollingForecasts& out) {
    series_.emplace_back(series, out, design_.scales, structure_.members());
  }

  /// `done` is told the share of the rows that each block held.
  void run(Tape& tape, const std::function<void(double)>& done) {
    const Index columns = scale_count * std::ssize(series_);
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
    const auto has_origins = [&](const SeriesAverage& one) { return !one.origins_in(shared).empty(); };
    BlockCholesky::Outlook outlook;
    if (std::ranges::any_of(series_, has_origins)) {
      outlook = gp.outlook();
      shared.loadings = outlook.loadings.read();
      shared.variances = outlook.variances.read();
      shared.half_widths = half_widths(shared.rows_seen);
    }
    for (Index place = 0; place < std::ssize(series_); ++place) {
      SeriesAverage& one = series_[place];
      if (one.ends_before(shared.first)) continue;
      const auto own = [&](Var all) {
        return block(all, 0, place * scale_count, all.rows(), scale_count).read();
      };
      const std::vector<double> innovations = own(gp.innovations());
      const std::vector<double> mean = has_origins(one) ? own(outlook.mean) : std::vector<double>();
      std::array<HostColumn, scale_count> columns;
      for (Index k = 0; k < scale_count; ++k) {
        const auto on_scale = [&](std::span<const double> values, Index rows) {
          return values.empty() ? MatrixView()
                                : MatrixView{&values[k * rows], rows, shared.members, 1, scale_count * rows};
        };
        columns.at(k) = {on_scale(innovations, rows_), on_scale(mean, shared.reach)};
      }
      one.observe(shared, columns);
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
    for (const SeriesAverage& one : series_) {
      for (const SeriesScale scale : series_scales) {
        for (Index row = first; row < first + rows_; ++row) values.push_back(one.scaled().at(scale, row));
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
  std::vector<SeriesAverage> series_;
};

}  // namespace

void forecast_structurally(std::span<const Series> series, std::span<RollingForecasts> forecasts,
                           const StructuralOptions& options) {
  std::vector<Design> designs;
  std::vector<Index> lengths;
  for (std::size_t i = 0; i < series.size(); ++i) {
    lengths.push_back(forecasts[i].origins.empty() ? 0 : forecasts[i].origins.back() + 1 - series[i].start());
    designs.emplace_back(series[i], lengths[i], forecasts[i].training_end, options.inputs);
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
