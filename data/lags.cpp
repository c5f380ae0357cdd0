#include <algorithm>
#include <cmath>
#include <numeric>

#include <tapegp/data/lags.hpp>
#include <tapegp/data/scaler.hpp>

namespace tapegp {

std::vector<Index> choose_lags(std::span<const double> y) {
  constexpr std::size_t most_lags = 10;
  constexpr Index longest_lag = 400;  // a year of days, and a little more
  constexpr Index fewest_repeats = 5, most_rows = 5000;
  constexpr double least_gain = 0.005;  // of what is still unexplained
  constexpr double negligible = 1e-9;   // a lag with no more left than this repeats those chosen
  const Index longest = std::min(longest_lag, std::ssize(y) / fewest_repeats);
  const Index rows = std::min<Index>(std::ssize(y) - longest, most_rows);
  const Scaler scaler = Scaler::of(row_major(y, 1));
  std::vector<std::vector<double>> left(longest + 1);  // of each lag, what the chosen ones do not explain
  for (Index lag = 0; lag <= longest; ++lag) {
    const std::span part = y.subspan(y.size() - rows - lag, rows);
    const Scaler centred{Scaler::of(row_major(part, 1)).centre, scaler.scale};
    left[lag] = standardise(row_major(part, 1), {&centred, 1});
  }
  const auto dot = [&](Index a, Index b) {
    return std::transform_reduce(left[a].begin(), left[a].end(), left[b].begin(), 0.0);
  };
  const auto gain = [&](Index lag) {
    return dot(lag, lag) > negligible ? dot(0, lag) * dot(0, lag) / dot(lag, lag) : 0;
  };
  std::vector<Index> chosen;
  while (chosen.size() < most_lags) {
    Index best = std::ssize(chosen) + 1;
    if (chosen.size() >= 2) {
      std::vector<double> gains{0};
      for (Index lag = 1; lag <= longest; ++lag) gains.push_back(gain(lag));
      best = std::ranges::max_element(gains) - gains.begin();
      const double by_chance = 2 * std::log(longest) / static_cast<double>(rows);  // of the best of so many
      if (gains[best] <= dot(0, 0) * std::max(least_gain, by_chance)) break;
    }
    chosen.push_back(best);
    const double size = dot(best, best);
    for (Index lag = 0; lag <= longest && size > negligible; ++lag) {
      const double share = lag == best ? 0 : dot(lag, best) / size;
      for (Index i = 0; i < rows; ++i) left[lag][i] -= share * left[best][i];
    }
    std::ranges::fill(left[best], 0);
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace tapegp
