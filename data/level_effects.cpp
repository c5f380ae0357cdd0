#include <algorithm>
#include <numeric>

#include <tapegp/data/level_effects.hpp>
#include <tapegp/engine/random.hpp>

namespace tapegp {
namespace {

/// y = numbers · slopes + Σ effects + noise, by backfitting. Each category's effects have a normal prior.
class MixedModel {
 public:
  MixedModel(std::span<const Levels> categories, MatrixView numbers, std::span<const double> y)
      : categories_(categories),
        numbers_(numbers),
        errors_(y.begin(), y.end()),
        weights_(y.size(), 1),
        slopes_(numbers.cols) {
    for (const Levels& levels : categories)
      terms.push_back({std::vector<double>(levels.count), std::vector<double>(levels.count)});
  }

  struct Term {
    std::vector<double> effects, rows;
    double shrinkage = 5;  ///< the noise's variance over the effects', which counts as that many rows at 0

    [[nodiscard]] double doubt(Index level) const { return shrinkage / (rows[level] + shrinkage); }
  };

  void leave_out(std::span<const Index> rows) {
    for (const Index row : rows) weights_[row] = 0;
  }

  void sweep() {
    for (Index j = 0; j < numbers_.cols; ++j) update_slope(j);
    for (std::size_t c = 0; c < terms.size(); ++c) update_effects(categories_[c].of_row, terms[c]);
  }

  /// MacKay's update, in which each variance is a sum of squares over its degrees of freedom.
  void update_shrinkage() {
    constexpr double least = 1e-3, most = 1e4;
    const auto squares = [](const std::vector<double>& v) {
      return std::inner_product(v.begin(), v.end(), v.begin(), 0.0);
    };
    std::vector<double> freedom;
    for (const Term& term : terms) {
      double& own = freedom.emplace_back();
      for (Index level = 0; level < std::ssize(term.rows); ++level) own += 1 - term.doubt(level);
    }
    const double left = static_cast<double>(errors_.size()) - std::reduce(freedom.begin(), freedom.end());
    const double noise = squares(errors_) / std::max(1.0, left);
    for (std::size_t c = 0; c < terms.size(); ++c) {
      const double explained = squares(terms[c].effects);
      terms[c].shrinkage = explained > 0 ? std::clamp(noise * freedom[c] / explained, least, most) : most;
    }
  }

  std::vector<Term> terms;

 private:
  void update_slope(Index j) {
    constexpr double ridge = 10;  // in rows
    double products = -ridge * slopes_[j];
    double squares = ridge;
    for (Index i = 0; i < numbers_.rows; ++i) {
      products += weights_[i] * numbers_(i, j) * errors_[i];
      squares += weights_[i] * numbers_(i, j) * numbers_(i, j);
    }
    const double step = products / squares;
    slopes_[j] += step;
    for (Index i = 0; i < numbers_.rows; ++i) errors_[i] -= step * numbers_(i, j);
  }

  void update_effects(std::span<const Index> levels, Term& term) {
    std::vector<double> steps(term.effects.size());
    std::ranges::fill(term.rows, 0);
    for (std::size_t i = 0; i < levels.size(); ++i) {
      if (levels[i] < 0) continue;
      steps[levels[i]] += weights_[i] * errors_[i];
      term.rows[levels[i]] += weights_[i];
    }
    for (std::size_t k = 0; k < steps.size(); ++k) {
      steps[k] = (steps[k] - term.shrinkage * term.effects[k]) / (term.rows[k] + term.shrinkage);
      term.effects[k] += steps[k];
    }
    for (std::size_t i = 0; i < levels.size(); ++i) errors_[i] -= levels[i] < 0 ? 0 : steps[levels[i]];
  }

  std::span<const Levels> categories_;
  MatrixView numbers_;
  std::vector<double> errors_, weights_, slopes_;
};

}  // namespace

std::vector<LevelEffects> LevelEffects::of(std::span<const Levels> categories, MatrixView numbers,
                                           std::span<const double> y) {
  constexpr int sweeps = 12;
  constexpr Index folds = 8;
  const Index rows = std::ssize(y);
  MixedModel whole(categories, numbers, y);
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    if (sweep > 0) whole.update_shrinkage();
    whole.sweep();
  }
  std::vector<LevelEffects> found;
  for (const MixedModel::Term& term : whole.terms) {
    LevelEffects& own = found.emplace_back(
        LevelEffects{term.effects, {}, std::vector<double>(rows), std::vector<double>(rows, 1)});
    for (Index level = 0; level < std::ssize(term.effects); ++level) own.doubts.push_back(term.doubt(level));
  }
  const std::vector<Index> order = Random(0, Random::Purpose::split).permutation(rows);
  for (Index fold = 0; fold < folds; ++fold) {
    const std::span unseen(order.begin() + fold * rows / folds, order.begin() + (fold + 1) * rows / folds);
    MixedModel part(categories, numbers, y);  // afresh, so that nothing of the fold lingers
    part.leave_out(unseen);
    for (std::size_t c = 0; c < found.size(); ++c) part.terms[c].shrinkage = whole.terms[c].shrinkage;
    for (int sweep = 0; sweep < sweeps; ++sweep) part.sweep();
    for (std::size_t c = 0; c < found.size(); ++c) {
      for (const Index row : unseen) {
        const Index level = categories[c].of_row[row];
        if (level < 0) continue;
        found[c].row_effects[row] = part.terms[c].effects[level];
        found[c].row_doubts[row] = part.terms[c].doubt(level);
      }
    }
  }
  return found;
}

}  // namespace tapegp
