#include <tapegp/data/keys.hpp>
#include <tapegp/data/target_range.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

/// The lowest value of a target that stops there, as a capped or censored one does. `rising` is sorted.
bool piles_up_at_start(std::span<const double> rising) {
  constexpr Index fewest = 5;
  constexpr Index rarest_share = 200;
  // The lowest of many evenly filled steps is no limit, but the lowest of a few grades is.
  constexpr Index times_the_next = 2;
  constexpr Index most_grades = 10, rows_for_each_grade = 20;
  const auto run_from = [&](auto first) { return std::upper_bound(first, rising.end(), *first) - first; };
  const Index tied = run_from(rising.begin());
  if (tied < fewest || rarest_share * tied < std::ssize(rising) || tied == std::ssize(rising)) return false;
  const Index grades = std::ssize(distinct_keys({rising.begin(), rising.end()}));
  return tied > times_the_next * run_from(rising.begin() + tied) ||
         (grades <= most_grades && tied >= rows_for_each_grade);
}

/// Shares and percentages seldom reach their top, but crowd under it.
bool crowds_under(std::span<const double> rising, double top) {
  constexpr double near = 0.95;
  constexpr Index rarest_share = 8;  // evenly spread targets would have a twentieth there
  constexpr Index fewest = 10;
  const Index count = rising.end() - std::ranges::lower_bound(rising, near * top);
  return rising.front() >= 0 && rising.front() < top / 2 && rising.back() <= top && count >= fewest &&
         rarest_share * count >= std::ssize(rising);
}

}  // namespace

TargetRange TargetRange::of(std::span<const double> y) {
  std::vector<double> rising(y.begin(), y.end());
  sort_ascending(rising);
  std::vector<double> negated(rising.rbegin(), rising.rend());
  for (double& value : negated) value = -value;
  TargetRange range;
  if (rising.front() >= 0 && rising.back() > 0) range.lowest = 0;
  if (rising.back() <= 0 && rising.front() < 0) range.highest = 0;
  for (const double top : {1.0, 100.0}) {
    if (crowds_under(rising, top)) range.highest = top;
  }
  if (piles_up_at_start(rising)) range.lowest = rising.front();
  if (piles_up_at_start(negated)) range.highest = rising.back();
  return range;
}

void validate(const TargetRange& range) {
  require<OptionError>(range.lowest < range.highest,
                       "`target_range` runs from {} to {}; the lower limit must come first", range.lowest,
                       range.highest);
}

void require_within(const TargetRange& range, std::span<const double> y, std::span<const Index> row_numbers) {
  validate(range);
  for (Index i = 0; i < std::ssize(y); ++i) {
    require(range.side_of(y[i]) == TargetRange::Side::within,
            "the target {} of row {} lies outside `target_range`; mend the row, or widen the range", y[i],
            row_numbers.empty() ? i + 1 : row_numbers[i]);
  }
}

}  // namespace tapegp
