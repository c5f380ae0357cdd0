#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include <tapegp/data/keys.hpp>
#include <tapegp/data/table_checks.hpp>
#include <tapegp/data/text.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/tasks/forecast/forecast.hpp>
#include <tapegp/tasks/forecast/panel.hpp>

namespace tapegp {
namespace {

using RowLists = std::vector<std::vector<Index>>;

/// The rows of each series that have a time, in time order. Ties keep the table's order.
RowLists rows_by_series(const Table& table, std::span<const Index> inputs, const Clock* clock) {
  std::vector<Key> keys(table.rows.rows());
  for (const Index j : inputs) {
    for (Index row = 0; Key& key : keys) key = key_with(key, table.rows.x()(row++, j));
  }
  const Sets sets(keys);
  RowLists lists(sets.count());
  for (Index row = 0; row < table.rows.rows(); ++row) {
    if (clock == nullptr || !std::isnan(clock->times[row])) lists[sets.of_row[row]].push_back(row);
  }
  std::erase_if(lists, [](const std::vector<Index>& rows) { return rows.empty(); });
  for (std::vector<Index>& rows : lists) {
    if (clock != nullptr) sort_places(rows, [&](Index row) { return clock->times[row]; });
  }
  return lists;
}

/// Pairs of rows that give one series two targets at one time.
std::vector<std::pair<Index, Index>> clashes_in(const RowLists& lists, const Clock& clock,
                                                std::span<const double> y) {
  std::vector<std::pair<Index, Index>> clashes;
  for (const std::vector<Index>& rows : lists) {
    for (Index kept = Panel::absent; const Index row : rows) {
      if (std::isnan(y[row])) continue;
      if (kept == Panel::absent || clock.times[kept] != clock.times[row]) kept = row;
      if (y[kept] != y[row]) clashes.emplace_back(kept, row);
    }
  }
  return clashes;
}

/// When the clocks go back, an hour of the night comes twice, once a year.
bool is_change_of_clocks(std::span<const std::pair<Index, Index>> clashes, const Clock& clock) {
  constexpr double last_hour = 4, shortest_year = 300;
  std::vector<double> days;
  for (const auto& [row, other] : clashes) {
    days.push_back(std::floor(clock.times[row]));
    if (clock.style != Clock::Style::date_and_time || 24 * (clock.times[row] - days.back()) > last_hour)
      return false;
  }
  days = distinct_keys(days);
  return std::ranges::adjacent_find(days, [](double a, double b) { return b - a < shortest_year; }) ==
         days.end();
}

/// Whether they are stray rows, and not the table's way.
bool are_rare(std::span<const std::pair<Index, Index>> clashes, const Table& table) {
  constexpr Index rows_for_each = 10;
  return rows_for_each * std::ssize(clashes) < table.rows.rows();
}

bool is_named_as_series(const Column& column) {
  constexpr std::array<std::string_view, 4> names{"series", "series_id", "unique_id", "item_id"};
  return std::ranges::count(names, lower_case(column.name)) > 0;
}

/// The fewest columns that leave each series one target at a time, if there are any such.
std::optional<std::vector<Index>> find_series(const Table& table, const Clock& clock) {
  constexpr Index fewest_rows = 3;  // of a series, on average
  constexpr std::size_t most_candidates = 5;
  const std::vector<Column>& inputs = table.columns.inputs;
  const auto clashes = [&](std::span<const Index> chosen) {
    return clashes_in(rows_by_series(table, chosen, &clock), clock, table.rows.y);
  };
  const bool are_common = !are_rare(clashes({}), table);  // a few strays are told apart by almost any column
  std::vector<Index> levels(inputs.size());
  std::vector<Index> candidates = places_where(std::ssize(inputs), [&](Index j) {
    const std::vector<double> values = columns_of(table.rows.x().column(j));
    const bool could_label =
        inputs[j].kind != ColumnKind::time && !is_named_as_time(inputs[j]) &&
        std::ranges::count(clock.inputs, j) == 0 &&
        std::ranges::none_of(values, [](double value) { return value > std::floor(value); });
    if (!could_label || !(are_common || is_named_as_series(inputs[j]))) return false;
    levels[j] = std::ssize(distinct_keys(keys_of(row_major(values, 1))));
    return fewest_rows * levels[j] <= table.rows.rows() && (levels[j] > 1 || is_named_as_series(inputs[j]));
  });
  sort_places(candidates, [&](Index j) {
    return std::tuple(!is_named_as_series(inputs[j]), inputs[j].kind != ColumnKind::category, j);
  });
  candidates.resize(std::min(candidates.size(), most_candidates));

  std::vector<std::vector<Index>> choices;
  for (const Index j : candidates) choices.push_back({j});
  for (std::size_t b = 1; b < candidates.size(); ++b) {
    for (std::size_t a = 0; a < b; ++a)
      choices.push_back({std::min(candidates[a], candidates[b]), std::max(candidates[a], candidates[b])});
  }
  choices.emplace_back();
  std::optional<std::vector<Index>> nearly;  // whose few clashes can then be named
  for (const std::vector<Index>& choice : choices) {
    const RowLists lists = rows_by_series(table, choice, &clock);
    if (!choice.empty() && fewest_rows * std::ssize(lists) > table.rows.rows()) continue;
    const auto left = clashes_in(lists, clock, table.rows.y);
    if (is_change_of_clocks(left, clock)) return choice;
    if (!nearly && are_rare(left, table)) nearly = choice;
  }
  return nearly;
}

std::vector<std::string> labels_of(const Table& table, std::span<const Index> inputs, Index row) {
  std::vector<std::string> labels;
  for (const Index j : inputs) {
    const double value = table.rows.x()(row, j);
    const Column& column = table.columns.inputs[j];
    require(!std::isnan(value), "line {} has no '{:.60}', so its series is not known",
            table.rows.row_numbers[row], column.name);
    labels.push_back(column.kind == ColumnKind::category ? column.categories[static_cast<std::size_t>(value)]
                                                         : fmt::format("{:.17g}", value));
  }
  return labels;
}

/// So that S2 comes before S10.
auto natural_order(const Panel::Member& member) {
  std::vector<std::tuple<std::string_view, std::size_t, std::string_view>> key;
  for (const std::string_view label : member.labels)
    key.emplace_back(label.substr(0, label.find_first_of("0123456789")), label.size(), label);
  return key;
}

/// Years with fractions, as R writes them, have a season of a year.
std::vector<double> seasons_of_years(std::span<const double> times, const Spacing& spacing) {
  constexpr double tolerance = 0.03;
  if (spacing.are_dates || times.front() < 1000 || times.back() > 3000) return {};
  for (const double rows : {2.0, 4.0, 12.0}) {
    if (std::abs(rows * spacing.length - 1) < tolerance) return {rows};
  }
  return {};
}

/// Merges the rows of each time.
void keep_one_row_a_time(Panel::Member& member, const Clock& clock, Panel& panel) {
  const std::vector<Index> rows = std::exchange(member.rows, {});
  const std::vector<double> y = std::exchange(member.y, {});
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (member.times.empty() || member.times.back() != clock.times[rows[i]]) {
      member.times.push_back(clock.times[rows[i]]);
      member.rows.push_back(rows[i]);
      member.y.push_back(y[i]);
    } else if (std::abs(member.y.back() - y[i]) > 0) {
      member.y.back() = std::midpoint(member.y.back(), y[i]);
      ++panel.averaged;
    } else {
      if (std::isnan(member.y.back()))
        std::tie(member.rows.back(), member.y.back()) = std::pair(rows[i], y[i]);
      ++panel.repeats;
    }
  }
}

/// Gives the missing times their rows. A series too short or too sparse to show its spacing takes the `usual`
/// one.
void spread_over_calendar(Panel::Member& member, const Spacing& usual, Index horizon) {
  const bool is_short = std::ssize(member.times) < fewest_values_to_forecast;
  member.spacing = is_short ? usual : Spacing::of(member.times, usual.are_dates);
  if (!is_short && !member.spacing.is_kept_by(member.times) && usual.length < member.spacing.length)
    member.spacing = usual;
  if (is_short) {  // it gets no model, so no date of its own can fail the others
    const Index last = std::max<Index>(0, Series{member.y}.end() - 1);
    member = {member.labels, {member.rows[last]}, {member.y[last]}, {member.times[last]}, {}, usual};
  }
  Calendar calendar(member.times, member.spacing, horizon);
  std::vector<Index> rows(calendar.times.size(), Panel::absent);
  std::vector<double> y(rows.size(), std::nan(""));
  for (std::size_t i = 0; i < member.rows.size(); ++i) {
    rows[calendar.rows[i]] = member.rows[i];
    y[calendar.rows[i]] = member.y[i];
  }
  member.seasons = usual.are_dates ? calendar.seasons : seasons_of_years(member.times, member.spacing);
  member.rows = std::move(rows);
  member.y = std::move(y);
  member.times = std::move(calendar.times);
}

void lay_out_in_time(Panel& panel, const Clock& clock, Index horizon) {
  for (Panel::Member& member : panel.members) keep_one_row_a_time(member, clock, panel);
  const Panel::Member& longest =
      *std::ranges::max_element(panel.members, {}, [](const auto& member) { return member.times.size(); });
  require(std::ssize(longest.times) >= fewest_values_to_forecast,
          "too few rows: a forecast needs {} values of '{:.60}', but {} {}", fewest_values_to_forecast,
          clock.name, panel.members.size() == 1 ? "there are" : "the longest series has",
          longest.times.size());
  const Spacing usual = Spacing::of(longest.times, clock.has_dates());
  for (Panel::Member& member : panel.members) {
    try {
      spread_over_calendar(member, usual, horizon);
    } catch (const InputError& error) {
      throw InputError(fmt::format("in '{:.60}'{}{}, {}", clock.name, member.labels.empty() ? "" : " of ",
                                   fmt::join(member.labels, " "), error.what()));
    }
  }
}

/// Sets the clock, and the columns of the series unless they are named.
void choose_clock(Panel& panel, const Table& table, const SeriesColumns& named) {
  const std::vector<double>& y = table.rows.y;
  const std::vector<Index>& lines = table.rows.row_numbers;
  for (Clock& clock :
       clocks_of(table, named.time.empty() ? std::nullopt
                                           : std::optional(input_named(table.columns, named.time, "time")))) {
    if (std::ranges::find_first_of(clock.inputs, panel.series_inputs) != clock.inputs.end()) continue;
    const std::vector<Index> series =
        named.series.empty() ? find_series(table, clock).value_or(std::vector<Index>()) : panel.series_inputs;
    const auto clashes = clashes_in(rows_by_series(table, series, &clock), clock, y);
    const auto untimed = places_where(
        std::ssize(y), [&](Index row) { return std::isnan(clock.times[row]) && !std::isnan(y[row]); });
    const bool is_sound = is_change_of_clocks(clashes, clock);
    if (!clock.is_certain && !((is_sound || are_rare(clashes, table)) && untimed.empty())) continue;
    if (!untimed.empty())
      throw InputError(fmt::format("line {} has a target but no '{:.60}'", lines[untimed[0]], clock.name));
    if (!is_sound) {
      const auto [row, other] = clashes[0];
      throw InputError(
          fmt::format("lines {} and {} give {} two values, {} and {}. Name the columns that tell the series "
                      "apart with `series`, "
                      "or add up each period's rows first",
                      lines[row], lines[other], clock.text(clock.times[row]), y[row], y[other]));
    }
    panel.series_inputs = series;
    panel.clock = std::move(clock);
    return;
  }
}

}  // namespace

Index input_named(const Columns& columns, const std::string& name, std::string_view option) {
  const std::optional<Index> j = columns.find_input(name);
  if (!j)
    throw OptionError(fmt::format("`{}` names '{}', which is not among the inputs: {}", option, name,
                                  fmt::join(columns.input_names(), ", ")));
  return *j;
}

std::vector<Index> Panel::rows_between(double from, double until) const {
  std::vector<Index> rows;
  for (const Member& member : members) {
    const auto end = static_cast<double>(Series{member.y}.end());
    for (double place = 0; const Index row : member.rows) {
      if (row != absent && place >= from * end && place < until * end) rows.push_back(row);
      place += 1;
    }
  }
  return rows;
}

Panel::Panel(const Table& table, const SeriesColumns& named, Index horizon) {
  for (const std::string& name : named.series)
    series_inputs.push_back(input_named(table.columns, name, "series"));
  choose_clock(*this, table, named);
  if (!clock && series_inputs.empty())
    series_inputs = places_where(table.rows.columns,
                                 [&](Index j) { return is_named_as_series(table.columns.inputs[j]); });
  for (std::vector<Index>& rows : rows_by_series(table, series_inputs, clock ? &*clock : nullptr)) {
    std::vector<double> y = picked(table.rows.y, rows);
    if (Series{y}.values() == 0) {
      ++without_values;
      continue;
    }
    members.push_back({labels_of(table, series_inputs, rows[0]), std::move(rows), std::move(y)});
  }
  std::ranges::sort(members, {}, natural_order);
  if (clock) lay_out_in_time(*this, *clock, horizon);
}

}  // namespace tapegp
