#include <algorithm>

#include <tapegp/conformal/tied_targets.hpp>
#include <tapegp/data/keys.hpp>

namespace tapegp {
namespace {

/// A value that a twentieth of the targets have can hold most of the chance on some rows.
bool has_a_common_value(const Sets& values) {
  return std::ranges::max(values.sizes) >= std::max<Index>(3, std::ssize(values.of_row) / 20);
}

/// The chance of an event as a decreasing function of a score, by pooling adjacent violators.
class IsotonicCurve {
 public:
  IsotonicCurve(const Exceedances& known, std::vector<Index> rows)
      : least_(0.5 / static_cast<double>(rows.size() + 1)) {
    std::ranges::sort(rows, {}, [&](Index row) { return std::pair(known.scores[row], known.happened[row]); });
    for (const Index row : rows) {
      const double weight = known.strata.weights.empty() ? 1 : known.strata.weights[row];
      if (weight > 0) add({known.scores[row], known.happened[row], weight});
    }
  }

  [[nodiscard]] bool empty() const { return blocks_.empty(); }

  /// Straight between the blocks' centres, and never quite 0 or 1.
  double operator()(double score) const {
    const auto after = std::ranges::upper_bound(blocks_, score, {}, &Block::score);
    const Block& low = after == blocks_.begin() ? *after : after[-1];
    const Block& high = after == blocks_.end() ? low : *after;
    const double share = high.score > low.score ? (score - low.score) / (high.score - low.score) : 0;
    return std::clamp(std::lerp(low.chance, high.chance, share), least_, 1 - least_);
  }

 private:
  struct Block {
    double score, chance, weight;
  };

  void add(Block block) {
    while (!blocks_.empty() &&
           (blocks_.back().chance < block.chance || blocks_.back().score == block.score)) {
      const Block before = blocks_.back();
      const double share = block.weight / (before.weight + block.weight);
      block = {std::lerp(before.score, block.score, share), std::lerp(before.chance, block.chance, share),
               before.weight + block.weight};
      blocks_.pop_back();
    }
    blocks_.push_back(block);
  }

  std::vector<Block> blocks_;
  double least_;
};

}  // namespace

bool are_tied(std::span<const double> targets) {
  constexpr Index enough = 2000;
  if (targets.empty()) return false;
  const Index step = ceil_div(std::ssize(targets), enough);
  const Sets values(keys_of({targets.data(), std::ssize(targets) / step, 1, step, 1}));
  return 2 * values.rows_with_a_twin() > std::ssize(values.of_row) || has_a_common_value(values);
}

TiedTargets::TiedTargets(std::span<const double> targets) {
  const std::vector<double> values = distinct_keys({targets.begin(), targets.end()});
  if (values.empty()) return;
  has_common_value_ = has_a_common_value(Sets(keys_of(row_major(targets, 1))));
  origin_ = values[0];
  for (std::size_t i = 1; i < values.size(); ++i)
    step_ = i == 1 ? values[1] - values[0] : std::min(step_, values[i] - values[i - 1]);
}

double TiedTargets::between_values(double threshold) const {
  constexpr double rounding = 1e-6;  // of a step: 0.3 / 0.1 is just below 3
  const double moved = origin_ + step_ * (std::floor((threshold - origin_) / step_ + rounding) + 0.5);
  return std::isfinite(moved) ? moved : threshold;
}

void Exceedances::estimate(std::span<const double> query_scores, const Strata& queries,
                           std::span<double> chances) const {
  std::map<std::pair<Index, Index>, IsotonicCurve> curves;
  for (std::size_t i = 0; i < query_scores.size(); ++i) {
    const std::pair key(queries.groups.codes.empty() ? 0 : queries.groups.codes[i],
                        queries.kinds.empty() ? 0 : queries.kinds[i]);
    auto curve = curves.find(key);
    if (curve == curves.end())
      curve =
          curves.try_emplace(key, *this, comparable_rows(std::ssize(scores), strata, key.first, key.second))
              .first;
    if (!curve->second.empty()) chances[i] = curve->second(query_scores[i]);
  }
}

void make_decreasing(std::span<const double> thresholds, std::span<std::vector<double>> chances) {
  std::vector<Index> order = index_range(0, std::ssize(thresholds));
  std::ranges::sort(order, {}, [&](Index column) { return thresholds[column]; });
  for (std::size_t i = 1; i < order.size(); ++i) {
    std::vector<double>& higher = chances[order[i]];
    std::ranges::transform(higher, chances[order[i - 1]], higher.begin(), std::ranges::min);
  }
}

}  // namespace tapegp
