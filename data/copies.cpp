#include <algorithm>
#include <cmath>
#include <map>

#include <tapegp/data/copies.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/engine/order.hpp>

namespace tapegp {
namespace {

/// "Nearly all", which leaves room for a few rows that were edited or added later.
constexpr double nearly_all = 0.9;

std::vector<Key> whole_row_keys(const Dataset& rows) {
  std::vector<Key> keys = keys_of(rows.x());
  for (Index i = 0; i < rows.rows(); ++i) {
    keys[i] = key_with(keys[i], in_single_precision(rows.y[i]));
    for (Index k = 0; k < std::ssize(rows.output_names); ++k) {
      const double value = rows.output_matrix()(i, k);
      keys[i] = key_with(keys[i], std::isnan(value) ? HUGE_VAL : in_single_precision(value));
    }
    if (!rows.groups.empty()) keys[i] = key_with(keys[i], static_cast<double>(rows.groups[i]));
    if (!rows.subjects.empty()) keys[i] = key_with(keys[i], static_cast<double>(rows.subjects[i]));
  }
  return keys;
}

/// Independent draws give this many even counts less than once in 10,000 tables. Fewer rows could not be
/// split.
constexpr Index fewest_sets = 18;

/// The k for which some rows occur once and nearly all others k times, unless independent draws could give
/// that.
Index size_of_pasted_part(std::span<const Index> sizes) {
  std::map<Index, double> sets_of_size;
  for (const Index size : sizes) ++sets_of_size[size];
  const double singles = sets_of_size[1];
  const double repeated = static_cast<double>(sizes.size()) - singles;
  const auto usual = std::find_if(std::next(sets_of_size.begin()), sets_of_size.end(),
                                  [&](auto entry) { return entry.second >= nearly_all * repeated; });
  if (repeated < fewest_sets || usual == sets_of_size.end()) return 1;
  if (usual->first > 2) return usual->first;
  // Draws from any population give at least this many triples, on average.
  constexpr double telling_triples = 8;
  const double triples = 2 * usual->second * usual->second / (3 * std::max(1.0, singles));
  return triples >= telling_triples && repeated - usual->second < triples / telling_triples ? 2 : 1;
}

/// The largest number that divides nearly all the sizes.
Index common_factor(std::span<const Index> sizes) {
  std::map<Index, Index> sets_of_size;
  for (const Index size : sizes) ++sets_of_size[size];
  const Index commonest =
      std::ranges::max_element(sets_of_size, {}, [](auto entry) { return entry.second; })->first;
  for (Index factor = commonest; factor > 1; --factor) {
    if (commonest % factor != 0) continue;
    Index divided = 0;
    for (const auto& [size, sets] : sets_of_size) divided += size % factor == 0 ? sets : 0;
    if (static_cast<double>(divided) >= nearly_all * static_cast<double>(sizes.size())) return factor;
  }
  return 1;
}

/// How often two rows picked at random have the same target.
double chance_of_agreeing(std::span<const double> y) {
  const auto rows = static_cast<double>(y.size());
  double chance = 0;
  for (const Index size : Sets(keys_of(row_major(y, 1))).sizes)
    chance += static_cast<double>(size) / rows * static_cast<double>(size - 1) / (rows - 1);
  return chance;
}

/// The length of `run` if it lies within `text`, or else of its longest start that ends `text` (Knuth, Morris
/// and Pratt).
std::size_t longest_overlap(std::span<const Key> text, std::span<const Key> run) {
  std::vector<std::size_t> fallback(run.size() + 1);
  const auto advanced = [&](std::size_t matched, Key key) {
    while (matched > 0 && run[matched] != key) matched = fallback[matched];
    return run[matched] == key ? matched + 1 : 0;
  };
  for (std::size_t i = 1; i < run.size(); ++i) fallback[i + 1] = advanced(fallback[i], run[i]);
  std::size_t matched = 0;
  for (std::size_t i = 0; i < text.size() && matched < run.size(); ++i) matched = advanced(matched, text[i]);
  return matched;
}

}  // namespace

std::optional<Dataset> without_pasting(const Dataset& rows, const Ranks& ranks) {
  const Sets sets(ranks.gather(whole_row_keys(rows)));
  if (sets.count() < fewest_sets || sets.rows_with_a_twin() == 0) return {};
  const Index factor = common_factor(sets.sizes);
  const Index times = factor > 1 ? factor : size_of_pasted_part(sets.sizes);
  if (times == 1) return {};
  const Index first_own = ranks.total_before(rows.rows());
  std::vector<Index> met(sets.count());
  std::vector<Index> kept;
  for (Index row = 0; row < first_own + rows.rows(); ++row) {
    const Index set = sets.of_row[row];
    // Keeping each first copy could leave a later rank with no rows.
    const Index keeper = ranks.alone() ? 0 : set % std::min(times, sets.sizes[set]);
    if (met[set]++ % times == keeper && row >= first_own) kept.push_back(row - first_own);
  }
  Dataset once = rows.take(kept);
  once.times_pasted *= times;
  return once;
}

bool are_taken_from(const Dataset& some, const Dataset& others) {
  if (some.rows() == others.rows() && whole_row_keys(some) == whole_row_keys(others)) return true;
  const std::vector<Key> known = distinct_keys(whole_row_keys(others));
  const std::vector<Key> keys = distinct_keys(whole_row_keys(some));
  constexpr Index fewest_to_tell = 9;
  return std::ssize(keys) >= fewest_to_tell &&
         static_cast<double>(known.size()) >= nearly_all * static_cast<double>(others.rows()) &&
         std::ranges::includes(known, keys);
}

std::vector<bool> given_before(std::span<const Key> earlier, std::span<const Key> keys, bool precise) {
  constexpr double chance_of_a_mistake = 0.001;
  std::vector<Key> all(earlier.begin(), earlier.end());
  const bool equal_rows_are_usual = 50 * Sets(all).rows_with_a_twin() > std::ssize(earlier);
  sort_ascending(all);
  const auto count_of = [&](Key key) {
    return static_cast<double>(std::ranges::equal_range(all, key).size());
  };
  std::vector<bool> found(keys.size());
  if (precise && !equal_rows_are_usual) {
    for (std::size_t i = 0; i < keys.size(); ++i) found[i] = count_of(keys[i]) > 0;
    return found;
  }
  // Either all the rows lie among the earlier ones, or their first rows are the last of those.
  const std::size_t overlap = longest_overlap(earlier, keys);
  const auto places = static_cast<double>(earlier.size());
  double log_chance = overlap == keys.size() ? std::log(places) : 0;
  for (const Key key : keys.first(overlap)) log_chance += std::log(count_of(key) / places);
  if (log_chance < std::log(chance_of_a_mistake)) std::fill_n(found.begin(), overlap, true);
  return found;
}

Copies::Copies(const Dataset& rows, const Ranks& ranks) {
  const std::vector<Key> all_keys = ranks.gather(keys_of(rows.x()));
  const Sets sets(all_keys);
  rows_with_a_twin = sets.rows_with_a_twin();
  if (rows_with_a_twin == 0) return;
  sets_of_three = std::ranges::count_if(sets.sizes, [](Index size) { return size >= 3; });
  if (!rows.view().has_one_number()) return;  // no other target can be recalled

  const std::vector<double> y = ranks.gather(rows.y);
  std::vector<bool> unanimous(sets.count(), true);
  double agreeing = 0;
  for (Index row = 0; row < std::ssize(y); ++row) {
    const Index first = sets.first_rows[sets.of_row[row]];
    const bool same = in_single_precision(y[row]) == in_single_precision(y[first]);
    if (!same) unanimous[sets.of_row[row]] = false;
    // Each set has one vote, or a single large one would decide.
    if (row != first && same) agreeing += 1 / static_cast<double>(sets.sizes[sets.of_row[row]] - 1);
  }
  // Cohen's kappa, since targets that are mostly 0 agree by chance.
  const double chance = chance_of_agreeing(y);
  const auto voters = static_cast<double>(sets.count() - std::ranges::count(sets.sizes, 1));
  agree = agreeing / voters - chance > nearly_all * (1 - chance) && sets.count() >= 2;
  if (!agree) return;

  // Keeping each first copy could leave a later rank with no rows.
  const Index first_own = ranks.total_before(rows.rows());
  std::vector<Index> met(sets.count());
  for (Index row = 0; row < first_own + rows.rows(); ++row) {
    const Index set = sets.of_row[row];
    const bool kept = met[set]++ == static_cast<Index>(all_keys[row]) % sets.sizes[set] || !unanimous[set];
    if (kept && row >= first_own) distinct.push_back(row - first_own);
  }
  std::vector<Index> firsts =
      picked(sets.first_rows, places_where(sets.count(), [&](Index set) { return unanimous[set]; }));
  std::ranges::sort(firsts, {}, [&](Index row) { return all_keys[row]; });
  keys = picked(all_keys, firsts);
  targets = picked(y, firsts);
}

}  // namespace tapegp
