#include <algorithm>
#include <chrono>
#include <numbers>

#include <tapegp/data/archive.hpp>
#include <tapegp/data/calendar.hpp>
#include <tapegp/data/expansion.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/data/level_effects.hpp>
#include <tapegp/engine/order.hpp>

namespace tapegp {
namespace {

using Role = Expansion::Role;

constexpr int days_in_a_week = 7;

Index place_of(std::span<const double> levels, double code) {
  const auto found = std::ranges::lower_bound(levels, code);
  return found != levels.end() && *found == code ? found - levels.begin() : -1;
}

double phase(double time, double period) { return time / period - std::floor(time / period); }

double level_at(Expansion::Level level, double x) {
  using namespace std::chrono;
  constexpr double furthest = 3e6;  // days from 1970; the calendar's types go little further
  if (level == Expansion::Level::code) return x;
  if (std::abs(x) > furthest) return new_category;
  const sys_days day{days{static_cast<int>(std::floor(x))}};
  const year_month_day date(day);
  const auto month = static_cast<unsigned>(date.month());
  const auto day_of_month = static_cast<unsigned>(date.day());
  const unsigned week = (day_of_month - 1) / days_in_a_week;
  return 100 * month +
         (level == Expansion::Level::date ? day_of_month : 10 * week + weekday(day).c_encoding());
}

double value_of(const Expansion::Column& column, double x) {
  switch (column.role) {
    case Role::number:
    case Role::time: return x;
    case Role::indicator: return x == column.value ? 1 : 0;
    case Role::weekday:
      return std::floor(x) - days_in_a_week * std::floor(x / days_in_a_week) == column.value ? 1 : 0;
    case Role::sine: return std::sin(2 * std::numbers::pi * phase(x, column.value));
    case Role::cosine: return std::cos(2 * std::numbers::pi * phase(x, column.value));
    case Role::effect:
    case Role::doubt: break;
  }
  const Index place = place_of(column.levels, level_at(column.level, x));
  return place >= 0 ? column.table[place] : column.role == Role::doubt ? 1 : 0;
}

/// Those that the times come round to, and take at more than one point.
void add_cycles(Index input, const std::vector<double>& times, std::vector<Expansion::Column>& columns) {
  const auto [first, last] = std::ranges::minmax(times);
  const auto shows = [&](double period, double step) {
    const auto place = [&](double time) { return std::floor(phase(time, period) * period / step); };
    return last - first > period &&
           std::ranges::any_of(times, [&](double t) { return place(t) != place(times[0]); });
  };
  const auto add_circle = [&](double period) {
    for (const Role role : {Role::sine, Role::cosine}) columns.push_back({input, role, period});
  };
  constexpr double two_days = 2, a_minute = 1.0 / (24 * 60);  // leap years move a yearly date by a day
  if (shows(days_in_a_year, two_days)) add_circle(days_in_a_year);
  for (int day = 0; day < days_in_a_week && shows(days_in_a_week, 1); ++day)
    columns.push_back({input, Role::weekday, static_cast<double>(day)});
  if (shows(1, a_minute)) add_circle(1);
  constexpr double years_to_tell_a_holiday = 2;
  if (last - first < years_to_tell_a_holiday * days_in_a_year || !shows(days_in_a_week, 1)) return;
  for (const Expansion::Level level : {Expansion::Level::date, Expansion::Level::weekday_of_month})
    columns.push_back({.input = input, .role = Role::effect, .level = level});
}

/// One category of the training rows.
struct Category {
  explicit Category(const std::vector<double>& values) : codes(distinct_keys(values)) {
    std::erase_if(codes, [](double code) { return code < 0; });
    levels.count = std::ssize(codes);
    sizes.resize(codes.size());
    for (const double value : values) {
      if (const Index place = levels.of_row.emplace_back(place_of(codes, value)); place >= 0) ++sizes[place];
    }
  }

  /// Its commonest levels get an indicator each. If any are left, an effect tells them all apart.
  void add_columns(Index input, Index most_indicators, Index targets,
                   std::vector<Expansion::Column>& columns) const {
    std::vector<Index> order = index_range(0, levels.count);
    sort_places(order, [&](Index level) { return -sizes[level]; });
    const bool has_effect = levels.count > most_indicators;
    // Among very many levels of like size, the commonest few are no more than any others.
    constexpr Index rarest_share = 200;
    std::erase_if(order, [&](Index level) {
      return has_effect && rarest_share * sizes[level] < std::ssize(levels.of_row);
    });
    order.resize(std::min(std::ssize(order), levels.count == 2 ? 1 : most_indicators));
    for (const Index level : order) columns.push_back({input, Role::indicator, codes[level]});
    if (levels.count == 0) columns.push_back({input, Role::indicator});
    for (Index k = 0; k < targets && has_effect; ++k)
      columns.push_back({input, Role::effect, static_cast<double>(k)});
    constexpr Index many_levels = 16;
    if (levels.count > many_levels) columns.push_back({input, Role::doubt});
  }

  std::vector<double> codes;
  std::vector<Index> sizes;
  Levels levels;
};

/// What a level can have an effect on, over every rank's rows: the target, or each of the first few outputs,
/// or being of each of the commonest classes.
std::vector<std::vector<double>> targets_of_effects(const Observations& rows, const Ranks& ranks) {
  constexpr Index most = 6;
  std::vector<std::vector<double>> targets;
  for (Index k = 0; k < std::min(most, rows.outputs.cols); ++k) {
    std::vector<double> values = ranks.gather(rows.outputs.column(k));
    std::vector<double> present = values;
    std::erase_if(present, [](double value) { return std::isnan(value); });
    std::ranges::replace_if(
        values, [](double value) { return std::isnan(value); }, present.empty() ? 0 : median(present));
    targets.push_back(winsorised(std::move(values)));
  }
  const std::vector<double> y = ranks.gather(rows.y);
  if (rows.class_names.empty()) {
    if (targets.empty()) targets.push_back(winsorised(y));
    return targets;
  }
  const Category classes(y);
  std::vector<Index> order = index_range(0, classes.levels.count);
  sort_places(order, [&](Index k) { return -classes.sizes[k]; });
  order.resize(std::min(most, order.size() == 2 ? 1 : std::ssize(order)));
  for (const Index k : order) {
    std::vector<double> is_of_class;
    for (const Index level : classes.levels.of_row) is_of_class.push_back(level == k ? 1 : 0);
    const MatrixView column = row_major(is_of_class, 1);
    targets.push_back(standardise(column, std::array{Scaler::of(column)}));
  }
  return targets;
}

std::vector<Expansion::Column> columns_for(const Observations& rows, bool with_cycles, Index targets,
                                           const Ranks& ranks) {
  // The time of a fit grows with the columns, so the categories share a budget of indicators.
  constexpr Index budget = 128, fewest = 2, most = 16;
  const Index categories = std::ranges::count(rows.kinds, ColumnKind::category);
  const Index most_indicators = std::clamp(budget / std::max<Index>(1, categories), fewest, most);
  std::vector<Expansion::Column> columns;
  for (Index j = 0; j < rows.x.cols; ++j) {
    if (rows.kind(j) == ColumnKind::category) {
      Category(ranks.gather(rows.x.column(j))).add_columns(j, most_indicators, targets, columns);
    } else {
      const bool is_time = rows.kind(j) == ColumnKind::time;
      columns.push_back({j, is_time ? Role::time : Role::number});
      if (is_time && with_cycles) add_cycles(j, ranks.gather(rows.x.column(j)), columns);
    }
  }
  return columns;
}

/// Fills in the tables of the effects on one target and of their doubts, and their columns among `values`,
/// which has all the others.
void learn_effects(std::span<Expansion::Column> columns, const Observations& rows, Index target,
                   std::span<const double> y, std::span<double> values, const Ranks& ranks) {
  const Index own = rows.x.rows;
  const auto values_of = [&](Index j) { return values.subspan(j * own, own); };
  std::vector<Levels> levels;
  std::vector<Index> effects;  // a doubt follows its effect
  std::vector<double> others;
  for (Index j = 0; Expansion::Column& column : columns) {
    const bool has_effect = std::ranges::any_of(
        columns, [&](const auto& c) { return c.input == column.input && c.role == Role::effect; });
    if (column.role == Role::effect && column.value == static_cast<double>(target)) {
      std::vector<double> codes = ranks.gather(rows.x.column(column.input));
      for (double& code : codes) code = level_at(column.level, code);
      Category category(codes);
      column.levels = std::move(category.codes);
      levels.push_back(std::move(category.levels));
      effects.push_back(j);
    } else if (column.role != Role::effect &&
               (!has_effect || rows.kind(column.input) != ColumnKind::category)) {
      extend(others, winsorised(ranks.gather(row_major(values_of(j), 1))));
    }
    ++j;
  }
  const Index all = std::ssize(y);
  const Index first = ranks.total_before(own);
  for (auto j = effects.begin(); const LevelEffects& found : LevelEffects::of(
                                     levels, {others.data(), all, std::ssize(others) / all, 1, all}, y)) {
    const Index at = *j++;
    columns[at].table = found.effects;
    std::ranges::copy_n(found.row_effects.begin() + first, own, values_of(at).begin());
    if (at + 1 == std::ssize(columns) || columns[at + 1].role != Role::doubt) continue;
    columns[at + 1].levels = columns[at].levels;
    columns[at + 1].table = found.doubts;
    std::ranges::copy_n(found.row_doubts.begin() + first, own, values_of(at + 1).begin());
  }
}

}  // namespace

Expansion Expansion::learn(const Observations& rows, bool with_cycles, Expanded& of_rows,
                           const Ranks& ranks) {
  Expansion made;
  const auto has = [&](ColumnKind kind) { return std::ranges::count(rows.kinds, kind) > 0; };
  of_rows = {rows.x};
  if (!has(ColumnKind::category) && !(with_cycles && has(ColumnKind::time))) return made;
  const std::vector<std::vector<double>> targets = targets_of_effects(rows, ranks);
  made.columns_ = columns_for(rows, with_cycles, std::ssize(targets), ranks);
  of_rows = made(rows.x);
  for (Index k = 0;
       k < std::ssize(targets) && std::ranges::count(made.columns_, Role::effect, &Column::role) > 0; ++k)
    learn_effects(made.columns_, rows, k, targets[k], of_rows.values, ranks);
  return made;
}

Expanded Expansion::operator()(MatrixView x) const {
  Expanded out{x};
  if (columns_.empty()) return out;
  out.given.cols = width(x.cols);  // for when there are no rows
  out.values.reserve(columns_.size() * x.rows);
  for (const Column& column : columns_) {
    for (Index i = 0; i < x.rows; ++i) out.values.push_back(value_of(column, x(i, column.input)));
  }
  return out;
}

double Expansion::slope(Index column, double x) const {
  const Role role = role_of(column);
  if (role != Role::sine && role != Role::cosine) return role == Role::number || role == Role::time ? 1 : 0;
  const double period = columns_[column].value;
  return 2 * std::numbers::pi / period * value_of(columns_[column], x + period / 4);
}

bool Expansion::joins_previous(Index column) const {
  const Role role = role_of(column);
  return column > 0 && input_of(column) == input_of(column - 1) &&
         (role == Role::cosine || (role == role_of(column - 1) && role != Role::effect));
}

bool Expansion::is_coordinate(Index column) const {
  // A doubt hardly varies among known levels, so in its own sds a new level would lie absurdly far out.
  return role_of(column) == Role::doubt || joins_previous(column) ||
         (column + 1 < std::ssize(columns_) && joins_previous(column + 1));
}

Index Expansion::width(Index inputs) const {
  if (columns_.empty()) return inputs;
  Index last = -1;
  for (const Column& column : columns_) {
    require(column.input >= 0 && (column.input == last || column.input == last + 1) &&
                column.levels.size() == column.table.size(),
            "the columns of its inputs are unsound");
    last = column.input;
  }
  require(last + 1 == inputs, "there are {} inputs, where {} were learnt from", inputs, last + 1);
  return std::ssize(columns_);
}

// NOLINTBEGIN(misc-use-anonymous-namespace): Archive finds these by argument-dependent lookup
static std::array<std::string_view, 8> stored_names(Expansion::Role) {
  return {"number", "time", "indicator", "effect", "doubt", "weekday", "sine", "cosine"};
}
static std::array<std::string_view, 3> stored_names(Expansion::Level) {
  return {"code", "date", "weekday_of_month"};
}
static void fields(Archive& a, Expansion::Column& c) {
  a("input", c.input)("role", c.role)("value", c.value)("levels", c.levels)("table", c.table)("level",
                                                                                              c.level);
}
// NOLINTEND(misc-use-anonymous-namespace)

void fields(Archive& archive, Expansion& expansion) { archive("columns", expansion.columns_); }

}  // namespace tapegp
