#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include <tapegp/data/scaler.hpp>
#include <tapegp/data/series.hpp>

namespace tapegp {
namespace {

bool is_known(double value) { return !std::isnan(value); }

/// The variance of the changes over each lag, from 0. A steady trend adds nothing to it.
std::vector<double> variogram(std::span<const double> y, Index longest) {
  std::vector<double> variances{0};
  for (Index lag = 1; lag <= longest; ++lag) {
    double count = 0, sum = 0, squares = 0;
    for (Index i = lag; i < std::ssize(y); ++i) {
      const double change = y[i] - y[i - lag];
      if (!is_known(change)) continue;
      count += 1;
      sum += change;
      squares += change * change;
    }
    variances.push_back(count > 1 ? (squares - sum * sum / count) / (count - 1) : HUGE_VAL);
  }
  return variances;
}

}  // namespace

Index Series::start() const { return std::ranges::find_if(y, is_known) - y.begin(); }
Index Series::end() const { return y.rend() - std::ranges::find_if(y | std::views::reverse, is_known); }
Index Series::values() const { return std::ranges::count_if(y, is_known); }
double Series::target(Index row) const { return row < rows() ? y[row] : std::nan(""); }
double Series::input(Index row, Index column) const {
  return row < rows() ? inputs[row * columns() + column] : std::nan("");
}

std::vector<double> carried_forward(std::span<const double> y) {
  std::vector<double> filled(y.begin(), y.end());
  for (std::size_t i = 1; i < filled.size(); ++i) {
    if (!is_known(filled[i])) filled[i] = filled[i - 1];
  }
  return filled;
}

std::vector<double> find_seasons(std::span<const double> y) {
  constexpr std::size_t most_rows = 3000;
  constexpr Index longest_season = 400;
  constexpr double fewest_cycles = 2.5;
  constexpr double nearly_as_deep = 0.7;  // a season's multiples dip as far as it does, give or take chance
  y = y.last(std::min(y.size(), most_rows));
  const auto rows = static_cast<double>(y.size());
  const Index longest = std::min(longest_season, static_cast<Index>(rows / fewest_cycles));
  const std::vector<double> variances = variogram(y, longest + longest / 2 + 1);

  // Noise makes dips of about 1 / √pairs, and one of many lags goes several times as far.
  const auto beyond_chance = [&](Index lag) {
    constexpr double standard_errors = 4.5, least_dip = 0.1, most_dip = 0.5;
    return std::clamp(standard_errors / std::sqrt(rows - static_cast<double>(lag)), least_dip, most_dip);
  };

  // A season is a lag whose changes are smaller than those of the lags around it.
  std::vector<double> dips(longest + 1);
  for (Index lag = 2; lag <= longest; ++lag) {
    const std::span around = std::span(variances).subspan(lag - lag / 2, 2 * (lag / 2) + 1);
    const double usual =
        (std::reduce(around.begin(), around.end()) - variances[lag]) / static_cast<double>(around.size() - 1);
    if (variances[lag] < std::min(variances[lag - 1], variances[lag + 1]) && std::isfinite(usual))
      dips[lag] = 1 - variances[lag] / usual;
  }
  const Index deepest = std::ranges::max_element(dips) - dips.begin();
  if (dips[deepest] < beyond_chance(deepest)) return {};
  const Index first =
      std::ranges::find_if(dips, [&](double dip) { return dip >= nearly_as_deep * dips[deepest]; }) -
      dips.begin();
  Index second = first;
  for (Index lag = 2 * first; lag <= longest; lag += first) {
    if (variances[lag] < (1 - beyond_chance(lag)) * variances[second]) second = lag;
  }
  if (second == first) return {static_cast<double>(first)};
  return {static_cast<double>(first), static_cast<double>(second)};
}

std::vector<Index> gross_outliers(std::span<const double> y) {
  constexpr Index fewest_changes = 12;  // to judge by. Values that are mostly 0 have few, and real spikes
  constexpr double farthest = 8;        // in lengths of the range so far: a slip of one digit lies beyond
  std::vector<Index> found;
  Extent seen{HUGE_VAL, -HUGE_VAL};
  Index changes = 0, values = 0;
  double previous = std::nan("");
  Extent left_out{HUGE_VAL, -HUGE_VAL};
  for (Index row = 0; row < std::ssize(y); ++row) {
    if (!is_known(y[row])) continue;
    const double margin = farthest * (seen.highest - seen.lowest);
    const bool is_far = changes >= std::max(fewest_changes, 3 * values / 4) &&
                        (y[row] > seen.highest + margin || y[row] < seen.lowest - margin);
    const bool is_backed =
        y[row] > seen.highest ? left_out.highest > seen.highest : left_out.lowest < seen.lowest;
    if (is_far && !is_backed) {
      left_out = {std::min(left_out.lowest, y[row]), std::max(left_out.highest, y[row])};
      found.push_back(row);
      continue;
    }
    seen = {std::min(seen.lowest, y[row]), std::max(seen.highest, y[row])};
    changes += y[row] != previous ? 1 : 0;
    previous = y[row];
    ++values;
  }
  return found;
}

}  // namespace tapegp
