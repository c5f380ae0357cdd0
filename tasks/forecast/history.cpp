#include <algorithm>

#include <tapegp/tasks/forecast/history.hpp>

namespace tapegp {
namespace {

/// More backtests than these make no quantile better, and the latest are most like the future.
Index most_origins(Index series, Index horizon) {
  const Index in_all = 10'000, most_forecasts = 10'000'000;
  return std::clamp<Index>(most_forecasts / (series * horizon), 2,
                           std::max<Index>(horizon + 1 + horizon / 2, horizon + in_all / series));
}

/// NaN if there is none.
double mean_change(std::span<const double> y, Index lag) {
  double sum = 0, count = 0;
  for (Index i = lag; i < std::ssize(y); ++i) {
    if (std::isnan(y[i] - y[i - lag])) continue;
    sum += std::abs(y[i] - y[i - lag]);
    count += 1;
  }
  return sum / count;
}

}  // namespace

History::History(const Series& given, Index among, const ForecastOptions& options)
    : series(given),
      // An input that is known in advance, such as a promotion, may be the cause of an extreme.
      outliers(options.keep_outliers || !options.known.empty() ? std::vector<Index>()
                                                               : gross_outliers(given.y)),
      start(given.start()),
      end(given.end()),
      training_end(end),
      first_origin(end),
      first_shown(end),
      first_negative_(std::ranges::find_if(given.y, [](double y) { return y < 0; }) - given.y.begin()),
      first_fraction_(std::ranges::find_if(given.y, [](double y) { return y > std::floor(y); }) -
                      given.y.begin()) {
  for (const Index row : outliers) series.y[row] = std::nan("");
  filled = carried_forward(series.y);
  if (given.values() < fewest_values_to_forecast) return;

  const auto row_at = [&](double share) {
    return start + std::llround(share * static_cast<double>(end - start));
  };
  training_end = std::max<Index>(row_at(options.train_share), start + fewest_values_to_forecast / 2);
  first_origin = std::max(training_end - 1, end - most_origins(among, options.horizon));
  const double share_unshown = options.calibration_share / (1 - options.train_share);
  first_shown =
      first_origin == training_end - 1
          ? std::max<Index>(first_origin, row_at(options.train_share + options.calibration_share) - 1)
          : first_origin + std::llround(share_unshown * static_cast<double>(end - 1 - first_origin));

  if (!options.seasons.empty()) series.seasons = options.seasons;
  if (series.seasons.empty())
    series.seasons = find_seasons(std::span(series.y).subspan(start, training_end - start));
  std::erase(series.seasons, 1);  // which stands for none
  std::ranges::sort(series.seasons);
  choose_naive_season();
}

/// The season that makes the strongest baseline on the training rows.
void History::choose_naive_season() {
  const std::span training = std::span(series.y).subspan(start, training_end - start);
  double least = HUGE_VAL;
  for (const double season : series.seasons) {
    const double error = mean_change(training, std::llround(season));
    if (error < least) std::tie(least, naive_season) = std::pair(error, std::llround(season));
  }
  const auto first_usable = [](std::initializer_list<double> sizes) {
    return *std::ranges::find_if(sizes, [](double size) { return std::isnormal(size); });
  };
  unit = first_usable({least, mean_change(training, 1), std::abs(training[0]), 1});
  reported_unit = first_usable({least, mean_change(training, 1), mean_change(series.y, 1), 1});
  constexpr Index rarest_zeros = 4;
  is_intermittent = rarest_zeros * std::ranges::count(training, 0) > std::ssize(training);
}

double History::time_of(Index row) const {
  if (series.times.empty()) return static_cast<double>(row - end);
  return row < std::ssize(series.times) ? series.times[row] : HUGE_VAL;
}

double History::seasonal_naive(Index origin, Index step) const {
  const Index row = origin + step - round_up(step, naive_season);
  return filled[row < start ? origin : row];
}

TargetRange History::range_at(Index origin) const {
  return {.lowest = origin < first_negative_ ? 0 : -TargetRange::none, .is_whole = origin < first_fraction_};
}

}  // namespace tapegp
