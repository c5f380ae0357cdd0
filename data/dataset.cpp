#include <numeric>

#include <tapegp/data/dataset.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {

Dataset Dataset::take(std::span<const Index> chosen) const {
  Dataset taken{.inputs = reserved(std::ssize(chosen) * columns),
                .y = picked(y, chosen),
                .columns = columns,
                .names = names,
                .groups = picked(groups, chosen),
                .group_names = group_names,
                .subjects = picked(subjects, chosen),
                .categories = categories,
                .row_numbers = picked(row_numbers, chosen),
                .times_pasted = times_pasted};
  const MatrixView all = x();
  for (const Index row : chosen) {
    const double* const values = all.row_range(row, 1).data;
    taken.inputs.insert(taken.inputs.end(), values, values + columns);
    if (row_numbers.empty()) taken.row_numbers.push_back(row + 1);
  }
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
          .times_pasted = times_pasted};
}

void Dataset::append(const Dataset& more) {
  require(more.columns == columns, "rows of {} columns cannot join rows of {}", more.columns, columns);
  if (!row_numbers.empty() || !more.row_numbers.empty()) {
    if (row_numbers.empty()) row_numbers = index_range(1, rows());
    extend(row_numbers, more.row_numbers.empty() ? index_range(rows() + 1, more.rows()) : more.row_numbers);
  }
  extend(inputs, more.inputs);
  extend(y, more.y);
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
  for (std::vector<Index>* labels : {&own.groups, &own.subjects, &own.row_numbers})
    *labels = ranks.gather(*labels);
  return own;
}

void require_sound(const Dataset& rows, std::string_view name) {
  require_labelled_rows(rows.x(), rows.y, name);
  for (const auto& [labels, what] :
       {std::pair(&rows.groups, "group"), {&rows.subjects, "subject"}, {&rows.row_numbers, "number"}}) {
    require(labels->empty() || labels->size() == rows.y.size(), "there are {} {} rows, but {} have a {}",
            rows.y.size(), name, labels->size(), what);
  }
  Index next = 0;
  for (const auto [first, count] : rows.categories) {
    require(first >= next && count > 0 && count <= rows.columns - first,
            "the columns of the categories must lie within the {} inputs, in order", rows.columns);
    next = first + count;
  }
}

std::vector<Index> index_range(Index first, Index count) {
  std::vector<Index> numbers = filled<Index>(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace tapegp
