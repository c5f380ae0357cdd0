#include <algorithm>

#include <tapegp/data/familiarity.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/data/subjects.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

std::vector<double> levels_of(const Dataset& training, Index column, const Ranks& ranks) {
  std::vector<double> levels =
      distinct_keys(ranks.gather(distinct_keys(columns_of(training.x().column(column)))));
  std::erase_if(levels, [](double code) { return code < 0; });
  return levels;
}

std::vector<Index> category_columns(const Dataset& rows) {
  return places_where(rows.columns, [&](Index j) { return rows.view().kind(j) == ColumnKind::category; });
}

/// A query with several new levels then goes by the most surprising of them. A new level is about as likely
/// as one that has come once.
std::vector<SeenInputs::Category> by_rarity_of_new_levels(const Dataset& training, const Ranks& ranks) {
  std::vector<SeenInputs::Category> categories;
  std::vector<Index> counts;
  for (const Index j : category_columns(training)) {
    categories.push_back({j, levels_of(training, j, ranks)});
    const std::vector<double> codes = ranks.gather(training.x().column(j));
    counts.push_back(std::ranges::count(Sets(keys_of(row_major(codes, 1))).sizes, 1) +
                     std::ranges::count(codes, new_category));
  }
  std::vector<Index> order = index_range(0, std::ssize(counts));
  sort_places(order, [&](Index place) { return counts[place]; });
  return picked(categories, order);
}

std::vector<Key> subject_keys_of(const Dataset& training, std::span<const ColumnRange> columns,
                                 const Ranks& ranks) {
  std::vector<Key> keys = distinct_keys(ranks.gather(distinct_keys(keys_of(training.x(), columns))));
  // A name that was not kept looks just like a new one.
  if (columns.size() == 1 && training.view().kind(columns[0].first) == ColumnKind::category)
    std::erase(keys, keys_of({&new_category, 1, 1})[0]);
  return keys;
}

/// Rows whose levels were not kept share a key, though not their inputs. They count only where numbers tell
/// them apart, and copies agree.
std::vector<Key> input_keys_of(const Dataset& training, const Copies& copies, const Ranks& ranks) {
  const MatrixView x = training.x();
  const std::vector<Index> categories = category_columns(training);
  std::vector<Key> keys = keys_of(x);
  if (!categories.empty() && (std::ssize(categories) == x.cols || !copies.agree)) {
    keys = picked(keys, places_where(x.rows, [&](Index i) {
                    return std::ranges::none_of(categories, [&](Index j) { return x(i, j) < 0; });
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
  for (Category& category : seen.categories) category.levels = levels_of(training, category.column, {});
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
    const auto unseen = std::ranges::find_if(categories, [&](const Category& c) {
      return !std::ranges::binary_search(c.levels, x(row, c.column));
    });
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
      std::ranges::all_of(categories, [&](const Category& c) { return fits({c.column}); }) &&
          std::ranges::all_of(
              subjects, [&](const Subjects& level) { return std::ranges::all_of(level.columns, fits); }) &&
          std::ssize(subjects) <= most_subject_levels && recalled_keys.size() == recalled_targets.size(),
      "what it has seen does not fit its inputs");
  require_finite(recalled_targets, "recalled targets");
}

}  // namespace tapegp
