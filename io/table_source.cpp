#include <fmt/ranges.h>

#include <algorithm>

#include <tapegp/engine/require.hpp>
#include <tapegp/io/cells.hpp>
#include <tapegp/io/table_source.hpp>

namespace tapegp {

void TableSource::set_layout(Layout layout) {
  layout_ = std::move(layout);
  for (std::size_t j = 0; j < layout_.names.size(); ++j) {
    if (layout_.names[j].empty()) continue;
    by_lower_case_.emplace(lower_case(as_seen(layout_.names[j])), j);
    needed_cells_ = j + 1;
  }
}

std::string TableSource::text(const Records::Row& row, std::size_t column) const {
  const FrameColumn* const given = typed(column);
  if (given == nullptr) return std::string(block_.cell(row, column));
  const double value = given->values(row.line, 0);
  if (std::isnan(value)) return {};
  return given->holds == FrameColumn::Holds::seconds ? iso_time(value)
                                                     : fmt::format("{}", value + 0.0);  // -0 is 0
}

std::optional<std::size_t> TableSource::named(std::string_view name) const {
  const auto [first, end] = by_lower_case_.equal_range(lower_case(as_seen(name)));
  const auto exact = [&](const auto& entry) { return layout_.names[entry.second] == name; };
  if (first == end) return {};
  if (std::next(first) == end) return first->second;
  require(std::count_if(first, end, exact) == 1, "{} has two columns named '{}'; rename one", this->name(),
          name);
  return std::find_if(first, end, exact)->second;
}

std::size_t TableSource::find(const std::string& column) const {
  if (const auto found = named(trimmed(column))) return *found;
  const double number = number_in(column).value_or(0);
  if (number >= 1 && number <= static_cast<double>(layout_.names.size()) && number == std::floor(number))
    return static_cast<std::size_t>(number) - 1;
  throw InputError(fmt::format("{} has no column '{}'; give a number from 1 to {}, or one of: {}", name(),
                               column, needed_cells_, listed_names()));
}

std::string TableSource::listed_names() const {
  constexpr std::size_t most = 40;
  const auto shown = std::span(layout_.names).first(std::min(most, needed_cells_));
  return fmt::format("'{:.60}'{}", fmt::join(shown, "', '"), needed_cells_ > most ? ", ..." : "");
}

void TableSource::fail(const Records::Row& row, std::size_t column, const std::string& problem) const {
  throw InputError(
      fmt::format("{}, {}: '{:.60}' {}", name(), place_of(row, column), text(row, column), problem));
}

}  // namespace tapegp
