#include <cmath>
#include <numeric>

#include <tapegp/data/dataset.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {
namespace {

std::vector<std::string> numbered(Index count) {
  std::vector<std::string> names;
  for (Index k = 1; k <= count; ++k) names.push_back(std::to_string(k));
  return names;
}

void require_sound_targets(const Observations& rows) {
  const auto classes = static_cast<double>(rows.class_names.size());
  require(classes == 0 || rows.outputs.cols == 0, "the rows have both classes and several outputs");
  for (Index i = 0; i < rows.x.rows && classes > 0; ++i) {
    require(rows.y[i] == std::floor(rows.y[i]) && rows.y[i] >= new_category && rows.y[i] < classes,
            "the target of row {} is {}, which is not the place of one of the {} classes", i + 1, rows.y[i],
            classes);
  }
  require(rows.outputs.cols == 0 || rows.outputs.rows == rows.x.rows, "there are {} rows, but outputs for {}",
          rows.x.rows, rows.outputs.rows);
  for (Index i = 0; i < rows.outputs.rows; ++i) {
    for (Index k = 0; k < rows.outputs.cols; ++k)
      require(!std::isinf(rows.outputs(i, k)), "output {} of row {} is infinite", k + 1, i + 1);
  }
}

}  // namespace

double first_present(MatrixView values, Index row) {
  for (Index k = 0; k < values.cols; ++k) {
    if (!std::isnan(values(row, k))) return values(row, k);
  }
  return std::nan("");
}

void Dataset::set_outputs(MatrixView values) {
  require(values.cols >= 2, "several outputs need at least 2 columns, but have {}", values.cols);
  y.resize(values.rows);
  for (Index i = 0; i < values.rows; ++i) y[i] = first_present(values, i);
  outputs = rows_of(values);
  output_names = numbered(values.cols);
}

Observations Observations::row_range(Index first, Index count) const {
  const auto part = [&](auto all) { return all.empty() ? all : all.subspan(first, count); };
  return {x.row_range(first, count),
          part(y),
          part(noise_variances),
          names,
          part(row_numbers),
          kinds,
          class_names,
          outputs.cols == 0 ? outputs : outputs.row_range(first, count)};
}

Dataset Observations::take(std::span<const Index> chosen) const {
  Dataset taken{.inputs = reserved(std::ssize(chosen) * x.cols),
                .y = reserved(std::ssize(chosen)),
                .columns = x.cols,
                .names = {names.begin(), names.end()},
                .kinds = {kinds.begin(), kinds.end()},
                .row_numbers = reserved<Index>(std::ssize(chosen)),
                .class_names = {class_names.begin(), class_names.end()},
                .output_names = numbered(outputs.cols)};
  for (const Index row : chosen) {
    require(row >= 0 && row < std::min(x.rows, std::ssize(y)), "there is no row at index {} among {}", row,
            y.size());
    for (Index j = 0; j < x.cols; ++j) taken.inputs.push_back(x(row, j));
    taken.y.push_back(y[row]);
    for (Index k = 0; k < outputs.cols; ++k) taken.outputs.push_back(outputs(row, k));
    taken.row_numbers.push_back(row < std::ssize(row_numbers) ? row_numbers[row] : row + 1);
    if (row < std::ssize(noise_variances)) taken.noise_variances.push_back(noise_variances[row]);
  }
  return taken;
}

Dataset Dataset::take(std::span<const Index> chosen) const {
  // Not x(), as a table can be left with no inputs.
  Dataset taken =
      Observations{{inputs.data(), columns > 0 ? std::ssize(inputs) / columns : rows(), columns, columns, 1},
                   y,
                   noise_variances,
                   names,
                   row_numbers,
                   kinds,
                   class_names,
                   output_matrix()}
          .take(chosen);
  taken.output_names = output_names;
  taken.groups = picked(groups, chosen);
  taken.group_names = group_names;
  taken.subjects = picked(subjects, chosen);
  taken.times_pasted = times_pasted;
  return taken;
}

Dataset Dataset::with_inputs(std::vector<double> values, Index count) const {
  return {.inputs = std::move(values),
          .y = y,
          .columns = count,
          .groups = groups,
          .group_names = group_names,
          .subjects = subjects,
          .row_numbers = row_numbers,
          .noise_variances = noise_variances,
          .times_pasted = times_pasted,
          .class_names = class_names,
          .outputs = outputs,
          .output_names = output_names};
}

void Dataset::append(const Dataset& more) {
  require(more.columns == columns, "rows of {} columns cannot join rows of {}", more.columns, columns);
  if (!row_numbers.empty() || !more.row_numbers.empty()) {
    if (row_numbers.empty()) row_numbers = index_range(1, rows());
    extend(row_numbers, more.row_numbers.empty() ? index_range(rows() + 1, more.rows()) : more.row_numbers);
  }
  if (!more.noise_variances.empty()) noise_variances.resize(rows());
  extend(noise_variances, more.noise_variances);
  extend(inputs, more.inputs);
  extend(y, more.y);
  extend(outputs, more.outputs);
  if (class_names.empty()) class_names = more.class_names;
  if (output_names.empty()) output_names = more.output_names;
  if (!noise_variances.empty()) noise_variances.resize(rows());
  extend(groups, more.groups);
  extend(subjects, more.subjects);
  if (more.group_names.size() > group_names.size()) group_names = more.group_names;
}

Dataset dataset_of(MatrixView x, std::span<const double> y) {
  return {rows_of(x), {y.begin(), y.end()}, x.cols};
}

Dataset gathered(Dataset own, const Ranks& ranks) {
  if (ranks.alone()) return own;
  own.inputs = ranks.gather(own.inputs);
  own.y = ranks.gather(own.y);
  own.outputs = ranks.gather(own.outputs);
  own.noise_variances = ranks.gather(own.noise_variances);
  for (std::vector<Index>* labels : {&own.groups, &own.subjects, &own.row_numbers})
    *labels = ranks.gather(*labels);
  return own;
}

Dataset gathered(const Observations& own, const Ranks& ranks) {
  return gathered(own.take(index_range(0, own.x.rows)), ranks);
}

void require_sound(const Observations& rows, std::string_view name) {
  require_labelled_rows(rows.x, rows.y, name);
  require_sound_targets(rows);
  require(rows.noise_variances.empty() || rows.noise_variances.size() == rows.y.size(),
          "there are {} targets, but {} noise variances", rows.y.size(), rows.noise_variances.size());
  for (Index row = 1; const double variance : rows.noise_variances) {
    require(variance >= 0 && std::isfinite(variance),
            "the noise variance of row {} is {}; it must be finite, and not negative", row++, variance);
  }
  require(rows.names.empty() || std::ssize(rows.names) == rows.x.cols,
          "there are {} input columns, but {} names", rows.x.cols, rows.names.size());
  require(rows.kinds.empty() || std::ssize(rows.kinds) == rows.x.cols,
          "there are {} input columns, but {} kinds", rows.x.cols, rows.kinds.size());
  require(rows.row_numbers.empty() || rows.row_numbers.size() == rows.y.size(),
          "there are {} targets, but {} row numbers", rows.y.size(), rows.row_numbers.size());
}

void require_sound(const Dataset& rows, std::string_view name) {
  require(rows.outputs.size() == rows.y.size() * rows.output_names.size(),
          "the {} rows lack a value for each of their outputs", name);
  require_sound(rows.view(), name);
  for (const auto& [labels, what] : {std::pair(&rows.groups, "group"), {&rows.subjects, "subject"}}) {
    require(labels->empty() || labels->size() == rows.y.size(), "there are {} {} rows, but {} have a {}",
            rows.y.size(), name, labels->size(), what);
  }
}

std::vector<double> residuals(std::span<const double> y, std::span<const double> mean) {
  std::vector<double> values = copied(y);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] -= mean[i];
  return values;
}

double rmse_where_present(MatrixView y, std::span<const double> mean) {
  double size = 0, count = 0;
  for (Index i = 0; i < y.rows; ++i) {
    if (std::isnan(y(i, 0))) continue;
    size = std::hypot(size, y(i, 0) - mean[i]);
    ++count;
  }
  return size / std::sqrt(count);
}

std::vector<double> shares_of_classes(const Dataset& rows, Index classes) {
  const double each = 1 / (static_cast<double>(rows.rows()) + 0.5 * static_cast<double>(classes));
  std::vector<double> shares(classes, each / 2);
  for (const double code : rows.y) shares.at(static_cast<std::size_t>(code)) += each;
  return shares;
}

std::vector<Index> index_range(Index first, Index count) {
  std::vector<Index> numbers = filled<Index>(count);
  std::ranges::iota(numbers, first);
  return numbers;
}

}  // namespace tapegp
