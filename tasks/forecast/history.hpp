// A series made ready to forecast, with the origins of its backtests.
#pragma once

#include <tapegp/tasks/forecast/forecast.hpp>

namespace tapegp {

struct History {
  /// It is one of that many, which share the backtests between them.
  History(const Series& given, Index among, const ForecastOptions& options);

  [[nodiscard]] bool is_too_short() const { return first_origin == end; }
  [[nodiscard]] double time_of(Index row) const;
  [[nodiscard]] double naive(Index origin) const { return filled[origin]; }
  [[nodiscard]] double seasonal_naive(Index origin, Index step) const;
  /// What the rows up to an origin show that the series can be.
  [[nodiscard]] TargetRange range_at(Index origin) const;

  Series series;               ///< with its seasons, and without its outliers
  std::vector<double> filled;  ///< its values, carried forward
  std::vector<Index> outliers;
  Index start, end;
  Index training_end;
  Index first_origin;  ///< backtests start from each row from this one on
  Index first_shown;   ///< those before it only start the calibration
  Index naive_season = 1;
  double unit = 1;               ///< the size of its errors, from the training rows alone
  double reported_unit = 1;      ///< the same, but where those are constant, from all
  bool is_intermittent = false;  ///< whether over a quarter of those rows are 0

 private:
  void choose_naive_season();

  Index first_negative_, first_fraction_;
};

}  // namespace tapegp
