#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include <tapegp/autodiff/ops.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/io/cells.hpp>
#include <tapegp/io/table_checks.hpp>
#include <tapegp/models/scaler.hpp>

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

void require_no_hidden_gap(std::span<const double> values, const Column& column, std::span<const double> real,
                           const std::string& file) {
  if (values.empty() || column.kind != ColumnKind::number) return;
  for (const double sign : {1.0, -1.0}) {
    const Index repeats = isolated_repeats(values, sign);
    if (repeats == 0) continue;
    const double extreme = sign > 0 ? std::ranges::min(values) : std::ranges::max(values);
    require(std::ranges::count(real, extreme) > 0,
            "{}, column {} ({:.60}): {} occurs {} times, far from every other value; if it means missing "
            "give --missing={}, and if it is real, --not-missing={}",
            file, column.position + 1, column.name, extreme, repeats, extreme, extreme);
  }
}

/// Whole numbers, each once, with few gaps.
bool counts_rows(Numbers values) {
  if (values.size() < 10 ||
      !std::ranges::all_of(values, [](double value) { return value == std::floor(value); }))
    return false;
  const auto [lowest, highest] = std::ranges::minmax(values);
  const auto count = static_cast<double>(values.size());
  if (highest - lowest < count - 1 || highest - lowest > 1.5 * count) return false;
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) == values.end();
}

bool is_in_time_order(const Column& column, const Numbers& values) {
  const std::string name = lower_case(column.name);
  const bool is_time = column.kind == ColumnKind::time ||
                       (column.kind == ColumnKind::number &&
                        (name == "year" || name == "month" || name.ends_with("date") || name == "timestamp"));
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
  const Parameters none;
  Tape tape(none, open_backend(Device::cpu, 1), Tape::Mode::prediction);
  const Var a = tape.constant(column_major(values, std::ssize(names)));
  const Var y = tape.constant(column_major(standardise(targets, {&scaler, 1}), 1));
  const Triangle l = cholesky(add_diagonal(matmul(transpose(a), a), 1e-6));
  const Var slopes = solve(l.t(), solve(l, matmul(transpose(a), y)));
  if (tape.failed() || mean(square(y - matmul(a, slopes))).item() > 1e-10) return {};
  const Numbers found = slopes.read();
  std::erase_if(names, [&](const std::string& name) { return std::abs(found[&name - names.data()]) < 1e-4; });
  return names;
}

}  // namespace

void require_no_hidden_gaps(const Table& table, std::span<const double> real, const std::string& file) {
  require_no_hidden_gap(present_values(row_major(table.rows.y, 1), 0), table.columns.target, real, file);
  for (Index j = 0; j < table.rows.columns; ++j)
    require_no_hidden_gap(present_values(table.rows.x(), j), table.columns.inputs[j], real, file);
}

void inspect(Table& table) {
  std::string order;
  for (Index j = 0; j < table.rows.columns; ++j) {
    const Column& column = table.columns.inputs[j];
    Numbers values = present_values(table.rows.x(), j);
    if (order.empty() && is_in_time_order(column, values))
      order = fmt::format("The rows are in time order, by {}", column.name);
    if (column.date_format.find("%y") != std::string::npos)
      table.notes.push_back(fmt::format("The two-digit years of {} are read as 1969 to 2068.", column.name));
    if (column.kind == ColumnKind::number && counts_rows(std::move(values))) {
      table.notes.push_back(fmt::format(
          "{} counts the rows. If it is only an index, leave it out with --ignore.", column.name));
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
        "The target follows exactly from {}. Leave out what will not be known at prediction, with --ignore.",
        fmt::join(names, ", ")));
  }
  if (order.empty() && table.rows.rows() >= 50 && neighbour_correlation(table.rows.y) > 0.75) {
    order = "Neighbouring rows have similar targets, so the rows may be in time order";
  }
  if (!order.empty())
    table.notes.push_back(order +
                          ". A random split promises coverage for rows like these, and nothing about the "
                          "future; for that, use `tapegp forecast`.");
}

}  // namespace tapegp
