#include <csv.h>
#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include <tapegp/io/cells.hpp>
#include <tapegp/io/results.hpp>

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

std::string describe_slices(std::string_view by, std::vector<Slice> slices) {
  constexpr std::size_t most = 12;
  const std::size_t count = slices.size();
  if (count > most)
    std::ranges::sort(slices, {},
                      [](const Slice& slice) { return std::pair(slice.metrics.coverage, slice.name); });
  std::vector<std::string> parts;
  for (const Slice& slice : std::span(slices).first(std::min(most, count)))
    parts.push_back(
        fmt::format("{:.60}: {:.1f}% of {}", slice.name, 100 * slice.metrics.coverage, slice.rows));
  return fmt::format("Covered by {}{}: {}.", by, count > most ? fmt::format(", the lowest of {}", count) : "",
                     fmt::join(parts, "; "));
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

std::vector<std::string> describe_coverage(std::span<const double> y, const Intervals& intervals,
                                           const Groups& groups, double alpha, Index calibration_rows) {
  const Labelled known(y, intervals, groups.codes);
  if (known.y.empty()) return {};
  const IntervalMetrics m = measure(known.y, known.ends, alpha);
  std::vector lines{
      fmt::format("Of {} rows with a target, {:.1f}% are covered ({:.1f}% below, {:.1f}% above)",
                  known.y.size(), 100 * m.coverage, 100 * m.below, 100 * m.above)};
  lines[0] += std::isfinite(m.width)
                  ? fmt::format(", at a mean width of {:.4g} and an interval score of {:.4g}.", m.width,
                                m.interval_score)
                  : ".";
  if (calibration_rows > 0) {
    const Interval chance = likely_coverage(calibration_rows, std::ssize(known.y), alpha);
    lines[0] +=
        fmt::format(" By chance, {:.1f}% to {:.1f}% is usual.", 100 * chance.lower, 100 * chance.upper);
  }
  if (!known.groups.empty())
    lines.push_back(
        describe_slices("group", measure_by_group(known.y, known.ends, {known.groups, groups.names}, alpha)));
  if (known.y.size() < 100) return lines;
  if (auto slices = measure_by_width(known.y, known.ends, alpha); slices.size() > 1)
    lines.push_back(describe_slices("width", std::move(slices)));
  return lines;
}

std::string describe_precision(const Promise& promise, double alpha) {
  if (promise.effective_sample_size) {
    return fmt::format(
        "Weighted, the {} calibration rows have an effective sample size of {:.0f}. The coverage "
        "is only as right as the weights.",
        promise.rows, *promise.effective_sample_size);
  }
  const char* const unit = promise.is_of_subjects ? "subjects" : "rows";
  const char* const where = promise.has_groups ? " in the smallest group, bin or region" : "";
  if (const std::string shortfall = calibration_shortfall(promise.units, alpha, unit); !shortfall.empty())
    return fmt::format("Warning: {}{}; predict with a higher --alpha, or add {}.", shortfall, where, unit);
  const Interval likely = likely_coverage(promise.units, alpha);
  return fmt::format(
      "With {} calibration {}{}, {:g}% intervals cover about {:.1f}% to {:.1f}% of new rows, in 9 fits out "
      "of 10.",
      promise.units, unit, where, 100 * (1 - alpha), 100 * likely.lower, 100 * likely.upper);
}

std::vector<std::string> describe_scope(const Promise& promise) {
  std::vector<std::string> lines;
  for (const std::string& inputs : promise.found_subjects)
    lines.push_back(fmt::format(
        "Rows that share their {} have errors that go together, so they are taken as one subject's.",
        inputs));
  lines.push_back(promise.scope);
  if (!promise.found_subjects.empty())
    lines.emplace_back("If only new subjects matter, name their column with --subject.");
  return lines;
}

}  // namespace tapegp
