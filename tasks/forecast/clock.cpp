#include <algorithm>
#include <regex>

#include <tapegp/data/calendar.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/data/table_checks.hpp>
#include <tapegp/data/text.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/tasks/forecast/clock.hpp>

namespace tapegp {
namespace {

using Times = std::vector<double>;

/// Empty unless it gives a time for every value that is present.
template <class Convert>
Times converted(Times values, const Convert& convert) {
  for (Index row = 0; double& value : values) {
    if (!std::isnan(value) && std::isnan(value = convert(value, row))) return {};
    ++row;
  }
  return values;
}

class ClockFinder {
 public:
  explicit ClockFinder(const Table& table) : inputs_(table.columns.inputs), x_(table.rows.x()) {}

  /// The dates that one column holds, however they are written.
  [[nodiscard]] std::optional<Clock> dates_in(Index j) const {
    const Column& column = inputs_[j];
    const auto clock = [&](Clock::Style style, Times times) {
      return times.empty() ? std::nullopt
                           : std::optional(with_time_of_day({column.name, style, {j}, std::move(times)}));
    };
    if (column.kind == ColumnKind::category) return clock(Clock::Style::quarter, quarters_in(j));
    if (column.kind == ColumnKind::time)
      return column.date_format.empty()
                 ? std::nullopt
                 : clock(column.date_format == "%Y-%m" ? Clock::Style::month : Clock::Style::date, values(j));
    if (!is_named_as_time(column) && lower_case(column.name) != "ds") return {};
    const auto digits = [](double number, double unit) { return std::fmod(std::floor(number / unit), 100); };
    const auto as_days = [&](double n, Index) {
      return days_since_1970(std::floor(n / 1e4), digits(n, 100), std::fmod(n, 100));
    };
    const auto as_months = [](double n, Index) {
      return days_since_1970(std::floor(n / 100), std::fmod(n, 100), 1);
    };
    if (auto days = clock(Clock::Style::date, converted(values(j), as_days))) return days;
    // 202401 could be a week too, which only a thirteenth would show.
    return lower_case(column.name).ends_with("week")
               ? std::nullopt
               : clock(Clock::Style::month, converted(values(j), as_months));
  }

  /// From a column of years, and any of quarters or months, and of days.
  [[nodiscard]] std::optional<Clock> dates_in_parts() const {
    const std::optional<Index> year = number_named({"year", "yr"}),
                               month = number_named({"month", "mnth", "mo"});
    const std::optional<Index> quarter = month ? std::nullopt : number_named({"quarter", "qtr"});
    const std::optional<Index> day = month ? number_named({"day", "dy"}) : std::nullopt;
    if (!year) return {};
    const bool is_alone = !month && !quarter;
    Clock clock{is_alone ? inputs_[*year].name : "date", day       ? Clock::Style::date
                                                         : month   ? Clock::Style::month
                                                         : quarter ? Clock::Style::quarter
                                                                   : Clock::Style::year};
    for (const std::optional<Index>& part : {year, quarter, month, day}) {
      if (part) clock.inputs.push_back(*part);
    }
    clock.times = converted(values(*year), [&](double number, Index row) {
      return days_since_1970(number,
                             month     ? x_(row, *month)
                             : quarter ? 3 * x_(row, *quarter) - 2
                                       : 1,
                             day ? x_(row, *day) : 1);
    });
    clock.is_certain = day.has_value();  // or the rows may be days or weeks within those
    return clock.times.empty() ? std::nullopt : std::optional(with_time_of_day(clock));
  }

  [[nodiscard]] Clock numbers_in(Index j, bool is_certain) const {
    return {inputs_[j].name, Clock::Style::number, {j}, values(j), is_certain};
  }

 private:
  [[nodiscard]] Times values(Index j) const { return columns_of(x_.column(j)); }

  [[nodiscard]] std::optional<Index> number_named(std::initializer_list<std::string_view> names) const {
    const auto found = std::ranges::find_if(inputs_, [&](const Column& column) {
      return column.kind == ColumnKind::number && std::ranges::count(names, lower_case(column.name)) > 0;
    });
    return found == inputs_.end() ? std::nullopt : std::optional(found - inputs_.begin());
  }

  [[nodiscard]] Times quarters_in(Index j) const {
    static const std::regex year_first(R"((\d{4})\W?[Qq]([1-4]))"), year_last(R"([Qq]([1-4])\W?(\d{4}))");
    constexpr std::size_t longest = 7;
    Times starts;
    for (const std::string& label : inputs_[j].categories) {
      std::smatch parts;
      const bool is_first = label.size() <= longest && std::regex_match(label, parts, year_first);
      if (!is_first && (label.size() > longest || !std::regex_match(label, parts, year_last))) return {};
      starts.push_back(
          days_since_1970(std::stoi(parts[is_first ? 1 : 2]), 3 * std::stoi(parts[is_first ? 2 : 1]) - 2, 1));
    }
    if (starts.empty()) return {};
    return converted(values(j), [&](double code, Index) { return starts[static_cast<std::size_t>(code)]; });
  }

  /// Whole dates take in any column of hours or of times of day.
  [[nodiscard]] Clock with_time_of_day(Clock clock) const {
    const auto has_time = [&] {
      return std::ranges::any_of(clock.times, [](double time) { return time > std::floor(time); });
    };
    if (clock.style != Clock::Style::date) return clock;
    const auto add = [&](std::optional<Index> j, double in_a_day) {
      const auto is_outside = [&](double value) { return value < 0 || value > in_a_day; };
      if (!j || std::ranges::any_of(values(*j), is_outside)) return;
      clock.inputs.push_back(*j);
      for (Index row = 0; row < x_.rows; ++row) clock.times[row] += x_(row, *j) / in_a_day;
    };
    const auto of_day = std::ranges::find_if(
        inputs_, [](const Column& c) { return c.kind == ColumnKind::time && c.date_format.empty(); });
    // Dates that are all different need no more, and such a column then means something else.
    if (!has_time() && std::ssize(distinct_keys(keys_of(row_major(clock.times, 1)))) < x_.rows / 2 + 1) {
      if (of_day != inputs_.end()) {
        add(of_day - inputs_.begin(), 1);
      } else if (const std::optional<Index> hour = number_named({"hour", "hr"})) {
        add(hour, 24);
        add(number_named({"minute"}), 24 * 60);
      }
    }
    if (has_time()) clock.style = Clock::Style::date_and_time;
    return clock;
  }

  const std::vector<Column>& inputs_;
  MatrixView x_;
};

Index distinct_times(const Clock& clock) {
  Times present = clock.times;
  std::erase_if(present, [](double time) { return std::isnan(time); });
  return std::ssize(distinct_keys(std::move(present)));
}

}  // namespace

std::string Clock::text(double time) const {
  if (style == Style::number) return fmt::format("{:.15g}", time);
  const std::string date = date_text(time, style == Style::date_and_time);
  if (style == Style::quarter) return fmt::format("{:.4}Q{}", date, (std::stoi(date.substr(5, 2)) + 2) / 3);
  return date.substr(0, style == Style::year ? 4 : style == Style::month ? 7 : date.size());
}

bool rises_steadily(MatrixView column) {
  const Times values = columns_of(column);
  return std::ranges::adjacent_find(values, std::not_fn(std::less())) == values.end();
}

std::vector<Clock> clocks_of(const Table& table, std::optional<Index> named) {
  const ClockFinder finder(table);
  const std::vector<Column>& inputs = table.columns.inputs;
  if (named) {
    if (const std::optional<Clock> dates = finder.dates_in(*named)) return {*dates};
    require(inputs[*named].kind == ColumnKind::number,
            "'{:.60}' holds no dates or numbers; if they are dates, give `date_format`", inputs[*named].name);
    return {finder.numbers_in(*named, true)};
  }
  std::vector<Clock> clocks;
  for (Index j = 0; j < std::ssize(inputs); ++j) {
    if (std::optional<Clock> dates = finder.dates_in(j)) clocks.push_back(std::move(*dates));
  }
  if (std::optional<Clock> dates = finder.dates_in_parts()) clocks.push_back(std::move(*dates));
  // Of several dates, such as the day of a sale and the day of the export, the finest.
  std::ranges::stable_sort(clocks, std::greater(), distinct_times);
  for (Index j = 0; j < std::ssize(inputs); ++j) {
    if (inputs[j].kind == ColumnKind::number &&
        (is_named_as_time(inputs[j]) || lower_case(inputs[j].name) == "ds"))
      clocks.push_back(finder.numbers_in(j, false));
  }
  return clocks;
}

}  // namespace tapegp
