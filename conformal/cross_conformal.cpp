

#include <numeric>

#include <tapegp/conformal/cross_conformal.hpp>
#include <tapegp/conformal/ruler.hpp>
#include <tapegp/data/dataset.hpp>
#include <tapegp/engine/backend.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {

CrossConformal::CrossConformal(SplitConformal::Errors errors)
    : errors_(SplitConformal(std::move(errors)).errors()) {
  require<OptionError>(errors_.score == Score::normalized || errors_.score == Score::absolute,
                       "CV+ needs the normalized or the absolute score");
  require(errors_.groups.size() == errors_.values.size(), "CV+ needs each row's fold");
  std::vector<std::vector<double>> weights;
  for (std::size_t i = 0; const Index fold : errors_.groups) {
    require(fold >= 0, "row {} has no fold", i + 1);
    if (fold >= folds()) scores_.resize(fold + 1);
    scores_[fold].push_back(Ruler(errors_.score, 0, errors_.sd.empty() ? 0 : errors_.sd[i])
                                .score(errors_.values[i], Tail::above));
    weights.resize(scores_.size());
    if (!errors_.weights.empty()) weights[fold].push_back(errors_.weights[i]);
    ++i;
  }
  for (const std::vector<double>& part : weights) extend(weights_, part);
  require(folds() >= 2, "CV+ needs at least 2 folds");
}

Intervals CrossConformal::intervals(std::span<const Predicted> by_fold, const PredictOptions& options) const {
  require(std::ssize(by_fold) == folds(), "there are {} folds, but predictions from {}", folds(),
          by_fold.size());
  std::vector<Bands> bands;
  for (const Predicted& predicted : by_fold) {
    const Index queries = bands.emplace_back(predicted, errors_.score).rows();
    require(queries == bands[0].rows(), "one fold's model predicts {} queries, and another's {}",
            bands[0].rows(), queries);
  }
  const Index rows = std::ssize(errors_.values);
  Answers answers(options, bands[0].rows());
  open_backend(Device::cpu, options.threads)
      .for_each_chunk(bands[0].rows(), 24 * rows, 0, [&](Backend&, Index first, Index count) {
        Ties ties(rows);
        ties.weights = weights_;
        for (Index query = first; query < first + count; ++query) {
          ties.centre = bands[0].centre(query);
          for (Index fold = 0, row = 0; fold < folds(); ++fold) {
            const double shift = bands[fold].centre(query) - ties.centre;
            const double unit = bands[fold].ruler(query, 0).unit;
            for (const double score : scores_[fold]) {
              ties.below[row] = unit * std::abs(score) - shift;
              ties.above[row] = unit * std::abs(score) + shift;
              ties.signed_scores[row++] = unit * score + shift;
            }
          }
          answers.fill(query, ties);
        }
      });
  return weights_.empty() ? std::move(answers).finish(rows)
                          : std::move(answers).finish(
                                std::llround(std::reduce(weights_.begin(), weights_.end())), "subjects");
}

}  // namespace tapegp
