#include <cmath>
#include <numeric>

#include <tapegp/data/dataset.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {

Observations Observations::row_range(Index first, Index count) const {
  const auto part = [&](auto all) { return all.empty() ? all : all.subspan(first, count); };
  return {x.row_range(first, count), part(y), part(noise_variances), names, part(row_numbers), kinds};
}

Dataset Observations::take(std::span<const Index> chosen) const {
  Dataset taken{.inputs = reserved(std::ssize(chosen) * x.cols),
                .y = reserved(std::ssize(chosen)),
                .columns = x.cols,
                .names = {names.begin(), names.end()},
                .kinds = {kinds.begin(), kinds.end()},
                .row_numbers = reserved<Index>(std::ssize(chosen))};
  for (const Index row : chosen) {
    require(row >= 0 && row < std::min(x.rows, std::ssize(y)), "there is no row at index {} among {}", row,
            y.size());
    for (Index j = 0; j < x.cols; ++j) taken.inputs.push_back(x(row, j));
    taken.y.push_back(y[row]);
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
                   kinds}
          .take(chosen);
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
          .times_pasted = times_pasted};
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

std::vector<Index> index_range(Index first, Index count) {
  std::vector<Index> numbers = filled<Index>(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace tapegp
