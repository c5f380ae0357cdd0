// One model, for every series and step, of what the structural forecast misses: from earlier values and
// inputs.
#pragma once

#include <tapegp/models/series/structural.hpp>
#include <tapegp/tasks/forecast/history.hpp>

namespace tapegp {

class LagModel {
 public:
  /// Whether it is asked for, or the series are long enough for it to win.
  static bool is_worth_trying(std::span<const History> histories, const ForecastOptions& options);

  /// Adds the origins that it learns from to those of the forecasts. All must outlive it.
  LagModel(std::span<const History> histories, std::span<RollingForecasts> forecasts,
           const ForecastOptions& options);

  /// Once the bands are filled: trains, and if it wins or was asked for, replaces those of the backtests.
  LagUse improve();

  [[nodiscard]] const std::vector<Index>& lags() const { return lags_; }
  /// Backtests from origins before this time trained or chose it, so they must not calibrate.
  [[nodiscard]] double settled_at() const { return settled_at_; }

 private:
  /// One forecast, by its origin's place in the series' list.
  struct Case {
    Index series, place, step;
  };

  void sample_origins();
  /// The mean change from row to row, shortly before its origin.
  [[nodiscard]] double unit_of(const Case& one) const;
  [[nodiscard]] OwnForecast& band_of(const Case& one) const;
  [[nodiscard]] Index origin_of(const Case& one) const { return forecasts_[one.series].origins[one.place]; }
  /// The sampled cases that were made from `from` on and were due by `until`.
  [[nodiscard]] std::vector<Case> sampled(double from, double until) const;
  [[nodiscard]] Dataset rows_of(std::span<const Case> cases) const;
  [[nodiscard]] Predictor trained(std::span<const Case> cases) const;
  [[nodiscard]] bool wins(const Predictor& model) const;
  void replace(std::span<const Case> cases, const Predictor& model) const;

  std::span<const History> histories_;
  std::span<RollingForecasts> forecasts_;
  const ForecastOptions& options_;
  bool is_asked_for_;
  double trained_at_, settled_at_;
  std::vector<Index> lags_;
  std::vector<Case> sample_;
};

}  // namespace tapegp
