#include <algorithm>
#include <ctime>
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
    if (!std::isnan(value)) {
      value = convert(value, row);
      if (std::isnan(value)) return {};
    }
    ++row;
  }
  return values;
}

/// A label's number or time, or NaN.
using ReadLabel = double (*)(const std::string& label);

/// The numbers in the pattern's groups, or NaN.
std::array<double, 2> numbers_matched(const std::string& label, const std::regex& pattern) {
  constexpr std::size_t longest = 8;  // a long text could overflow the matcher's stack
  std::smatch parts;
  if (label.size() > longest || !std::regex_match(label, parts, pattern)) return {std::nan(""), std::nan("")};
  return {std::stod(parts[1]), std::stod(parts[parts.size() - 1])};
}

double start_of_quarter(const std::string& label) {
  static const std::regex year_first(R"((\d{4})\W?[Qq]([1-4]))"), year_last(R"([Qq]([1-4])\W?(\d{4}))");
  auto [year, quarter] = numbers_matched(label, year_first);
  if (std::isnan(year)) std::tie(quarter, year) = numbers_matched(label, year_last);
  return days_since_1970(year, 3 * quarter - 2, 1);
}

double start_of_week(const std::string& label) {
  static const std::regex pattern(R"((\d{4})\W?[Ww](\d\d?))");
  const auto [year, week] = numbers_matched(label, pattern);
  return monday_of_week(year, week);
}

double number_of_quarter(const std::string& label) {
  static const std::regex pattern("[Qq]([1-4])");
  return numbers_matched(label, pattern)[0];
}

double number_of_month(const std::string& label) {
  std::tm time{};
  const char* const rest = strptime(label.c_str(), "%b", &time);  // in full, or by three letters
  return rest != nullptr && *rest == '\0' ? time.tm_mon + 1 : std::nan("");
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
    if (column.kind == ColumnKind::category) {
      if (auto quarters = clock(Clock::Style::quarter, from_labels(j, start_of_quarter))) return quarters;
      return clock(Clock::Style::date, from_labels(j, start_of_week));
    }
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
    const auto as_weeks = [](double n, Index) {
      return monday_of_week(std::floor(n / 100), std::fmod(n, 100));
    };
    // 202401 could be a week too, which only its name or a thirteenth would show.
    if (auto months = clock(Clock::Style::month, converted(values(j), as_months));
        months && !lower_case(column.name).ends_with("week"))
      return months;
    return clock(Clock::Style::date, converted(values(j), as_weeks));
  }

  /// From a column of years, and the finest that there is of days in months, months, weeks and quarters.
  [[nodiscard]] std::optional<Clock> dates_in_parts() const {
    const std::optional<Index> year = number_named({"year", "yr"});
    if (!year) return {};
    const Part month = part_named({"month", "mnth", "mo"}, number_of_month),
               day = part_named({"day", "dy"}, nullptr);
    const Part week = part_named({"week", "wk"}, nullptr),
               quarter = part_named({"quarter", "qtr"}, number_of_quarter);
    const auto clock = [&](Clock::Style style, std::vector<Index> inputs, const auto& convert) {
      const std::string name = inputs.size() == 1 ? inputs_[*year].name : "date";
      // Unless they are days, the rows may be shorter periods within those.
      const bool is_certain = inputs.size() == 3;
      Clock made{name, style, std::move(inputs), converted(values(*year), convert), is_certain};
      return made.times.empty() ? std::nullopt : std::optional(with_time_of_day(std::move(made)));
    };
    if (month && day)
      return clock(Clock::Style::date, {*year, month.input, day.input}, [&](double y, Index row) {
        return days_since_1970(y, month.values[row], day.values[row]);
      });
    const auto as_weeks = [&](double y, Index row) { return monday_of_week(y, week.values[row]); };
    if (auto weeks = week ? clock(Clock::Style::date, {*year, week.input}, as_weeks) : std::nullopt)
      return weeks;
    if (month)
      return clock(Clock::Style::month, {*year, month.input},
                   [&](double y, Index row) { return days_since_1970(y, month.values[row], 1); });
    if (quarter)
      return clock(Clock::Style::quarter, {*year, quarter.input},
                   [&](double y, Index row) { return days_since_1970(y, 3 * quarter.values[row] - 2, 1); });
    return clock(Clock::Style::year, {*year}, [](double y, Index) { return days_since_1970(y, 1, 1); });
  }

  [[nodiscard]] Clock numbers_in(Index j, bool is_certain) const {
    return {inputs_[j].name, Clock::Style::number, {j}, values(j), is_certain};
  }

 private:
  [[nodiscard]] Times values(Index j) const { return columns_of(x_.column(j)); }

  [[nodiscard]] std::optional<Index> number_named(std::initializer_list<std::string_view> names) const {
    const Part part = part_named(names, nullptr);
    return part ? std::optional(part.input) : std::nullopt;
  }

  /// Of a column of labels.
  [[nodiscard]] Times from_labels(Index j, ReadLabel read) const {
    Times numbers;
    for (const std::string& label : inputs_[j].categories) {
      if (std::isnan(numbers.emplace_back(read(label)))) return {};
    }
    if (numbers.empty()) return {};
    return converted(values(j), [&](double code, Index) { return numbers[static_cast<std::size_t>(code)]; });
  }

  /// One part of a date, for each row.
  struct Part {
    Index input = 0;
    Times values;
    explicit operator bool() const { return !values.empty(); }
  };

  /// From numbers, or from any labels that `read` knows.
  [[nodiscard]] Part part_named(std::initializer_list<std::string_view> names, ReadLabel read) const {
    for (Index j = 0; j < std::ssize(inputs_); ++j) {
      if (!std::ranges::contains(names, lower_case(inputs_[j].name))) continue;
      if (inputs_[j].kind == ColumnKind::number) return {j, values(j)};
      if (read != nullptr) return {j, from_labels(j, read)};
    }
    return {};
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

bool names_a_period(const std::string& label) {
  return !std::isnan(start_of_quarter(label)) || !std::isnan(start_of_week(label));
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
