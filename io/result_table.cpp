#include <boost/algorithm/string/replace.hpp>
#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>
#include <utility>

#include <tapegp/io/cells.hpp>
#include <tapegp/io/result_table.hpp>

namespace tapegp {
namespace {

/// Text that a spreadsheet would run as a formula gets an apostrophe.
std::string csv_cell(std::string_view text) {
  const bool formula = text.find_first_of("=+-@\t\r") == 0 && !is_number(text);
  std::string plain = (formula ? "'" : "") + std::string(text);
  if (plain.find_first_of(",;\"\t\r\n") == std::string::npos) return plain;
  std::ostringstream quoted;
  quoted << std::quoted(plain, '"', '"');
  return quoted.str();
}

}  // namespace

void ResultTable::add(std::string name, std::span<const double> numbers, Index stride) {
  fields_.push_back({std::move(name), ResultColumn::Holds::numbers, numbers, {}, stride});
}
void ResultTable::add(std::string name, std::span<const std::string> text, Index stride) {
  fields_.push_back({std::move(name), ResultColumn::Holds::text, {}, text, stride});
}

void ResultTable::add(std::string name, std::span<const Index> counts) {
  fields_.push_back({std::move(name), ResultColumn::Holds::counts, {}, {}, 1, counts});
}

void ResultTable::add_classes(std::span<const std::string> labels, std::span<const double> probabilities,
                              std::span<const std::uint8_t> sets) {
  std::vector<std::string> members;  // as a set writes them, so that a bar always parts two
  for (const std::string& label : labels)
    members.push_back(boost::replace_all_copy(boost::replace_all_copy(label, "\\", "\\\\"), "|", "\\|"));
  for (std::size_t first = 0; first < sets.size(); first += labels.size()) {
    const std::span own = probabilities.subspan(first, labels.size());
    likeliest_.push_back(labels[std::ranges::max_element(own) - own.begin()]);
    std::string& set = sets_.emplace_back();
    for (std::size_t k = 0; k < labels.size(); ++k) {
      if (sets[first + k] != 0) set.append(set.empty() ? "" : "|").append(members[k]);
    }
  }
  add("class", likeliest_);
  add("set", sets_);
}

void ResultTable::add_probabilities(std::span<const std::string> labels,
                                    std::span<const double> probabilities) {
  for (std::size_t k = 0; k < labels.size(); ++k)
    add("p_" + labels[k], probabilities.subspan(std::min(k, probabilities.size())), std::ssize(labels));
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

ResultTable::Cell ResultTable::cell_of(const Field& field, Index row,
                                       std::span<const NonData>::iterator next) const {
  if (field.role != Field::Role::kept) {
    if (next != non_data_.end() && next->row == row)
      return field.role == Field::Role::flag ? Cell{next->reason} : Cell{};
    row -= next - non_data_.begin();
  }
  const auto place = static_cast<std::size_t>(row * field.stride);
  if (place < field.text.size()) return {field.text[place]};
  if (place < field.numbers.size()) return {.number = field.numbers[place]};
  return place < field.counts.size() ? Cell{.number = static_cast<double>(field.counts[place])} : Cell{};
}

std::vector<ResultColumn> ResultTable::columns(Index rows) const {
  std::vector<ResultColumn> all;
  for (const Field& field : fields_) {
    ResultColumn& column = all.emplace_back(ResultColumn{field.name, field.holds});
    auto next = non_data_.begin();
    for (Index row = 0; row < rows; ++row) {
      const Cell cell = cell_of(field, row, next);
      field.holds == ResultColumn::Holds::text ? void(column.text.emplace_back(cell.text))
                                               : column.numbers.push_back(cell.number);
      if (next != non_data_.end() && next->row == row) ++next;
    }
  }
  return all;
}

UseResults as_csv(Write write) {
  return [write = std::move(write), started = false](const ResultTable& results, Index rows) mutable {
    if (!std::exchange(started, true)) write(results.header());
    results.write_rows(rows, write);
  };
}

void ResultTable::write_rows(Index rows, const Write& write) const {
  constexpr std::size_t piece = std::size_t{1} << 20;
  std::string text;
  auto next = non_data_.begin();
  for (Index row = 0; row < rows; ++row) {
    for (const Field& field : fields_) {
      const Cell cell = cell_of(field, row, next);
      if (!cell.text.empty()) text += csv_cell(cell.text);
      if (!std::isnan(cell.number)) {
        std::array<char, 32> digits{};
        text.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), cell.number));
      }
      text += ',';
    }
    if (next != non_data_.end() && next->row == row) ++next;
    text.back() = '\n';
    if (text.size() < piece && row + 1 < rows) continue;
    write(text);
    text.clear();
  }
}

}  // namespace tapegp
