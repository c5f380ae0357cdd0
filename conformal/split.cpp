#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include <tapegp/conformal/split.hpp>
#include <tapegp/engine/random.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {
namespace {

/// For each row, the row that it is a copy of, or else itself. Rows with the same inputs are copies if their
/// targets all agree too; otherwise they are replicates.
std::vector<Index> originals_of(const Dataset& rows) {
  const MatrixView x = rows.x();
  const auto inputs = [&](Index row) {
    return std::string_view(reinterpret_cast<const char*>(x.data + row * x.cols), x.cols * sizeof(double));
  };
  // An open table, as a standard map would allocate for each of millions of rows.
  std::vector<Index> first_with = filled<Index>(x.rows + x.rows / 2 + 1, -1);
  std::vector<Index> originals = reserved<Index>(x.rows);
  std::vector<bool> replicated(x.rows);
  Index kinds = 0;
  for (Index i = 0; i < x.rows; ++i) {
    std::size_t slot = std::hash<std::string_view>()(inputs(i)) % first_with.size();
    while (first_with[slot] >= 0 && inputs(first_with[slot]) != inputs(i))
      slot = (slot + 1) % first_with.size();
    if (first_with[slot] < 0) std::tie(first_with[slot], kinds) = std::pair(i, kinds + 1);
    const Index first = originals.emplace_back(first_with[slot]);
    if (rows.y[i] != rows.y[first]) replicated[first] = true;
  }
  // If there are only a few kinds of row, new rows will be copies too.
  const bool copies_are_usual = 8 * kinds < x.rows;
  for (Index i = 0; i < x.rows; ++i) {
    if (copies_are_usual || replicated[originals[i]]) originals[i] = i;
  }
  return originals;
}

/// Holds rows out at random. A held-out row with a copy elsewhere would be far easier than a new one, so rows
/// with no copy go first, and the copies of any others are dropped.
class Deck {
 public:
  Deck(const Dataset& rows, std::uint64_t seed)
      : rows_(rows),
        originals_(originals_of(rows)),
        shuffled_(Random(seed, Random::Purpose::split).permutation(rows.rows())) {
    std::vector<Index> counts(rows.rows());
    for (const Index original : originals_) ++counts[original];
    std::ranges::copy_if(shuffled_, std::back_inserter(distinct_),
                         [&](Index row) { return counts[row] == 1; });
    std::ranges::copy_if(shuffled_, std::back_inserter(distinct_),
                         [&](Index row) { return counts[row] > 1; });
  }

  [[nodiscard]] Index size() const { return std::ssize(distinct_); }

  [[nodiscard]] Split deal(Index calibration, Index test, Index first = 0) const {
    const std::span held = std::span(distinct_).subspan(first, calibration + test);
    std::vector<bool> is_held(shuffled_.size());
    for (const Index row : held) is_held[row] = true;
    std::vector<Index> training = shuffled_;
    std::erase_if(training, [&](Index row) { return is_held[originals_[row]]; });
    return {rows_.take(training), rows_.take(held.last(calibration)), rows_.take(held.first(test))};
  }

 private:
  const Dataset& rows_;
  std::vector<Index> originals_, shuffled_, distinct_;
};

}  // namespace

Index count_copies(const Dataset& rows) {
  Index copies = 0;
  for (Index row = 0; const Index original : originals_of(rows)) copies += original != row++ ? 1 : 0;
  return copies;
}

Split split_rows(const Dataset& rows, std::uint64_t seed) {
  const Deck deck(rows, seed);
  require(deck.size() >= 3, "too few distinct rows: {} cannot be split in three", deck.size());
  return deck.deal(ceil_div(deck.size(), 5), ceil_div(deck.size(), 5));
}

Split share_of(Split whole, const Ranks& ranks) {
  if (ranks.alone()) return whole;
  for (Dataset* part : {&whole.train, &whole.calibration}) {
    require(part->rows() >= ranks.size(), "{} {} rows cannot be shared among {} ranks", part->rows(),
            part == &whole.train ? "training" : "calibration", ranks.size());
    const auto [first, count] = ranks.share_of(part->rows());
    std::vector<Index> own(count);
    std::iota(own.begin(), own.end(), first);
    *part = part->take(own);
  }
  return whole;
}

Split fold_out(const Dataset& rows, Index fold, Index folds, std::uint64_t seed) {
  const Deck deck(rows, seed);
  require(fold >= 0 && fold < folds && folds <= deck.size(), "{} distinct rows cannot fill {} folds",
          deck.size(), folds);
  const Index first = fold * deck.size() / folds;
  return deck.deal((fold + 1) * deck.size() / folds - first, 0, first);
}

Split hold_out(const Dataset& rows, double share, std::uint64_t seed) {
  require<OptionError>(share > 0 && share < 1, "the calibration share is {}; it must lie between 0 and 1",
                       share);
  constexpr Index enough_for_90_percent = 9;
  const Deck deck(rows, seed);
  const Index least = deck.size() >= 2 * enough_for_90_percent ? enough_for_90_percent : 1;
  const Index held = std::max(least, static_cast<Index>(std::ceil(share * static_cast<double>(deck.size()))));
  require(deck.size() - held >= 2,
          "{} distinct rows are too few: {} would calibrate, and training needs at least 2", deck.size(),
          held);
  return deck.deal(held, 0);
}

}  // namespace tapegp
