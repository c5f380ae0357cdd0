#include <tapegp/conformal/cross_conformal.hpp>
#include <tapegp/conformal/score_scale.hpp>
#include <tapegp/engine/backend.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {

CrossConformal::CrossConformal(SplitConformal::Errors errors)
    : errors_(SplitConformal(std::move(errors)).errors()) {
  require<OptionError>(errors_.score == Score::normalized || errors_.score == Score::absolute,
                       "CV+ needs the normalized or the absolute score");
  require(errors_.weights.empty() && errors_.groups.size() == errors_.values.size(),
          "CV+ needs each row's fold, and takes weights only with its queries'");
  for (std::size_t i = 0; const Index fold : errors_.groups) {
    require(fold >= 0, "row {} has no fold", i + 1);
    folds_ = std::max(folds_, fold + 1);
    scores_.push_back(ScoreScale(errors_.score, 0, errors_.sd.empty() ? 0 : errors_.sd[i])
                          .score(errors_.values[i], Tail::above));
    ++i;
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
  constexpr Index bytes_for_each_row = 3 * sizeof(double);
  IntervalBuilder builder(options, bands[0].rows());
  open_backend(Device::cpu, options.threads)
      .for_each_chunk(bands[0].rows(), bytes_for_each_row * rows, 0, [&](Backend&, Index first, Index count) {
        Ties ties(rows);
        std::vector<double> shifts(folds_), units(folds_);
        for (Index query = first; query < first + count; ++query) {
          ties.centre = bands[0].centre(query);
          for (Index fold = 0; fold < folds_; ++fold) {
            shifts[fold] = bands[fold].centre(query) - ties.centre;
            units[fold] = bands[fold].scale_of(query, 0).unit;
          }
          for (Index row = 0; row < rows; ++row) {
            const double shift = shifts[errors_.groups[row]];
            const double error = units[errors_.groups[row]] * scores_[row];
            ties.below[row] = std::abs(error) - shift;
            ties.above[row] = std::abs(error) + shift;
            ties.signed_scores[row] = error + shift;
          }
          ties.weigh(strata, query);
          builder.fill(query, ties);
        }
      });
  return std::move(builder).finish(rows);
}

}  // namespace tapegp
