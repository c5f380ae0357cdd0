#include <fmt/chrono.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include <tapegp/data/calendar.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

using Date = std::chrono::year_month_day;
constexpr double seconds_in_a_day = 86400;

Date date_of(double days) { return std::chrono::sys_days(std::chrono::days(std::llround(std::floor(days)))); }
double days_of(Date date) {
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}
unsigned day_of_month(double days) { return static_cast<unsigned>(date_of(days).day()); }

std::vector<double> months_of(std::span<const double> days) {
  std::vector<double> months;
  for (const double day : days) {
    const Date date = date_of(day);
    months.push_back(12.0 * static_cast<int>(date.year()) + static_cast<unsigned>(date.month()));
  }
  return months;
}

std::vector<double> gaps_between(std::span<const double> times) {
  std::vector<double> gaps(times.size());
  std::adjacent_difference(times.begin(), times.end(), gaps.begin());
  gaps.erase(gaps.begin());
  return gaps;
}

/// The usual one among the shortest, as missing rows lengthen the others.
double usual_gap(std::vector<double> gaps) {
  const double short_gap = nth_smallest(gaps, std::ssize(gaps) / 10);
  std::erase_if(gaps, [&](double gap) { return gap > 1.5 * short_gap; });
  return median(gaps);
}

bool is_nearly_whole(double value) { return std::abs(value - std::round(value)) < 1e-6; }

std::string text_of(double time, const Spacing& spacing) {
  return spacing.are_dates ? date_text(time, time != std::floor(time)) : fmt::format("{}", time);
}

/// How many steps each time lies after the first.
std::vector<Index> steps_of(std::span<const double> times, const Spacing& spacing) {
  constexpr double tolerance = 0.3;  // of a step: loggers and month ends are not punctual
  constexpr Index rarest_uneven = 10;
  constexpr double most_rows_for_each_time = 20, most_rows_of_any = 5000;
  const std::vector<double> gaps = spacing.months > 0 ? gaps_between(months_of(times)) : gaps_between(times);
  const double step = spacing.months > 0 ? spacing.months : spacing.length;
  const auto between = [&](auto gap) {
    const auto place = gap - gaps.begin();
    return fmt::format("{} and {}", text_of(times[place], spacing), text_of(times[place + 1], spacing));
  };
  const auto is_uneven = [&](double gap) {
    return std::abs(gap / step - std::round(gap / step)) > tolerance;
  };
  auto odd = std::ranges::find_if(gaps, [&](double gap) { return gap < step / 2; });
  if (odd == gaps.end() && rarest_uneven * (std::ranges::count_if(gaps, is_uneven) - 1) > std::ssize(gaps))
    odd = std::ranges::find_if(gaps, is_uneven);
  // Dates that keep falling behind, as the 1st and the 15th do behind fortnights.
  constexpr double most_drift = 0.04;
  const auto excess = [&](double gap) { return gap - step * std::round(gap / step); };
  const double drift = std::transform_reduce(gaps.begin(), gaps.end(), 0.0, std::plus(), excess);
  if (odd == gaps.end() && spacing.are_dates && spacing.length > 1 &&
      std::abs(drift) > std::max(step / 2, most_drift * std::reduce(gaps.begin(), gaps.end())))
    odd = std::ranges::max_element(gaps, {}, [&](double gap) { return std::abs(excess(gap)); });
  if (odd != gaps.end())
    throw InputError(fmt::format(
        "the times are not evenly spaced: they are mostly {}, but {} are not. Give one row for each period, "
        "or to take the rows as they stand, leave the times out with `ignore`",
        spacing.name(), between(odd)));
  if (std::reduce(gaps.begin(), gaps.end()) / step >
      std::max(most_rows_of_any, most_rows_for_each_time * static_cast<double>(times.size())))
    throw InputError(fmt::format("the times are {}, but there is none between {}; is one mistyped?",
                                 spacing.name(), between(std::ranges::max_element(gaps))));
  std::vector<Index> steps{0};
  for (const double gap : gaps) steps.push_back(steps.back() + std::llround(gap / step));
  return steps;
}

/// For each step of a week, whether it gets a row. Empty if all do.
std::vector<bool> open_steps(std::span<const Index> steps, const Spacing& spacing) {
  constexpr double most_steps = 7 * 24 * 60, fewest_weeks = 1.5, chance = 0.01;
  const double in_a_week = 7 / spacing.length;
  const double weeks = static_cast<double>(steps.back() + 1) / in_a_week;
  if (!spacing.are_dates || !is_nearly_whole(in_a_week) || in_a_week > most_steps || weeks < fewest_weeks)
    return {};
  std::vector<bool> open(std::llround(in_a_week));
  for (const Index step : steps) open[step % open.size()] = true;
  const auto seen = static_cast<double>(std::ranges::count(open, true));
  // Where many rows are missing, a time of the week can be missed every week.
  const double missing = std::max(0.0, 1 - static_cast<double>(steps.size()) / (seen * weeks));
  return seen < in_a_week && in_a_week * std::pow(missing, weeks) < chance ? open : std::vector<bool>();
}

std::vector<double> seasons_of(const Spacing& spacing, const std::vector<bool>& open) {
  if (!spacing.are_dates) return {};
  const double week = open.empty() ? 7 / spacing.length : static_cast<double>(std::ranges::count(open, true));
  // With closed times, a day has as many rows as the fullest 24 hours.
  double day = 1 / spacing.length;
  if (!open.empty() && is_nearly_whole(day)) {
    const Index steps = std::llround(day);
    std::vector<bool> ever(steps);
    for (Index step = 0; step < std::ssize(open); ++step)
      ever[step % steps] = ever[step % steps] || open[step];
    day = static_cast<double>(std::ranges::count(ever, true));
  }
  std::vector<double> seasons;
  for (const double rows :
       {day, week, spacing.months > 0 ? 12.0 / spacing.months : week * days_in_a_year / 7}) {
    if (rows > 1.99) seasons.push_back(is_nearly_whole(rows) ? std::round(rows) : rows);
  }
  return seasons;
}

}  // namespace

double days_since_1970(double year, double month, double day) {
  const auto is_within = [](double value, double lowest, double highest) {
    return value == std::round(value) && value >= lowest && value <= highest;
  };
  if (!is_within(year, 1000, 2999) || !is_within(month, 1, 12) || !is_within(day, 1, 31)) return std::nan("");
  const Date date =
      std::chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
  return date.ok() ? days_of(date) : std::nan("");
}

double monday_of_week(double year, double week) {
  constexpr double to_thursday = 3;  // a week belongs to the year of its Thursday
  const double fourth = days_since_1970(year, 1, 4);
  if (std::isnan(fourth) || week != std::round(week)) return std::nan("");
  const double monday = fourth - (std::chrono::weekday(date_of(fourth)).iso_encoding() - 1) + 7 * (week - 1);
  const double thursday = monday + to_thursday;
  return thursday >= days_since_1970(year, 1, 1) && thursday <= days_since_1970(year, 12, 31) ? monday
                                                                                              : std::nan("");
}

std::string date_text(double days, bool with_time) {
  const std::tm time = fmt::gmtime(static_cast<std::time_t>(std::llround(days * seconds_in_a_day)));
  return with_time ? fmt::format("{:%Y-%m-%d %H:%M:%S}", time) : fmt::format("{:%Y-%m-%d}", time);
}

Spacing Spacing::of(std::span<const double> times, bool are_dates) {
  constexpr double shortest_month = 26;
  const std::vector<double> gaps = gaps_between(times);
  Spacing spacing{.are_dates = are_dates, .length = usual_gap(gaps)};
  if (!are_dates) return spacing;
  const double seconds = std::round(spacing.length * seconds_in_a_day);
  require(seconds >= 1, "the times are under a second apart; give them as numbers");
  spacing.length = seconds / seconds_in_a_day;
  // Periods of 4 weeks or 30 days are no months, though they are about as long.
  constexpr std::size_t fewest_to_tell = 4;
  const std::vector<double> month_gaps = gaps_between(months_of(times));
  const auto is_fixed = [&](double gap) { return is_nearly_whole(gap / spacing.length); };
  if (spacing.length >= shortest_month && std::ranges::min(month_gaps) > 0 &&
      (gaps.size() < fewest_to_tell || !std::ranges::all_of(gaps, is_fixed)))
    spacing.months = static_cast<int>(usual_gap(month_gaps));
  return spacing;
}

bool Spacing::is_kept_by(std::span<const double> times) const {
  constexpr double tolerance = 0.12;  // February beside January
  const std::vector<double> gaps = gaps_between(times);
  const auto is_one_step = [&](double gap) { return std::abs(gap / length - 1) < tolerance; };
  return 2 * std::ranges::count_if(gaps, is_one_step) > std::ssize(gaps);
}

std::string Spacing::name() const {
  if (!are_dates) return fmt::format("{:.4g} apart", length);
  if (months == 1 || months == 3 || months == 12)
    return months == 1 ? "monthly" : months == 3 ? "quarterly" : "yearly";
  if (months > 0) return fmt::format("{} months apart", months);
  for (const auto& [days, one, several] : {std::tuple(7.0, "weekly", "weeks"),
                                           {1.0, "daily", "days"},
                                           {1.0 / 24, "hourly", "hours"},
                                           {1.0 / 24 / 60, "a minute apart", "minutes"}}) {
    const double count = length / days;
    if (count > 0.5 && is_nearly_whole(count))
      return count < 1.5 ? one : fmt::format("{:.0f} {} apart", count, several);
  }
  return fmt::format("{:.0f} s apart", length * seconds_in_a_day);
}

Calendar::Calendar(std::span<const double> given, const Spacing& spacing, Index further) {
  const std::vector<Index> steps = steps_of(given, spacing);
  const std::vector<bool> open = open_steps(steps, spacing);
  seasons = seasons_of(spacing, open);

  constexpr unsigned last_week = 25;  // dates that wander within it follow the month's end
  const bool at_month_ends =
      spacing.months > 0 &&
      std::ranges::all_of(given, [](double time) { return day_of_month(time) > last_week; }) &&
      std::ranges::any_of(given, [&](double time) {
        return day_of_month(time) != day_of_month(given[0]) || day_of_month(time + 1) == 1;
      });
  const auto later = [&](double time, Index count) {
    if (spacing.months == 0) return time + static_cast<double>(count) * spacing.length;
    const Date date = date_of(time) + std::chrono::months(count * spacing.months);
    const Date last = date.year() / date.month() / std::chrono::last;
    return days_of(at_month_ends || !date.ok() ? last : date) + (time - std::floor(time));
  };
  for (std::size_t i = 0; i < given.size(); ++i) {
    rows.push_back(std::ssize(times));
    times.push_back(given[i]);
    const auto wants_more = [&](Index step) {
      return i + 1 < given.size() ? step < steps[i + 1] : std::ssize(times) <= rows.back() + further;
    };
    for (Index step = steps[i] + 1; wants_more(step); ++step) {
      if (open.empty() || open[step % open.size()]) times.push_back(later(given[i], step - steps[i]));
    }
  }
}

}  // namespace tapegp
