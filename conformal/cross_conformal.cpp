#include <tapegp/conformal/cross_conformal.hpp>
#include <tapegp/conformal/score_scale.hpp>
#include <tapegp/data/dataset.hpp>
#include <tapegp/engine/backend.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {

CrossConformal::CrossConformal(SplitConformal::Errors errors)
    : errors_(SplitConformal(std::move(errors)).errors()) {
  require<OptionError>(errors_.score == Score::normalized || errors_.score == Score::absolute,
                       "CV+ needs the normalized or the absolute score");
  require(errors_.weights.empty() && errors_.groups.size() == errors_.values.size(),
          "CV+ needs each row's fold, and takes weights only with its queries'");
  order_ = index_range(0, std::ssize(errors_.values));
  sort_places(order_, [&](Index row) { return errors_.groups[row]; });
  for (const Index row : order_) {
    const Index fold = errors_.groups[row];
    require(fold >= 0, "row {} has no fold", row + 1);
    require(fold < std::ssize(order_), "row {} is in fold {}, of more folds than rows", row + 1, fold);
    scores_.resize(fold + 1);
    scores_[fold].push_back(ScoreScale(errors_.score, 0, errors_.sd.empty() ? 0 : errors_.sd[row])
                                .score(errors_.values[row], Tail::above));
  }
  require(folds() >= 2, "CV+ needs at least 2 folds");
}

Intervals CrossConformal::intervals(std::span<const Predicted> by_fold, const PredictOptions& options,
                                    const StrataOfBoth& strata) const {
  require(std::ssize(by_fold) == folds(), "there are {} folds, but predictions from {}", folds(),
          by_fold.size());
  std::vector<Bands> bands;
  for (const Predicted& predicted : by_fold) {
    const Index queries = bands.emplace_back(predicted, errors_.score).rows();
    require(queries == bands[0].rows(), "one fold's model predicts {} queries, and another's {}",
            bands[0].rows(), queries);
  }
  const Index rows = std::ssize(errors_.values);
  const auto by_folds = [&](auto values) {
    require(values.empty() || std::ssize(values) == rows,
            "every calibration row needs a group or a weight, if any has");
    return picked(std::vector(values.begin(), values.end()), order_);
  };
  const std::vector<Index> groups = by_folds(strata.calibration.groups.codes);
  const std::vector<double> weights = by_folds(strata.calibration.weights);
  const RangeSides sides = picked(errors_.sides, order_);
  const StrataOfBoth ordered{{{groups}, weights}, strata.queries};
  constexpr Index bytes_for_each_row = 3 * sizeof(double);
  IntervalBuilder builder(options, bands[0].rows());
  open_backend(Device::cpu, options.threads)
      .for_each_chunk(bands[0].rows(), bytes_for_each_row * rows, 0, [&](Backend&, Index first, Index count) {
        Ties ties(rows);
        ties.range = errors_.range;
        ties.sides = sides;
        for (Index query = first; query < first + count; ++query) {
          ties.centre = bands[0].centre(query);
          for (Index fold = 0, row = 0; fold < folds(); ++fold) {
            const double shift = bands[fold].centre(query) - ties.centre;
            const double unit = bands[fold].scale_of(query, 0).unit;
            for (const double score : scores_[fold]) {
              ties.below[row] = -bands[fold].bent(query, -unit * std::abs(score)) - shift;
              ties.above[row] = bands[fold].bent(query, unit * std::abs(score)) + shift;
              ties.signed_scores[row++] = bands[fold].bent(query, unit * score) + shift;
            }
          }
          ties.weigh(ordered, query);
          builder.fill(query, ties);
        }
      });
  return std::move(builder).finish(rows);
}

}  // namespace tapegp
