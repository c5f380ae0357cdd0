#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <regex>
#include <set>

#include <tapegp/data/keys.hpp>
#include <tapegp/data/linear_fit.hpp>
#include <tapegp/data/scaler.hpp>
#include <tapegp/data/table_checks.hpp>
#include <tapegp/data/text.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

using Numbers = std::vector<double>;

Numbers present_values(MatrixView x, Index column) {
  Numbers values;
  values.reserve(x.rows);
  for (Index i = 0; i < x.rows; ++i) {
    if (!std::isnan(x(i, column))) values.push_back(x(i, column));
  }
  return values;
}

/// How often the lowest of sign · values occurs, if it stands apart from the rest; otherwise 0.
Index isolated_repeats(std::span<const double> values, double sign) {
  constexpr std::size_t watched = 8;  // with fewer distinct values, they are the levels of a design
  Numbers lowest;
  double cutoff = std::numeric_limits<double>::infinity();
  for (const double signed_value : values) {
    const double value = sign * signed_value;
    if (value >= cutoff) continue;
    const auto place = std::ranges::lower_bound(lowest, value);
    if (place == lowest.end() || *place != value) lowest.insert(place, value);
    if (lowest.size() > watched) lowest.pop_back();
    if (lowest.size() == watched) cutoff = lowest.back();
  }
  if (lowest.size() < 3 || lowest[0] == 0) return 0;
  const double gap = lowest[1] - lowest[0];
  if (gap <= 0.2 * (lowest.back() - lowest[1])) return 0;
  const double range = sign * (sign > 0 ? std::ranges::max(values) : std::ranges::min(values)) - lowest[1];

  const bool far_off = gap > (lowest.size() == watched ? 1.5 : 10) * range;
  const bool only_negative = sign > 0 && lowest[0] < 0 && lowest[1] >= 0;
  const bool apart =
      lowest.size() == watched && (only_negative || (gap > lowest.back() - lowest[1] && gap > range / 2));
  const Index repeats = far_off || apart ? std::ranges::count(values, sign * lowest[0]) : 0;
  return repeats >= 2 && (far_off || (apart && repeats >= 3)) ? repeats : 0;
}

/// Whether people or instruments write this for "missing".
bool looks_like_a_code(double value) {
  static const std::regex code(
      "-[1-9]0*"            // −1, −200
      "|-?9+[6-9](\\.9+)?"  // 99, 9998, −999.9
      "|-?9\\.99+|-999\\.25"
      "|-?(777+|888+)"
      "|255|-128|-?3276[78]|65535|-?214748364[78]|4294967295"  // the ends of integers' ranges
      "|-?[0-9.]+e\\+[0-9]+");                                 // from 1e16 on
  return std::regex_match(fmt::format("{}", value), code);
}

void require_no_hidden_gap(Numbers values, const Column& column, std::span<const double> real,
                           const std::string& file) {
  if (values.empty() || column.kind != ColumnKind::number) return;
  const Extent extent = Extent::of(row_major(values, 1));
  for (const double sign : {1.0, -1.0}) {
    const double extreme = sign > 0 ? extent.lowest : extent.highest;
    if (!looks_like_a_code(extreme)) continue;
    const Index count = std::ranges::count(values, extreme);
    // Surveys have neighbouring codes, such as 998 and 999, which would hide each other.
    for (const double next : {extreme + sign, extreme + 2 * sign}) {
      if (std::abs(extreme) > 9 && looks_like_a_code(next)) std::ranges::replace(values, next, extreme);
    }
    if (isolated_repeats(values, sign) == 0) continue;
    require(std::ranges::count(real, extreme) > 0,
            "{}, column {} ({:.60}): {} occurs {} times, far from every other value; if it means missing "
            "give `missing = {}`, and if it is real, `not_missing = {}`",
            file, column.position + 1, column.name, extreme, count, extreme, extreme);
  }
}

bool are_distinct_whole_numbers(Numbers values) {
  constexpr std::size_t fewest = 10;
  if (values.size() < fewest ||
      !std::ranges::all_of(values, [](double value) { return value == std::floor(value); }))
    return false;
  sort_ascending(values);
  return std::ranges::adjacent_find(values) == values.end();
}

/// A column's values, where a row that was pasted with its number counts once.
Numbers once_for_each_copy(MatrixView x, Index column) {
  const Numbers values = picked(columns_of(x.column(column)), Sets(keys_of(x)).first_rows);
  return present_values(row_major(values, 1), 0);
}

/// Whole numbers, each once, with few gaps.
bool counts_rows(const Numbers& values) {
  if (!are_distinct_whole_numbers(values)) return false;
  const auto [lowest, highest] = std::ranges::minmax(values);
  return highest - lowest <= 1.5 * static_cast<double>(values.size());
}

/// The last word of a name, in lower case: "id" for patient_id, PatientId and "Patient ID".
std::string last_word(std::string_view name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  // A digit that ends a word belongs to it, as in NO2.
  const std::size_t last = name.find_last_not_of("0123456789");
  if (last < name.size() - 1 && (is_lower(name[last]) || is_upper(name[last]))) return {};
  while (!name.empty() && !is_lower(name.back()) && !is_upper(name.back())) name.remove_suffix(1);
  std::size_t first = name.size();
  while (first > 0 && is_lower(name[first - 1])) --first;
  while (first > 0 && is_upper(name[first - 1])) --first;
  return lower_case(name.substr(first));
}

bool is_named_as_label(const Column& column) {
  constexpr std::array<std::string_view, 12> words{"id",  "index",  "idx", "key",   "no",       "nr",
                                                   "obs", "record", "row", "rowid", "rownames", "unnamed"};
  return column.name == "#" || std::ranges::count(words, last_word(column.name)) > 0;
}

bool is_in_time_order(const Column& column, const Numbers& values) {
  const bool is_time = column.kind == ColumnKind::time || is_named_as_time(column);
  return is_time && values.size() > 2 && values.front() != values.back() &&
         (std::ranges::is_sorted(values) || std::ranges::is_sorted(values, std::greater()));
}

double neighbour_correlation(std::span<const double> y) {
  const Scaler scaler = Scaler::of(row_major(y, 1));
  double sum = 0;
  for (std::size_t i = 1; i < y.size(); ++i) sum += scaler.standardise(y[i - 1]) * scaler.standardise(y[i]);
  return sum / static_cast<double>(y.size());
}

/// The inputs of a linear formula that gives the target exactly, if there is one.
std::vector<std::string> giveaways(const Table& table) {
  const MatrixView x = table.rows.x();
  const Index step = ceil_div(x.rows, 1000);
  const Index rows = x.rows / step;
  Numbers values;
  std::vector<std::string> names;
  for (Index j = 0; j < x.cols; ++j) {
    const Numbers column = present_values({x.data, rows, x.cols, step * x.row_stride, x.col_stride}, j);
    if (table.columns.inputs[j].kind != ColumnKind::number || std::ssize(column) < rows) continue;
    if (2 * std::ssize(names) + 10 > rows) return {};  // so many inputs can give anything
    const Scaler scaler = Scaler::of(row_major(column, 1));
    for (const double value : column) values.push_back(scaler.standardise(value));
    names.push_back(table.columns.inputs[j].name);
  }
  if (names.empty()) return {};
  const MatrixView targets{table.rows.y.data(), rows, 1, step, 1};
  const Scaler scaler = Scaler::of(targets);
  const LinearFit line(column_major(values, std::ssize(names)), standardise(targets, {&scaler, 1}), rows,
                       1e-9);
  if (Scaler::of(row_major(line.errors, 1)).scale > 1e-5) return {};
  const Numbers& found = line.slopes;
  std::erase_if(names, [&](const std::string& name) { return std::abs(found[&name - names.data()]) < 1e-4; });
  return names;
}

}  // namespace

void require_no_hidden_gaps(const Table& table, std::span<const double> real, const std::string& file) {
  const std::vector<Column>& outputs = table.columns.outputs;
  if (outputs.empty())
    require_no_hidden_gap(present_values(row_major(table.rows.y, 1), 0), table.columns.target, real, file);
  for (Index k = 0; k < std::ssize(outputs); ++k)
    require_no_hidden_gap(present_values(table.rows.output_matrix(), k), outputs[k], real, file);
  for (Index j = 0; j < table.rows.columns; ++j)
    require_no_hidden_gap(present_values(table.rows.x(), j), table.columns.inputs[j], real, file);
}

bool is_named_as_time(const Column& column) {
  constexpr std::array<std::string_view, 23> words{
      "ts",      "datetime", "t",       "time",   "timestamp", "date", "year",  "years",
      "quarter", "month",    "months",  "week",   "weeks",     "day",  "days",  "hour",
      "hours",   "minute",   "minutes", "second", "seconds",   "step", "period"};
  return !column.date_format.empty() ||
         (column.kind == ColumnKind::number && std::ranges::count(words, last_word(column.name)) > 0);
}

void require_few_classes(const Table& table, const std::string& file) {
  constexpr Index fewest_to_tell = 20;
  if (table.rows.class_names.empty()) return;
  const Index singles = std::ranges::count(Sets(keys_of(row_major(table.rows.y, 1))).sizes, 1);
  require(singles < fewest_to_tell || 2 * singles <= table.rows.rows(),
          "{}: most rows have a '{:.60}' of their own, such as '{:.60}', so it is no class; choose the "
          "target with `target`",
          file, table.columns.target.name, table.rows.class_names[0]);
}

void leave_out_row_numbers(Table& table, const std::set<std::size_t>& wanted) {
  constexpr Index fewest_to_tell = 20;  // a few measurements can be consecutive by chance
  const std::vector<Column>& inputs = table.columns.inputs;
  if (inputs.size() < 2) return;
  const auto values_of = [&](Index j) {
    const bool may_count = inputs[j].kind == ColumnKind::number && !wanted.contains(inputs[j].position) &&
                           !is_named_as_time(inputs[j]);
    // Most columns repeat within the first rows.
    const bool starts_so =
        may_count && are_distinct_whole_numbers(once_for_each_copy(
                         table.rows.x().row_range(0, std::min<Index>(400, table.rows.rows())), j));
    return starts_so ? once_for_each_copy(table.rows.x(), j) : Numbers();
  };
  const auto counts_from_one = [&](Index j) {
    const Numbers values = values_of(j);
    return std::ssize(values) >= fewest_to_tell && counts_rows(values) &&
           std::abs(std::ranges::min(values) - 0.5) == 0.5;
  };
  const std::vector<Index> counters = places_where(std::ssize(inputs), counts_from_one);
  // Several shuffled counters are the levels of a Latin hypercube.
  const auto only_numbers = [&](Index j) {
    if (is_named_as_label(inputs[j])) {
      const Numbers values = values_of(j);  // a price index is no label
      return last_word(inputs[j].name) == "id" ? are_distinct_whole_numbers(values) : counts_rows(values);
    }
    return std::ranges::count(counters, j) > 0 && counters.size() == 1;
  };
  const std::vector<Index> kept = places_where(std::ssize(inputs), std::not_fn(only_numbers));
  if (kept.empty() || kept.size() == inputs.size()) return;
  for (Index j = 0; j < std::ssize(inputs); ++j) {
    if (std::ranges::binary_search(kept, j)) continue;
    table.columns.counters.push_back(inputs[j].position);
    table.notes.push_back(
        fmt::format("{} only numbers the rows, so it is no input; if it is one, give `input = {}`.",
                    inputs[j].name, inputs[j].position + 1));
  }
  table = table.with_inputs(kept);
}

void inspect(Table& table) {
  std::string order;
  for (Index j = 0; j < table.rows.columns; ++j) {
    const Column& column = table.columns.inputs[j];
    const Numbers values = present_values(table.rows.x(), j);
    if (order.empty() && is_in_time_order(column, values))
      order = fmt::format("The rows are in time order, by {}", column.name);
    if (column.date_format.contains("%y"))
      table.notes.push_back(fmt::format("The two-digit years of {} are read as 1969 to 2068.", column.name));
    if (column.kind == ColumnKind::number && counts_rows(values)) {
      table.notes.push_back(fmt::format(
          "{} counts the rows. If it is only an index, leave it out with `ignore`.", column.name));
    }
    std::set<std::string> folded;
    const auto twin = std::ranges::find_if(
        column.categories, [&](const std::string& name) { return !folded.insert(lower_case(name)).second; });
    if (twin != column.categories.end()) {
      table.notes.push_back(fmt::format(
          "{} has categories that differ only in letter case, such as '{:.60}'; they are kept apart.",
          column.name, *twin));
    }
  }
  if (const std::vector<std::string> names = giveaways(table); !names.empty()) {
    table.notes.push_back(fmt::format(
        "The target follows exactly from {}. Leave out what will not be known at prediction, with `ignore`.",
        fmt::join(names, ", ")));
  }
  if (order.empty() && table.rows.class_names.empty() && table.rows.rows() >= 50 &&
      neighbour_correlation(table.rows.y) > 0.75) {
    order = "Neighbouring rows have similar targets, so the rows may be in time order";
  }
  if (!order.empty())
    table.notes.push_back(order +
                          ". A random split promises coverage for rows like these, and nothing about the "
                          "future; for that, use a forecast.");
}

}  // namespace tapegp
