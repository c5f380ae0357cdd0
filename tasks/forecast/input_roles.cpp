#include <algorithm>

#include <tapegp/tasks/forecast/input_roles.hpp>

namespace tapegp {
namespace {

std::vector<double> present_in(MatrixView column, std::span<const Index> rows) {
  std::vector<double> values;
  for (const Index row : rows) {
    if (row != Panel::absent && !std::isnan(column(row, 0))) values.push_back(column(row, 0));
  }
  return values;
}

/// Whether it moves within some series. What only ever rises is a count of the rows, unless it is asked for.
bool varies(MatrixView column, const Panel& panel, bool is_asked) {
  return std::ranges::any_of(panel.members, [&](const Panel::Member& member) {
    const std::vector<double> values = present_in(column, member.rows);
    return !values.empty() && std::ranges::min(values) < std::ranges::max(values) &&
           (is_asked || !rises_steadily(row_major(values, 1)));
  });
}

/// Whether the table has rows of it beyond its last target.
bool has_rows_ahead(const Panel::Member& member) {
  return std::ranges::any_of(std::span(member.rows).subspan(Series{member.y}.end()),
                             [](Index row) { return row != Panel::absent; });
}

}  // namespace

InputRoles::InputRoles(const Table& table, const Panel& panel, std::span<const std::string> named) {
  std::vector<Index> asked;
  for (const std::string& name : named) asked.push_back(input_named(table.columns, name, "known"));
  const std::vector<Index> past = panel.rows_between(0, 1), future = panel.rows_between(1, HUGE_VAL);
  // A few rows with no target are only late.
  const bool has_future =
      2 * std::ranges::count_if(panel.members, has_rows_ahead) > std::ssize(panel.members);

  for (Index j = 0; j < table.rows.columns; ++j) {
    const Column& described = table.columns.inputs[j];
    const MatrixView column = table.rows.x().column(j);
    const bool is_asked = std::ranges::contains(asked, j);
    const std::size_t filled = present_in(column, past).size(),
                      filled_ahead = present_in(column, future).size();
    const bool marks_events = filled > 0 && 2 * filled < past.size();
    const bool is_label =
        !described.date_format.empty() || 2 * std::ssize(described.categories) > table.rows.rows();
    const bool tells_time = panel.clock && std::ranges::contains(panel.clock->inputs, j) && !is_asked;
    if (is_label || tells_time || !(marks_events || varies(column, panel, is_asked))) {
      if (is_asked) useless.push_back(j);
      continue;
    }
    const bool is_given_ahead =
        has_future && (marks_events ? filled_ahead > 0 : 2 * filled_ahead >= future.size());
    const bool is_known = asked.empty() ? is_given_ahead : is_asked;
    (is_known ? known : past_only).push_back(j);
    if (is_known && !marks_events) needed.push_back(j);
  }
}

}  // namespace tapegp
