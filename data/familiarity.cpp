#include <algorithm>

#include <tapegp/data/familiarity.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/data/subjects.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

bool has_no_level(MatrixView x, Index row, ColumnRange category) {
  for (Index j = category.first; j < category.first + category.count; ++j) {
    if (x(row, j) != 0) return false;
  }
  return true;
}

/// A query with several new levels then goes by the most surprising of them.
std::vector<ColumnRange> by_rarity_of_new_levels(const Dataset& training, const Ranks& ranks) {
  const MatrixView x = training.x();
  std::vector<Index> counts;
  for (const ColumnRange category : training.categories)
    counts.push_back(
        ranks.total(std::ssize(places_where(x.rows, [&](Index i) { return has_no_level(x, i, category); }))));
  std::vector<Index> order = index_range(0, std::ssize(counts));
  sort_places(order, [&](Index place) { return counts[place]; });
  return picked(training.categories, order);
}

std::vector<Key> subject_keys_of(const Dataset& training, std::span<const ColumnRange> columns,
                                 const Ranks& ranks) {
  std::vector<Key> keys = distinct_keys(ranks.gather(distinct_keys(keys_of(training.x(), columns))));
  // A name that is too rare for a column of its own looks just like a new one.
  const bool is_name = columns.size() == 1 &&
                       std::ranges::count(training.categories, columns[0].first, &ColumnRange::first) > 0;
  if (is_name)
    std::erase(keys, keys_of(row_major(std::vector<double>(training.columns), training.columns), columns)[0]);
  return keys;
}

/// Rows whose levels are too rare for a column share a key, though not their inputs. They count only where
/// numbers tell them apart, and copies agree.
std::vector<Key> input_keys_of(const Dataset& training, const Copies& copies, const Ranks& ranks) {
  const MatrixView x = training.x();
  Index numbers = x.cols;
  for (const ColumnRange category : training.categories) numbers -= category.count;
  std::vector<Key> keys = keys_of(x);
  if (!training.categories.empty() && (numbers == 0 || !copies.agree)) {
    keys = picked(keys, places_where(x.rows, [&](Index i) {
                    return std::ranges::none_of(training.categories,
                                                [&](ColumnRange c) { return has_no_level(x, i, c); });
                  }));
  }
  return distinct_keys(ranks.gather(keys));
}

Index count_among(std::span<const Key> known, std::span<const Key> keys) {
  return std::ranges::count_if(keys, [&](Key key) { return std::ranges::binary_search(known, key); });
}

/// A few accidental copies do not show that every target would come again, and nor do rows that were entered
/// twice.
bool is_worth_recalling(const Copies& copies, Index rows) {
  constexpr Index fewest_twins = 10;
  constexpr Index rows_for_each_twin = 20;
  constexpr Index fewest_triples = 3;
  return copies.agree && copies.sets_of_three >= fewest_triples &&
         copies.rows_with_a_twin >= std::max(fewest_twins, rows / rows_for_each_twin);
}

void note_targets(SeenInputs& seen, const Copies& copies, std::span<const Key> inputs) {
  const std::vector<Index> known = places_where(
      std::ssize(copies.keys), [&](Index i) { return std::ranges::binary_search(inputs, copies.keys[i]); });
  seen.recalled_keys = picked(copies.keys, known);
  seen.recalled_targets = picked(copies.targets, known);
}

}  // namespace

SeenInputs SeenInputs::learn(const Split& split, const Copies& copies, const Ranks& ranks) {
  const Dataset& training = split.train;
  std::vector<Key> keys = input_keys_of(training, copies, ranks);
  // With no rows held out, every training row calibrates too.
  const bool repeats_calibrate =
      ranks.total(split.calibration.rows()) == 0
          ? copies.rows_with_a_twin > 0
          : ranks.any(count_among(keys, distinct_keys(keys_of(split.calibration.x()))) > 0);
  SeenInputs seen;
  if (repeats_calibrate && is_worth_recalling(copies, ranks.total(training.rows()))) {
    note_targets(seen, copies, keys);
  }
  if (!split.is_random) return seen;
  if (repeats_calibrate) seen.input_keys = std::move(keys);
  seen.categories = by_rarity_of_new_levels(training, ranks);
  if (!training.subjects.empty()) return seen;  // every held-out row is already of a new subject
  for (const SubjectColumns& found : find_subjects(training, ranks))
    seen.subjects.push_back({found, subject_keys_of(training, found.columns, ranks)});
  return seen;
}

SeenInputs SeenInputs::relearnt(const Dataset& training, const Copies& copies) const {
  SeenInputs seen{.categories = categories, .subjects = subjects};
  for (Subjects& level : seen.subjects) level.keys = subject_keys_of(training, level.columns, {});
  const std::vector<Key> keys = input_keys_of(training, copies, {});
  if (!input_keys.empty()) seen.input_keys = keys;
  if (!recalled_keys.empty()) note_targets(seen, copies, keys);
  return seen;
}

std::vector<Index> SeenInputs::kinds_of(MatrixView x) const {
  if (input_keys.empty() && categories.empty() && subjects.empty()) return {};
  const std::vector<Key> inputs = input_keys.empty() ? std::vector<Key>() : keys_of(x);
  std::vector<std::vector<Key>> subject_keys;
  for (const Subjects& level : subjects) subject_keys.push_back(keys_of(x, level.columns));
  const auto kind_of = [&](Index row) {
    for (Index level = 0; level < std::ssize(subjects); ++level) {
      if (!std::ranges::binary_search(subjects[level].keys, subject_keys[level][row]))
        return familiarity::new_subject + level;
    }
    if (!inputs.empty() && std::ranges::binary_search(input_keys, inputs[row])) return familiarity::repeat;
    const auto unseen =
        std::ranges::find_if(categories, [&](ColumnRange c) { return has_no_level(x, row, c); });
    return unseen == categories.end() ? familiarity::new_inputs
                                      : familiarity::new_level + (unseen - categories.begin());
  };
  std::vector<Index> kinds = index_range(0, x.rows);
  std::ranges::transform(kinds, kinds.begin(), kind_of);
  return kinds;
}

void SeenInputs::recall(MatrixView x, std::span<double> mean) const {
  if (recalled_keys.empty()) return;
  const std::vector<Key> keys = keys_of(x);
  for (Index row = 0; row < x.rows; ++row) {
    const auto found = std::ranges::lower_bound(recalled_keys, keys[row]);
    if (found != recalled_keys.end() && *found == keys[row])
      mean[row] = recalled_targets[found - recalled_keys.begin()];
  }
}

void SeenInputs::require_columns(Index columns) const {
  const auto fits = [&](ColumnRange range) {
    return range.first >= 0 && range.first < columns && range.count > 0 &&
           range.count <= columns - range.first;
  };
  require(
      std::ranges::all_of(categories, fits) &&
          std::ranges::all_of(
              subjects, [&](const Subjects& level) { return std::ranges::all_of(level.columns, fits); }) &&
          std::ssize(subjects) <= most_subject_levels && recalled_keys.size() == recalled_targets.size(),
      "what it has seen does not fit its inputs");
  require_finite(recalled_targets, "recalled targets");
}

}  // namespace tapegp
