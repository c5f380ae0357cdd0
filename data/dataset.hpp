#pragma once

#include <algorithm>

#include <tapegp/engine/ranks.hpp>

namespace tapegp {

/// Adjacent columns.
struct ColumnRange {
  Index first = 0;
  Index count = 1;
};

/// A time is in days since 1970. A category is a code from 0, which only tells its levels apart.
enum class ColumnKind : std::uint8_t { number, time, category };
/// The code of a level that is unlike every other.
constexpr double new_category = -1;

struct Dataset;

/// A view of rows, with all that training takes. All but `x` and `y` are optional, and as in Dataset.
struct Observations {
  MatrixView x;
  std::span<const double> y;
  std::span<const double> noise_variances;
  std::span<const std::string> names;
  std::span<const Index> row_numbers;
  std::span<const ColumnKind> kinds;
  std::span<const std::string> class_names;
  MatrixView outputs;

  [[nodiscard]] ColumnKind kind(Index column) const {
    return kinds.empty() ? ColumnKind::number : kinds[column];
  }
  /// Whether each target is that, and not a class or several numbers.
  [[nodiscard]] bool has_one_number() const { return class_names.empty() && outputs.cols == 0; }
  /// The same inputs, with one number as their target.
  [[nodiscard]] Observations with_targets(std::span<const double> other) const {
    return {x, other, noise_variances, names, row_numbers, kinds};
  }
  [[nodiscard]] Observations row_range(Index first, Index count) const;
  [[nodiscard]] Observations first(Index count) const { return row_range(0, count); }
  [[nodiscard]] Observations last(Index count) const { return row_range(x.rows - count, count); }
  /// A copy of the chosen rows, in that order. They keep their numbers.
  [[nodiscard]] Dataset take(std::span<const Index> chosen) const;
};

/// The owner of rows: inputs with their targets. All else is optional.
struct Dataset {
  std::vector<double> inputs;  ///< row after row
  std::vector<double> y;
  Index columns = 0;
  std::vector<std::string> names;  ///< of the columns
  std::vector<Index> groups;       ///< each row's, from 0, for coverage within each
  std::vector<std::string> group_names;
  /// Each row's subject, as any number from 0. Splits keep a subject's rows together, so the coverage is for
  /// a new one.
  std::vector<Index> subjects;
  std::vector<ColumnKind> kinds;  ///< of the columns; without them, each is a number
  /// What results call each row: for a table, its line. Without them, rows count from 1.
  std::vector<Index> row_numbers;
  std::vector<double> noise_variances;  ///< each row's, if it is known. In training it adds to the learnt one
  Index times_pasted = 1;               ///< how many copies of each row there were, before `without_pasting`
  /// If there are any, each target is a class: its place in this list, or `new_category`.
  std::vector<std::string> class_names;
  /// Several targets, row after row, with NaN where one is missing. `set_outputs` fills them in.
  std::vector<double> outputs;
  std::vector<std::string> output_names;

  [[nodiscard]] Index rows() const { return std::ssize(y); }
  [[nodiscard]] MatrixView x() const {
    return columns == 0 && inputs.empty() ? MatrixView{.rows = std::ssize(y)} : row_major(inputs, columns);
  }
  [[nodiscard]] MatrixView output_matrix() const {
    return {outputs.data(), outputs.empty() ? 0 : rows(), std::ssize(output_names), std::ssize(output_names),
            1};
  }
  [[nodiscard]] Observations view() const {
    return {x(), y, noise_variances, names, row_numbers, kinds, class_names, output_matrix()};
  }
  /// Gives the rows several targets, named by their numbers. `y` becomes each row's first that is present.
  void set_outputs(MatrixView values);
  /// A copy of the chosen rows, in that order. They keep their numbers.
  [[nodiscard]] Dataset take(std::span<const Index> chosen) const;
  /// The same rows with other inputs, of which nothing else is known yet.
  [[nodiscard]] Dataset with_inputs(std::vector<double> values, Index count) const;
  void append(const Dataset& more);
};

/// NaN if all are missing.
double first_present(MatrixView values, Index row);

/// A copy of the rows.
Dataset dataset_of(MatrixView x, std::span<const double> y);
/// The rows of every rank, rank after rank.
Dataset gathered(Dataset own, const Ranks& ranks);
Dataset gathered(const Observations& own, const Ranks& ranks);

/// Throws InputError unless the rows are finite, and each optional part fits them.
void require_sound(const Observations& rows, std::string_view name);
void require_sound(const Dataset& rows, std::string_view name);

/// y − mean
std::vector<double> residuals(std::span<const double> y, std::span<const double> mean);

/// Over the targets that are not NaN. If there are none, it is NaN.
double rmse_where_present(MatrixView y, std::span<const double> mean);

/// With half a row more of each, so that none is impossible.
std::vector<double> shares_of_classes(const Dataset& rows, Index classes);

/// `count` numbers from `first` on.
std::vector<Index> index_range(Index first, Index count);

/// The chosen values, in that order; none if there are none to choose from.
template <class Value>
std::vector<Value> picked(const std::vector<Value>& values, std::span<const Index> chosen) {
  std::vector<Value> some;
  if (values.empty()) return some;
  some.reserve(chosen.size());
  for (const Index place : chosen) some.push_back(values.at(place));
  return some;
}

/// The places below `count` that pass the test.
template <class Test>
std::vector<Index> places_where(Index count, const Test& passes) {
  std::vector<Index> places;
  for (Index place = 0; place < count; ++place) {
    if (passes(place)) places.push_back(place);
  }
  return places;
}

/// By rising key, and where keys tie, by place.
template <class Key>
void sort_places(std::vector<Index>& places, const Key& key) {
  std::ranges::sort(places, {}, [&](Index place) { return std::pair(key(place), place); });
}

template <class Value>
void extend(std::vector<Value>& list, const std::vector<Value>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace tapegp
