#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <tapegp/data/encoder.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {
namespace {

using Input = Encoder::Input;

bool is_category(const Input& input) { return input.kind == ColumnKind::category; }

Index width_of(const Input& input, Encoder::Categories as) {
  if (is_category(input) && as == Encoder::Categories::codes) return 1;
  return (is_category(input) ? std::ssize(input.levels) : 1) + (input.marks_missing ? 1 : 0);
}

/// A level that occurs once is not worth an indicator. Where most do, they are names or row labels, which
/// would hide that two rows are copies.
void choose_levels(Input& input, std::span<const double> values, std::size_t categories,
                   Encoder::Categories as) {
  constexpr std::size_t most_indicators = 200;
  std::vector<Index> counts(categories);
  for (const double value : values) {
    if (value != new_category) ++counts.at(static_cast<std::size_t>(value));
  }
  std::vector<Index> order(categories);
  std::ranges::iota(order, 0);
  std::ranges::sort(order, {}, [&](Index code) { return std::pair(-counts[code], code); });
  input.new_level_is_usual = 2 * std::ranges::count(counts, 1) > std::ssize(values);
  for (const Index code : order) {
    const bool is_kept = as == Encoder::Categories::codes
                             ? counts[code] > 1 || !input.new_level_is_usual
                             : counts[code] > 1 && input.levels.size() < most_indicators;
    if (counts[code] > 0) (is_kept ? input.levels : input.rare).push_back(code);
  }
  std::ranges::sort(input.levels);
  std::ranges::sort(input.rare);
}

bool holds(const std::vector<Index>& codes, double value) {
  return std::ranges::binary_search(codes, value, {}, [](Index code) { return static_cast<double>(code); });
}

bool is_new(const Input& input, double value) {
  return is_category(input) && !holds(input.levels, value) && !holds(input.rare, value);
}

void append_encoded(const Input& input, double value, Encoder::Categories as, std::vector<double>& out) {
  const bool is_missing = std::isnan(value);
  if (is_category(input) && as == Encoder::Categories::codes) {
    out.push_back(is_missing ? input.fill : holds(input.levels, value) ? value : new_category);
    return;
  }
  if (!is_category(input)) out.push_back(is_missing ? input.fill : value);
  for (const Index level : input.levels) out.push_back(value == static_cast<double>(level) ? 1 : 0);
  if (input.marks_missing) out.push_back(is_missing ? 1 : 0);
}

void require_width(const Encoder& encoder, Index columns) {
  require(columns == std::ssize(encoder.inputs), "the table had {} inputs, but these rows have {}",
          encoder.inputs.size(), columns);
}

std::vector<double> encoded_values(const Encoder& encoder, MatrixView rows) {
  std::vector<double> values = reserved(rows.rows * encoder.width());
  for (Index i = 0; i < rows.rows; ++i) {
    for (Index j = 0; j < rows.cols; ++j)
      append_encoded(encoder.inputs[j], rows(i, j), encoder.categories, values);
  }
  return values;
}

}  // namespace

Encoder Encoder::learn(const Columns& columns, const Dataset& training, Categories categories) {
  Encoder encoder{.categories = categories};
  const MatrixView x = training.x();
  std::vector<Index> gaps;
  for (Index j = 0; j < x.cols; ++j) {
    const Column& column = columns.inputs.at(j);
    std::vector<double> values;
    for (Index i = 0; i < x.rows; ++i) {
      if (!std::isnan(x(i, j))) values.push_back(x(i, j));
    }
    Input& input = encoder.inputs.emplace_back(
        Input{.name = column.name, .kind = column.kind, .marks_missing = std::ssize(values) < x.rows});
    gaps.push_back(x.rows - std::ssize(values));
    if (is_category(input)) {
      choose_levels(input, values, column.categories.size(), categories);
      input.fill = static_cast<double>(column.categories.size());
    } else if (!values.empty()) {
      input.extent = Extent::of(row_major(values, 1));
      input.fill = median(values);
    }
  }
  // The rarest gaps are unusual, as long as together they would flag no more than this share of like rows.
  constexpr double flagged_share = 0.01;
  std::vector<Index> rarest_first = index_range(0, x.cols);
  sort_places(rarest_first, [&](Index j) { return gaps[j]; });
  for (Index total = 0; const Index j : rarest_first)
    encoder.inputs[j].gap_is_usual =
        static_cast<double>(total += gaps[j]) > flagged_share * static_cast<double>(x.rows);
  const auto is_of_use = [](const Input& input) { return width_of(input, Categories::indicators) > 0; };
  require(std::ranges::any_of(encoder.inputs, is_of_use),
          "no input is of use: each is text that no two training rows share");
  return encoder;
}

Index Encoder::width() const {
  return std::transform_reduce(inputs.begin(), inputs.end(), Index{0}, std::plus(),
                               [&](const Input& input) { return width_of(input, categories); });
}

Dataset Encoder::encode(const Dataset& rows) const {
  require_width(*this, rows.columns);
  Dataset encoded = rows.with_inputs({}, width());
  for (const Input& input : inputs) {
    const Index width = width_of(input, categories);
    if (width > 0)
      encoded.kinds.push_back(is_category(input) && categories == Categories::indicators ? ColumnKind::number
                                                                                         : input.kind);
    encoded.names.insert(encoded.names.end(), width, input.name);
    encoded.kinds.resize(encoded.names.size(), ColumnKind::number);
  }
  encoded.inputs = encoded_values(*this, rows.x());
  return encoded;
}

MatrixView Encoder::encode(MatrixView rows, std::vector<double>& storage) const {
  require_width(*this, rows.cols);
  bool changes = std::ranges::any_of(
      inputs, [](const Input& input) { return is_category(input) || input.marks_missing; });
  for (Index i = 0; i < rows.rows && !changes; ++i) {
    for (Index j = 0; j < rows.cols; ++j) changes |= std::isnan(rows(i, j));
  }
  if (!changes) return rows;
  storage = encoded_values(*this, rows);
  return row_major(storage, width());
}

std::string Encoder::flags(MatrixView rows, Index row) const {
  std::string text;
  for (Index j = 0; j < rows.cols; ++j) {
    const Input& input = inputs[j];
    const double value = rows(row, j);
    if (std::isnan(value) ? input.gap_is_usual : input.new_level_is_usual) continue;
    const char* const flag = std::isnan(value)                                   ? "missing value"
                             : is_new(input, value)                              ? "new category"
                             : !is_category(input) && input.extent.is_far(value) ? "far value"
                                                                                 : nullptr;
    if (flag != nullptr) text += fmt::format("{}{} in {}", text.empty() ? "" : "; ", flag, input.name);
  }
  return text;
}

bool Encoder::has_unseen(MatrixView rows, Index row) const {
  for (Index j = 0; j < rows.cols; ++j) {
    if (std::isnan(rows(row, j)) ? !inputs[j].marks_missing : is_new(inputs[j], rows(row, j))) return true;
  }
  return false;
}

std::vector<std::string> Encoder::describe() const {
  std::vector<std::string> counted, gaps, lines;
  for (const Input& input : inputs) {
    const std::string rare = input.rare.empty() ? "" : fmt::format(" common, {} rare", input.rare.size());
    if (is_category(input))
      counted.push_back(fmt::format("{} ({}{})", input.name, input.levels.size(), rare));
    if (input.marks_missing) gaps.push_back(input.name);
  }
  if (!counted.empty()) lines.push_back(fmt::format("Categories: {}.", fmt::join(counted, ", ")));
  if (!gaps.empty())
    lines.push_back(
        fmt::format("Missing values, filled from the training rows and marked: {}.", fmt::join(gaps, ", ")));
  return lines;
}

}  // namespace tapegp
