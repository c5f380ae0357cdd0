#include <algorithm>

#include <tapegp/conformal/rolling_origins.hpp>
#include <tapegp/conformal/score_scale.hpp>
#include <tapegp/data/dataset.hpp>

namespace tapegp {
namespace {

/// A forecast as a symmetric one of mean 0, in its series' unit.
class Symmetric {
 public:
  Symmetric(const Issued& forecast, double z) : mean_(forecast.mean) {
    constexpr double most_skew = 0.9;
    const double half_width = forecast.own.upper / 2 - forecast.own.lower / 2;
    const double skew = std::clamp((forecast.own.upper - mean_) / half_width - 1, -most_skew, most_skew);
    below_ = forecast.unit * (1 - skew);
    above_ = forecast.unit * (1 + skew);
    sd_ = half_width / z / forecast.unit;
  }

  /// A series that has never moved has no scale, and says nothing of the others' errors.
  [[nodiscard]] bool has_scale() const { return std::isnormal(sd_); }
  [[nodiscard]] double sd() const { return sd_; }
  [[nodiscard]] double error(double y) const { return (y - mean_) / (y < mean_ ? below_ : above_); }
  [[nodiscard]] Interval restored(Interval ends) const {
    return moved_out({mean_ + ends.lower * below_, mean_ + ends.upper * above_}, 0);
  }

 private:
  double mean_, below_, above_, sd_;
};

/// Gathers scores until they can calibrate, and from then on hands them to an OnlineConformal.
class Pool {
 public:
  Pool(const RollingOptions& options, Index series)
      : options_(options), z_(normal_half_width(options.online.alpha)), has_scored_(series) {
    if (options.steers) return;
    constexpr Index rows_remembered = 1000;
    options_.online.window = options.online.window.value_or(rows_remembered) * series;
    options_.online.method = Online::aci;
    options_.online.step = 0;
  }

  [[nodiscard]] std::optional<Interval> predict(double sd) {
    // The quantile of fewer independent errors is further off than the model's own interval.
    const double misses_needed = 5;
    const double alpha = options_.online.alpha;
    if (!online_ && (options_.steers ? conformal_rank(std::ssize(scores_), alpha) <= std::ssize(scores_)
                                     : independent_ * alpha >= misses_needed))
      online_.emplace(OnlineConformal::State{options_.online, scores_});
    return online_ ? std::optional(online_->predict(0, sd)) : std::nullopt;
  }

  /// `given` is what `predict` gave.
  void add(Index series, double error, double sd, std::optional<Interval> given) {
    if (online_) return online_->update(error, 0, sd, given.value_or(Interval{-z_ * sd, z_ * sd}));
    scores_.push_back(ScoreScale(options_.online.score, z_, sd).score(error));
    // Forecasts of one series overlap, so it takes `step` of them to make one that is new.
    independent_ += has_scored_[series] ? 1 / static_cast<double>(options_.step) : 1;
    has_scored_[series] = true;
  }

 private:
  RollingOptions options_;
  double z_;
  std::vector<bool> has_scored_;
  std::vector<double> scores_;
  double independent_ = 0;
  std::optional<OnlineConformal> online_;
};

}  // namespace

RollingIntervals calibrate_on_origins(std::span<const Issued> forecasts, const RollingOptions& options) {
  const Index count = std::ssize(forecasts);
  RollingIntervals out{{std::vector<double>(count), std::vector<double>(count)},
                       std::vector<std::uint8_t>(count)};
  if (count == 0) return out;
  const double z = normal_half_width(options.online.alpha);
  std::vector<Index> by_making = index_range(0, count);
  std::vector<Index> by_due = places_where(count, [&](Index i) { return !std::isnan(forecasts[i].y); });
  std::ranges::stable_sort(by_making, {}, [&](Index i) { return forecasts[i].made; });
  std::ranges::stable_sort(by_due, {}, [&](Index i) { return forecasts[i].due; });

  std::vector<Pool> pools;
  for (Index stratum = 0, last = std::ranges::max(forecasts, {}, &Issued::stratum).stratum; stratum <= last;
       ++stratum)
    pools.emplace_back(options, forecasts.back().series + 1);
  std::vector<std::optional<Interval>> given(count);
  auto next = by_due.begin();
  for (const Index i : by_making) {
    for (; next != by_due.end() && forecasts[*next].due <= forecasts[i].made; ++next) {
      const Issued& known = forecasts[*next];
      if (const Symmetric view(known, z); view.has_scale())
        pools[known.stratum].add(known.series, view.error(known.y), view.sd(), given[*next]);
    }
    const Symmetric view(forecasts[i], z);
    const std::optional<Interval> ends = given[i] =
        view.has_scale() ? pools[forecasts[i].stratum].predict(view.sd()) : std::nullopt;
    const Interval interval = ends ? view.restored(*ends) : forecasts[i].own;
    out.lower[i] = interval.lower;
    out.upper[i] = interval.upper;
    out.is_calibrated[i] = ends ? 1 : 0;
    if (ends && std::isinf(interval.upper))
      out.warning = "some intervals are unbounded, after more misses than the known scores can make up for";
  }
  return out;
}

}  // namespace tapegp
