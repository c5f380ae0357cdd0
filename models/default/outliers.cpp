#include <algorithm>
#include <cmath>
#include <numeric>

#include <tapegp/engine/order.hpp>
#include <tapegp/models/default/outliers.hpp>

namespace tapegp {
namespace {

using Places = std::vector<Index>;

constexpr Index rows_for_each_outlier = 8;  // more of them would be a part of the data
constexpr double gross = 5;                 // times the largest of the rest
constexpr double false_gap_chance = 0.01;   // that a Pareto tail shows such a gap anywhere

std::vector<double> sizes_of(std::span<const double> values, double centre = 0) {
  std::vector<double> sizes;
  for (const double value : values) sizes.push_back(std::abs(value - centre));
  return sizes;
}

/// The least size beyond the widest gap that a heavy tail cannot explain; infinite if there is none.
///
/// In a Pareto tail the spacings k · log(d_k / d_k+1) between the k-th largest size and the next are
/// independent exponentials (Rényi, 1953). So each is tested against the mean of the m below it, which is
/// Hill's estimator.
double start_of_outliers(std::vector<double> sizes) {
  constexpr Index most_compared = 50;
  sort_ascending(sizes);
  const Index n = std::ssize(sizes);
  const auto d = [&](Index k) { return sizes[n - k]; };
  const auto spacing = [&](Index k) { return static_cast<double>(k) * std::log(d(k) / d(k + 1)); };
  const Index m = std::min(most_compared, n / 3);
  double start = HUGE_VAL;
  double widest = 1;
  // Where most values are the same, such as 0, the others are what matters.
  for (Index k = 1; k <= n / rows_for_each_outlier && d(k + m + 1) > 0; ++k) {
    if (d(k / 2 + 1) < gross * d(k + 1) || d(k) <= widest * d(k + 1)) continue;
    double below = 0;
    for (Index j = k + 1; j <= k + m; ++j) below += spacing(j);
    const double chance = std::pow(1 + spacing(k) / below, -m);
    if (chance < false_gap_chance / static_cast<double>(k * (k + 1)))  // these add up to 1
      std::tie(start, widest) = std::pair(d(k), d(k) / d(k + 1));
  }
  return start;
}

/// Among some of the rows.
Places beyond_the_tail(const std::vector<double>& sizes, const Places& among) {
  const double start = start_of_outliers(picked(sizes, among));
  Places found;
  std::ranges::copy_if(among, std::back_inserter(found), [&](Index row) { return sizes[row] >= start; });
  return found;
}

std::vector<double> distances_from_median(std::span<const double> y) {
  std::vector<double> scratch(y.begin(), y.end());
  return sizes_of(y, median(scratch));
}

/// Whether a fit that has the suspects predicts many of them from the others, as it would a rare kind of row.
bool foretell_each_other(const Places& suspects, std::span<const double> with,
                         std::span<const double> without) {
  const Index foretold = std::ranges::count_if(
      suspects, [&](Index row) { return 2 * std::abs(with[row]) < std::abs(without[row]); });
  constexpr Index fewest = 3;  // two typing errors can be neighbours by chance
  return foretold >= fewest && 2 * foretold >= std::ssize(suspects);
}

Places merged(const Places& a, const Places& b) {
  Places both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

}  // namespace

bool is_free_of_noise(std::span<const double> y, const FitErrors& errors) {
  constexpr double negligible = 0.01;  // of the targets' sd
  constexpr double small = 0.1;        // as where runs are few, but the fit learns no noise either
  if (errors.values.empty()) return false;
  std::vector<double> sizes = sizes_of(errors.values);
  const double spread = Scaler::of(row_major(y, 1)).scale;
  return median(sizes) <= (errors.noise_sd <= negligible * spread ? small : negligible) * spread;
}

bool is_thousandfold_slip(double y, double expected, double tolerance) {
  constexpr double slip = 1000;
  tolerance =
      std::max(tolerance, 0.01 * std::abs(expected));  // an exact fit is still not exact between its rows
  // Near 0 any value matches; from 5 tolerances on, only one in a narrow range does.
  return std::abs(expected) > 5 * tolerance && std::abs(y / slip - expected) <= tolerance;
}

bool has_extreme_targets(std::span<const double> y) {
  return std::isfinite(start_of_outliers(distances_from_median(y)));
}

bool may_have_outliers(std::span<const double> y, std::span<const double> errors) {
  return has_extreme_targets(y) || std::isfinite(start_of_outliers(sizes_of(errors)));
}

std::vector<Index> gross_outliers(std::span<const double> y, std::vector<double> errors, const Refit& refit) {
  constexpr int most_rounds = 3;  // the grossest hide the next ones
  const std::vector<double> targets(y.begin(), y.end());
  Places aside;
  for (int round = 0; round < most_rounds; ++round) {
    const Places kept = all_but(aside, std::ssize(y));
    // An outlier spoils its neighbours' errors too, so first the targets themselves are looked at.
    Places suspects = round == 0 ? beyond_the_tail(distances_from_median(y), kept) : Places();
    if (suspects.empty()) suspects = beyond_the_tail(sizes_of(errors), kept);
    if (suspects.empty() || rows_for_each_outlier * (aside.size() + suspects.size()) > y.size()) break;

    const Places left_out = merged(aside, suspects);
    FitErrors clean = refit(left_out);
    Places found;
    std::ranges::set_intersection(suspects, beyond_the_tail(sizes_of(clean.values), kept),
                                  std::back_inserter(found));
    if (foretell_each_other(found, errors, clean.values)) break;
    const Places rest = all_but(left_out, std::ssize(y));
    if (FitErrors others{picked(clean.values, rest), clean.noise_sd};
        is_free_of_noise(picked(targets, rest), others)) {
      std::vector<double> sizes = sizes_of(others.values);
      const double usual_error = nth_smallest(sizes, std::ssize(sizes) * 19 / 20);
      const auto is_slip = [&](Index row) {
        return is_thousandfold_slip(y[row], y[row] - clean.values[row], gross * usual_error);
      };
      if (std::ranges::none_of(found, is_slip)) break;  // one slip shows that the table was typed
    }
    if (found.empty()) break;
    aside = merged(aside, found);
    errors = std::move(clean.values);
  }
  return aside;
}

std::vector<Index> all_but(std::span<const Index> aside, Index count) {
  return places_where(count, [&](Index row) { return !std::ranges::binary_search(aside, row); });
}

std::vector<Outlier> named_outliers(std::span<const double> y, std::span<const Index> row_numbers,
                                    std::span<const Index> places) {
  std::vector<Outlier> named;
  for (const Index row : places) named.push_back({row_numbers.empty() ? row + 1 : row_numbers[row], y[row]});
  std::ranges::sort(named, {}, &Outlier::row);
  return named;
}

}  // namespace tapegp
