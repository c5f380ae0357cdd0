#include <algorithm>

#include <tapegp/conformal/tied_targets.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/engine/order.hpp>

namespace tapegp {
namespace {

constexpr double step_rounding = 1e-6;  // 0.3 / 0.1 is just below 3

/// How often targets recur.
struct Repeats {
  explicit Repeats(std::vector<double> targets) : rows(std::ssize(targets)) {
    sort_ascending(targets);
    for (Index first = 0, end = 1; end <= rows; ++end) {
      if (end < rows && targets[end] == targets[first]) continue;
      if (end - first > 1) with_a_twin += end - first;
      most = std::max(most, end - first);
      first = end;
    }
  }

  /// A value that a twentieth of the targets have can hold most of the chance on some rows.
  [[nodiscard]] bool has_a_common_value() const { return most >= std::max<Index>(3, rows / 20); }

  Index rows, with_a_twin = 0, most = 0;
};

/// The chance of an event as a decreasing function of a score, by pooling adjacent violators.
class IsotonicCurve {
 public:
  IsotonicCurve(const Exceedances& known, std::vector<Index> rows)
      : least_(0.5 / static_cast<double>(rows.size() + 1)) {
    sort_places(rows, [&](Index row) { return known.scores[row]; });
    // Row by row, the first and last few would claim certainty. So they come in lots.
    const auto in_a_lot = static_cast<std::size_t>(std::sqrt(rows.size()));
    const std::size_t lots = rows.size() / std::max<std::size_t>(1, in_a_lot);
    for (std::size_t lot = 0; lot < lots; ++lot) {
      const std::span own(rows.begin() + static_cast<Index>(lot * rows.size() / lots),
                          rows.begin() + static_cast<Index>((lot + 1) * rows.size() / lots));
      double happened = 0, total = 0;
      for (const Index row : own) {
        const double weight = known.strata.weights.empty() ? 1 : known.strata.weights[row];
        happened += weight * known.happened[row];
        total += weight;
      }
      if (total > 0) add({known.scores[own[own.size() / 2]], happened / total, total});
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
           (blocks_.back().chance < block.chance || blocks_.back().score >= block.score)) {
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
  constexpr Index first_look = 256;  // which would hold a common value many times
  constexpr Index enough = 2000;
  const auto among = [&](Index count) {
    const Index step = ceil_div(std::ssize(targets), count);
    return Repeats(columns_of({targets.data(), std::ssize(targets) / step, 1, step, 1}));
  };
  if (targets.empty() || among(first_look).with_a_twin == 0) return false;
  const Repeats repeats = among(enough);
  return 2 * repeats.with_a_twin > repeats.rows || repeats.has_a_common_value();
}

TiedTargets::TiedTargets(std::span<const double> targets)
    : values_(distinct_keys({targets.begin(), targets.end()})) {
  if (values_.empty()) return;
  has_common_value_ = Repeats({targets.begin(), targets.end()}).has_a_common_value();
  for (std::size_t i = 1; i < values_.size(); ++i)
    step_ = i == 1 ? values_[1] - values_[0] : std::min(step_, values_[i] - values_[i - 1]);
  on_a_grid_ = std::ranges::all_of(values_, [&](double value) {
    return std::abs(std::remainder((value - values_[0]) / step_, 1)) < step_rounding;
  });
}

double TiedTargets::between_values(double threshold) const {
  if (!on_a_grid_) return std::ranges::binary_search(values_, threshold) ? threshold + step_ / 2 : threshold;
  const double moved =
      values_[0] + step_ * (std::floor((threshold - values_[0]) / step_ + step_rounding) + 0.5);
  return std::isfinite(moved) ? moved : threshold;
}

void Exceedances::estimate(std::span<const double> query_scores, const Strata& queries,
                           std::span<double> chances) const {
  const ComparableRows comparable(std::ssize(scores), strata);
  std::map<const std::vector<Index>*, IsotonicCurve> curves;
  for (Index i = 0; i < std::ssize(query_scores); ++i) {
    const std::vector<Index>& rows = comparable.of(queries, i);
    const IsotonicCurve& curve = curves.try_emplace(&rows, *this, rows).first->second;
    if (!curve.empty()) chances[i] = curve(query_scores[i]);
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
