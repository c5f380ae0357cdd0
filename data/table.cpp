#include <fmt/ranges.h>

#include <algorithm>

#include <tapegp/data/table.hpp>
#include <tapegp/data/text.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {

std::vector<std::string> Columns::input_names() const {
  std::vector<std::string> names;
  for (const Column& column : inputs) names.push_back(column.name);
  return names;
}

std::vector<std::string> Columns::output_names() const { return Columns{.inputs = outputs}.input_names(); }

std::string Columns::target_names() const {
  return outputs.empty() ? target.name : fmt::format("{}", fmt::join(output_names(), ", "));
}

void Columns::require_one_number(std::string_view job) const {
  require(outputs.empty(), "{} takes one target, not {}", job, outputs.size());
  require(target.kind == ColumnKind::number,
          "{} needs a target of numbers, but '{:.60}' holds labels; choose the target with `target`", job,
          target.name);
}

std::optional<Index> Columns::find_input(const std::string& column) const {
  const std::string_view name = trimmed(column);
  auto found = std::ranges::find(inputs, name, &Column::name);
  if (found == inputs.end())
    found = std::ranges::find(inputs, lower_case(name),
                              [](const Column& input) { return lower_case(input.name); });
  if (found == inputs.end())
    found = std::ranges::find(inputs, name,
                              [](const Column& input) { return std::to_string(input.position + 1); });
  return found == inputs.end() ? std::nullopt : std::optional(found - inputs.begin());
}

Dataset data_rows(const Dataset& rows, std::span<const NonData> non_data) {
  return rows.take(places_where(
      rows.rows(), [&](Index row) { return !std::ranges::binary_search(non_data, row, {}, &NonData::row); }));
}

Table Table::with_inputs(std::span<const Index> chosen) const {
  std::vector<double> values = reserved(rows.rows() * std::ssize(chosen));
  for (Index i = 0; i < rows.rows(); ++i) {
    for (const Index j : chosen) values.push_back(rows.inputs[i * rows.columns + j]);
  }
  Table part{columns, rows.with_inputs(std::move(values), std::ssize(chosen)), notes, kept, non_data};
  part.columns.inputs = picked(columns.inputs, chosen);
  return part;
}

}  // namespace tapegp
