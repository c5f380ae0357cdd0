// Each input whose values repeat is joined by those that keep their value along with it. Of those candidates,
// the subject is the one within which the errors of a quick regression are most alike.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include <tapegp/data/keys.hpp>
#include <tapegp/data/linear_fit.hpp>
#include <tapegp/data/scaler.hpp>
#include <tapegp/data/subjects.hpp>
#include <tapegp/engine/order.hpp>

namespace tapegp {
namespace {

constexpr Index fewest_subjects = 8;  // fewer values are plain categories
/// At this correlation, intervals that suit known subjects cover new ones about two points less.
constexpr double least_correlation = 0.1;
constexpr double least_z = 3.3;        // chance passes it once in 2,000 candidates
constexpr Index fewest_pairs = 12;     // with fewer, no correlation reaches that
constexpr Index most_candidates = 64;  // this bounds the time on wide tables

constexpr Index most_steps = 60;  // of a design, or of a cycle such as the hours of a day

/// Two rows.
using Pair = std::pair<Index, Index>;
/// Inputs, by their places, ascending.
using Candidate = std::vector<Index>;

struct Variable {
  bool is_category;
  std::vector<double> values;
  Index distinct = 0;
  double chance = 0;  ///< that two rows share a value
};

std::vector<Variable> variables_of(const Dataset& rows) {
  std::vector<Variable> all;
  const MatrixView x = rows.x();
  for (Index j = 0; j < x.cols; ++j) {
    Variable& variable =
        all.emplace_back(Variable{rows.view().kind(j) == ColumnKind::category, columns_of(x.column(j))});
    const Sets sets(keys_of(row_major(variable.values, 1)));
    variable.distinct = sets.count();
    for (const Index size : sets.sizes)
      variable.chance += static_cast<double>(size * (size - 1)) / static_cast<double>(x.rows * (x.rows - 1));
  }
  return all;
}

/// A line that bends at up to `bends` quantiles, as one column for each piece.
void add_bent_line(const std::vector<double>& standard, Index bends, std::vector<double>& features) {
  extend(features, standard);
  std::vector<double> scratch = standard;
  for (Index bend = 1; bend <= bends; ++bend) {
    const double knot = nth_smallest(scratch, bend * std::ssize(standard) / (bends + 1));
    for (const double value : standard) features.push_back(std::max(0.0, value - knot));
  }
}

/// Each value's place among the distinct ones. Designs take steps such as 1, 3, 7, 28 and 365, on which an
/// effect is about as even as this is.
std::vector<double> steps_of(std::vector<double> values) {
  const std::vector<double> distinct = distinct_keys(values);
  for (double& value : values)
    value = static_cast<double>(std::ranges::lower_bound(distinct, value) - distinct.begin());
  return values;
}

class Search {
 public:
  /// `sampled` is the share of the training rows that these are.
  Search(const Dataset& rows, double sampled)
      : rows_(rows), sampled_(sampled), variables_(variables_of(rows)) {}

  SubjectColumns best() {
    std::vector<Index> seeds = places_where(std::ssize(variables_), [&](Index v) {
      return variables_[v].distinct >= fewest_subjects &&
             repeat_enough(rows_.rows() - variables_[v].distinct, 0.1);
    });
    if (seeds.empty()) return {};
    const std::vector<double> errors = errors_without({});
    if (std::ssize(seeds) > most_candidates) {
      std::vector<double> alone(variables_.size());
      for (const Index v : seeds) alone[v] = correlation(errors, pairs_within({v}));
      sort_places(seeds, [&](Index v) { return -alone[v]; });
      seeds.resize(most_candidates);
    }
    std::map<Candidate, double> effects;
    const auto effect_of = [&](const Candidate& candidate) {
      const auto [known, is_new] = effects.try_emplace(candidate);
      if (is_new)
        known->second =
            subject_effect(candidate, would_absorb(candidate) ? errors_without(candidate) : errors);
      return known->second;
    };
    // A job that seldom changes also splits a person's rows, into sets that are a little more alike.
    constexpr double gain_for_a_finer_one = 0.3;  // of the variance that a coarser one leaves
    std::vector<Candidate> candidates;
    for (const Index seed : seeds) extend(candidates, grown(seed));
    double most = least_correlation;
    for (const Candidate& candidate : candidates) most = std::max(most, effect_of(candidate));
    const double enough =
        std::max({least_correlation, 1 - (1 - most) / (1 - gain_for_a_finer_one), most / 2});
    std::erase_if(candidates, [&](const Candidate& candidate) { return effect_of(candidate) < enough; });
    if (candidates.empty()) return {};
    const Candidate strongest = std::ranges::max(candidates, {}, effect_of);
    std::erase_if(candidates,
                  [&](const Candidate& candidate) { return !std::ranges::includes(strongest, candidate); });
    const Candidate best = std::ranges::min(candidates, {}, &Candidate::size);
    return described(best);
  }

 private:
  /// Whether the whole table would have at least that many pairs for each row.
  [[nodiscard]] bool repeat_enough(Index pairs, double for_each_row) const {
    return pairs >= fewest_pairs &&
           static_cast<double>(pairs) >= for_each_row * sampled_ * static_cast<double>(rows_.rows());
  }

  [[nodiscard]] Sets sets_of(const Candidate& candidate) const {
    std::vector<Key> keys(rows_.rows());
    for (const Index v : candidate)
      std::ranges::transform(keys, variables_[v].values, keys.begin(), key_with);
    return Sets(keys);
  }

  /// Each row with the one before it that has the same values.
  [[nodiscard]] std::vector<Pair> pairs_within(const Candidate& candidate) const {
    const Sets sets = sets_of(candidate);
    std::vector<Index> latest = sets.first_rows;
    std::vector<Pair> pairs;
    for (Index row = 0; row < rows_.rows(); ++row) {
      if (const Index before = std::exchange(latest[sets.of_row[row]], row); before != row)
        pairs.emplace_back(before, row);
    }
    return pairs;
  }

  /// Each row with one whose values come next in order.
  [[nodiscard]] std::vector<Pair> pairs_between(const Candidate& candidate) const {
    const Sets sets = sets_of(candidate);
    const std::vector<double>& finest = variables_[finest_of(candidate)].values;
    std::vector<Index> order = index_range(0, sets.count());
    sort_places(order, [&](Index set) { return finest[sets.first_rows[set]]; });
    std::vector<Index> next(sets.count(), -1);
    for (Index i = 1; i < sets.count(); ++i) next[order[i - 1]] = order[i];
    std::vector<Index> latest = sets.first_rows;
    std::vector<Pair> pairs;
    for (Index row = 0; row < rows_.rows(); ++row) {
      const Index set = sets.of_row[row];
      latest[set] = row;
      if (next[set] >= 0) pairs.emplace_back(row, latest[next[set]]);
    }
    return pairs;
  }

  [[nodiscard]] Index finest_of(const Candidate& candidate) const {
    return std::ranges::max(
        candidate, {}, [&](Index v) { return std::pair(variables_[v].distinct, variables_[v].is_category); });
  }

  /// Whole ages repeat across patients, and so do whole weights; together they may tell patients apart. It
  /// gives each stage.
  [[nodiscard]] std::vector<Candidate> grown(Index seed) const {
    constexpr std::size_t most_pairs = 2000;
    constexpr std::size_t most_stages = 4;
    Candidate candidate{seed};
    std::vector<Candidate> stages;
    for (bool refined = true; refined && stages.size() < most_stages;) {
      std::vector<Pair> pairs = pairs_within(candidate);
      const std::size_t step = pairs.size() / most_pairs + 1;
      Candidate refinement;
      double strongest = 0;
      for (Index v = 0; v < std::ssize(variables_); ++v) {
        const Variable& variable = variables_[v];
        if (variable.distinct == 1 || std::ranges::count(candidate, v) > 0) continue;
        double shared = 0;
        double tried = 0;
        for (std::size_t i = 0; i < pairs.size(); i += step, ++tried)
          shared += variable.values[pairs[i].first] == variable.values[pairs[i].second] ? 1 : 0;
        const double share = shared / tried;
        const double kappa = (share - variable.chance) / (1 - variable.chance);
        if (shared == tried && std::pow(variable.chance, tried) < 0.001) {
          candidate.push_back(v);  // it never changes within a subject, and that is no accident
        } else if ((kappa > 0.5 || share > 3 * variable.chance) && kappa > strongest &&
                   shared >= fewest_pairs) {
          std::tie(refinement, strongest) = std::pair(Candidate{v}, kappa);
        }
      }
      std::ranges::sort(stages.emplace_back(candidate));
      extend(refinement, candidate);
      refined = strongest > 0 && repeat_enough(std::ssize(pairs_within(refinement)), 0.3);
      if (refined) candidate = refinement;
    }
    return stages;
  }

  /// Whether the subjects are so few beside their inputs that a regression on those could fit each one's
  /// effect.
  [[nodiscard]] bool would_absorb(const Candidate& candidate) const {
    return candidate.size() > 1 &&
           sets_of(candidate).count() < 10 * std::min<Index>(10, std::ssize(candidate));
  }

  /// Of a regression on a bent line in each number, on products of a few numbers, and on the plain
  /// categories.
  [[nodiscard]] std::vector<double> errors_without(const Candidate& left_out) const {
    constexpr Index most_features = 400;
    constexpr Index most_fitted_rows = 4000;
    constexpr Index most_bends = 4;
    constexpr double ridge = 0.003;
    const Index rows = rows_.rows();
    const Index room = std::min(most_features, rows / 5);
    const Index bends = std::clamp<Index>(room / std::ssize(variables_) - 1, 0, most_bends);
    std::vector<double> features;
    std::vector<std::vector<double>> numbers;
    for (Index v = 0; v < std::ssize(variables_) && std::ssize(features) < most_features * rows; ++v) {
      const Variable& variable = variables_[v];
      const bool few_values = variable.distinct < fewest_subjects;
      if (std::ranges::count(left_out, v) > 0) continue;
      if (!variable.is_category) {
        // With a bend for every few values, the line itself would fit the subjects.
        add_bent_line(numbers.emplace_back(winsorised(variable.values)),
                      std::min(bends, few_values ? variable.distinct - 2 : variable.distinct / 20), features);
        if (bends > 0 && !few_values && variable.distinct <= most_steps)
          add_bent_line(winsorised(steps_of(variable.values)), 1, features);
      }
      if (!variable.is_category || !few_values) continue;
      for (const double level : distinct_keys(variable.values)) {
        for (const double value : variable.values) features.push_back(value == level ? 1 : 0);
      }
    }
    const Index count = std::ssize(numbers);
    const bool room_for_products = std::ssize(features) / rows + count * (count - 1) / 2 <= room / 2;
    for (Index a = 0; a < count && room_for_products; ++a) {
      for (Index b = 0; b < a; ++b)
        std::ranges::transform(numbers[a], numbers[b], std::back_inserter(features), std::multiplies());
    }
    features.resize(features.size() + rows, 1);
    const MatrixView all = column_major(features, std::ssize(features) / rows);
    return winsorised(LinearFit(all, winsorised(rows_.y), std::min(rows, most_fitted_rows), ridge).errors);
  }

  static double correlation(std::span<const double> errors, std::span<const Pair> pairs) {
    double products = 0;
    double squares = 0;
    for (const auto& [a, b] : pairs) {
      products += errors[a] * errors[b];
      squares += (errors[a] * errors[a] + errors[b] * errors[b]) / 2;
    }
    return squares > 0 ? products / squares : 0;
  }

  /// The share of the errors' variance that belongs to the subjects; 0 if chance could give it.
  [[nodiscard]] double subject_effect(const Candidate& candidate, std::span<const double> errors) const {
    // Grades and regions by themselves are plain categories, whose new levels need no refit.
    constexpr Index fewest_names = 20;
    const Variable& finest = variables_[finest_of(candidate)];
    if (candidate.size() == 1 && finest.is_category && finest.distinct < fewest_names) return 0;
    const std::vector<Pair> pairs = pairs_within(candidate);
    const double within = correlation(errors, pairs);
    if (within < least_correlation) return 0;
    // What neighbouring values share is a curve that the regression has missed, and that a model will follow.
    // Several numbers that change together over a few sets of rows are no one scale, but tell of sites or
    // designs.
    const bool are_sites = would_absorb(candidate) && std::ranges::count_if(candidate, [&](Index v) {
                                                        return variables_[v].distinct >= fewest_subjects;
                                                      }) > 1;
    const bool ordered = !finest.is_category && !are_sites;
    const double smooth = ordered ? std::max(0.0, correlation(errors, pairs_between(candidate))) : 0;
    if (smooth > within / 2 && rows_.rows() - std::ssize(pairs) <= most_steps) return 0;
    // Rows that are alike in many inputs are also just neighbours, and there are many such combinations to
    // try.
    constexpr double least_for_a_combination = 0.3;
    if (10 * finest.distinct < 9 * (rows_.rows() - std::ssize(pairs)) &&
        within - smooth < least_for_a_combination)
      return 0;
    return (within - smooth) * std::sqrt(pairs.size()) >= least_z ? within - smooth : 0;
  }

  [[nodiscard]] SubjectColumns described(const Candidate& candidate) const {
    SubjectColumns found;
    for (const Index v : candidate) found.columns.push_back({v});
    Candidate finest_first = candidate;
    sort_places(finest_first,
                [&](Index v) { return std::pair(-variables_[v].distinct, !variables_[v].is_category); });
    const Index subjects = sets_of(candidate).count();
    for (Candidate named; sets_of(named).count() * 10 < subjects * 9;) {
      const Index column = named.emplace_back(finest_first[named.size()]);
      found.names.push_back(column < std::ssize(rows_.names) ? rows_.names[column]
                                                             : fmt::format("column {}", column + 1));
    }
    return found;
  }

  const Dataset& rows_;
  double sampled_;
  std::vector<Variable> variables_;
};

}  // namespace

std::vector<SubjectColumns> find_subjects(const Dataset& training, const Ranks& ranks) {
  // The pairs that a sample keeps go as the square of its size over the table's.
  const auto total = static_cast<double>(ranks.total(training.rows()));
  const double sampled = std::min(1.0, std::max(10'000.0, 30 * std::sqrt(total)) / total);
  const auto own = static_cast<Index>(std::ceil(sampled * static_cast<double>(training.rows())));
  const Dataset sample = gathered(training.take(index_range(0, own)), ranks);
  // Copies would make every input look like a subject's, and so would the subjects of an inner level.
  std::vector<SubjectColumns> levels;
  for (std::vector<ColumnRange> inner{{0, sample.columns}}; std::ssize(levels) < most_subject_levels;) {
    const Sets units(keys_of(sample.x(), inner));
    if (units.count() < fewest_subjects + fewest_pairs) break;
    const Dataset distinct = sample.take(units.first_rows);
    SubjectColumns found = Search(distinct, levels.empty() ? sampled : 1).best();
    if (found.columns.empty()) break;
    extend(inner, found.columns);
    const bool contains_them = Sets(keys_of(sample.x(), inner)).count() == units.count();
    if (!contains_them) break;
    inner = found.columns;
    levels.insert(levels.begin(), std::move(found));
  }
  return levels;
}

}  // namespace tapegp
