#include <csv.h>
#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include <tapegp/io/cells.hpp>
#include <tapegp/io/result_table.hpp>

namespace tapegp {
namespace {

/// Text that a spreadsheet would run as a formula gets an apostrophe.
std::string csv_cell(std::string_view text) {
  const bool formula = text.find_first_of("=+-@\t\r") == 0 && !is_number(text);
  std::string plain = (formula ? "'" : "") + std::string(text);
  if (plain.find_first_of(",;\"\t\r\n") == std::string::npos) return plain;
  std::string quoted(csv_write(nullptr, 0, plain.data(), plain.size()), '\0');
  csv_write(quoted.data(), quoted.size(), plain.data(), plain.size());
  return quoted;
}

}  // namespace

void ResultTable::add(std::string name, std::span<const double> numbers, Index stride) {
  fields_.push_back({std::move(name), numbers, {}, stride});
}
void ResultTable::add(std::string name, std::span<const std::string> text, Index stride) {
  fields_.push_back({std::move(name), {}, text, stride});
}

void ResultTable::add(std::string name, std::span<const Index> counts) {
  fields_.push_back({std::move(name), {}, {}, 1, counts});
}

void ResultTable::add_distribution(const Intervals& intervals, const PredictOptions& asked) {
  for (std::size_t i = 0; i < asked.quantiles.size(); ++i)
    add(fmt::format("quantile_{}", asked.quantiles[i]), intervals.quantiles[i]);
  for (std::size_t i = 0; i < asked.thresholds.size(); ++i)
    add(fmt::format("above_{}", asked.thresholds[i]), intervals.exceedances[i]);
}

void ResultTable::add_kept(std::span<const std::string> names, std::span<const std::string> cells) {
  for (std::size_t j = 0; j < names.size(); ++j) {
    std::string name = names[j];
    while (std::ranges::count(fields_, name, &Field::name) > 0) name.insert(0, "input_");
    add(name, cells.subspan(std::min(j, cells.size())), std::ssize(names));
    fields_.back().role = Field::Role::kept;
  }
}

void ResultTable::add_flags(std::span<const std::string> flags) {
  std::string name = "flag";
  while (std::ranges::count(fields_, name, &Field::name) > 0) name.insert(0, "output_");
  add(name, flags);
  fields_.back().role = Field::Role::flag;
}

std::string ResultTable::header() const {
  std::string text;
  for (const Field& field : fields_) text += csv_cell(field.name) + ',';
  text.back() = '\n';
  return text;
}

void ResultTable::write_cell(const Field& field, Index row, std::string& text) {
  const auto place = static_cast<std::size_t>(row * field.stride);
  if (place < field.text.size() && !field.text[place].empty()) text += csv_cell(field.text[place]);
  if (place < field.numbers.size() && !std::isnan(field.numbers[place])) {
    std::array<char, 32> digits{};
    text.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), field.numbers[place]));
  }
  if (place < field.counts.size()) text += std::to_string(field.counts[place]);
}

void ResultTable::write_rows(Index rows, const Write& write) const {
  constexpr std::size_t piece = std::size_t{1} << 20;
  std::string text;
  auto next = non_data_.begin();
  for (Index row = 0; row < rows; ++row) {
    const bool is_data = next == non_data_.end() || next->row != row;
    for (const Field& field : fields_) {
      if (field.role == Field::Role::kept) {
        write_cell(field, row, text);
      } else if (is_data) {
        write_cell(field, row - (next - non_data_.begin()), text);
      } else if (field.role == Field::Role::flag) {
        text += next->reason;
      }
      text += ',';
    }
    if (!is_data) ++next;
    text.back() = '\n';
    if (text.size() < piece && row + 1 < rows) continue;
    write(text);
    text.clear();
  }
}

}  // namespace tapegp
