#include <algorithm>
#include <cmath>

#include <tapegp/data/keys.hpp>
#include <tapegp/data/split.hpp>
#include <tapegp/engine/random.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

/// The units that a split deals out, in a random order: the subjects, or else the rows.
class Shuffle {
 public:
  Shuffle(const Dataset& rows, std::uint64_t seed, const Ranks& ranks = {})
      : rows_(rows),
        order_(Random(seed, Random::Purpose::split).permutation(rows.rows())),
        units_(rows.rows()) {
    if (rows.subjects.empty()) return;
    require(rows.subjects.size() == rows.y.size(), "there are {} rows, but {} have a subject", rows.y.size(),
            rows.subjects.size());
    const Sets subjects(ranks.gather(keys_of(rows.subjects)));
    const Index first_own = ranks.total_before(rows.rows());
    units_ = subjects.count();
    const std::vector<Index> places = Random(seed, Random::Purpose::split).permutation(units_);
    for (const Index row : order_) subject_places_.push_back(places[subjects.of_row[first_own + row]]);
  }

  [[nodiscard]] Index units() const { return units_; }
  [[nodiscard]] const char* name() const { return rows_.subjects.empty() ? "rows" : "subjects"; }

  /// From the unit at `first` on, some test and then some calibrate. The rest train.
  [[nodiscard]] Split deal(Index first, Index test, Index calibration) const {
    std::vector<Index> training, testing, calibrating;
    for (Index i = 0; i < rows_.rows(); ++i) {
      const Index place = (subject_places_.empty() ? i : subject_places_[i]) - first;
      (place < 0 || place >= test + calibration ? training
       : place < test                           ? testing
                                                : calibrating)
          .push_back(order_[i]);
    }
    return {rows_.take(training), rows_.take(calibrating), rows_.take(testing), true};
  }

 private:
  const Dataset& rows_;
  std::vector<Index> order_;
  Index units_;
  std::vector<Index> subject_places_;  ///< of the rows, in their shuffled order
};

}  // namespace

Split split_rows(const Dataset& rows, std::uint64_t seed) {
  const Shuffle shuffle(rows, seed);
  require(shuffle.units() >= 3, "too few {}: {} cannot be split in three", shuffle.name(), shuffle.units());
  return shuffle.deal(0, ceil_div(shuffle.units(), 5), ceil_div(shuffle.units(), 5));
}

Split hold_out(const Dataset& rows, double share, std::uint64_t seed, const Ranks& ranks) {
  require<OptionError>(share > 0 && share < 1, "the calibration share is {}; it must lie between 0 and 1",
                       share);
  constexpr Index enough_for_90_percent = 9;
  const Shuffle shuffle(rows, seed, ranks);
  const Index units = shuffle.units();
  const Index least = units >= 2 * enough_for_90_percent ? enough_for_90_percent : 1;
  const Index held = std::max(least, static_cast<Index>(std::ceil(share * static_cast<double>(units))));
  require(units - held >= 2, "{} {} are too few: {} would calibrate, and training needs at least 2", units,
          shuffle.name(), held);
  return shuffle.deal(0, 0, held);
}

Split fold_out(const Dataset& rows, Index fold, Index folds, std::uint64_t seed) {
  const Shuffle shuffle(rows, seed);
  const Index units = shuffle.units();
  require(fold >= 0 && fold < folds && folds <= units, "{} {} cannot fill {} folds", units, shuffle.name(),
          folds);
  const Index first = fold * units / folds;
  return shuffle.deal(first, 0, (fold + 1) * units / folds - first);
}

Split share_of(Split whole, const Ranks& ranks) {
  if (ranks.alone()) return whole;
  for (Dataset* part : {&whole.train, &whole.calibration}) {
    require(part->rows() >= ranks.size(), "{} {} rows cannot be shared among {} ranks", part->rows(),
            part == &whole.train ? "training" : "calibration", ranks.size());
    const auto [first, count] = ranks.share_of(part->rows());
    *part = part->take(index_range(first, count));
  }
  return whole;
}

}  // namespace tapegp
