#include <algorithm>

#include <tapegp/conformal/ordinal_conformal.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

constexpr double score_of_no_class = 1;

void require_probabilities(MatrixView probabilities, std::span<const double> classes) {
  require_finite(classes, "classes");
  require(!classes.empty() && std::ranges::adjacent_find(classes, std::greater_equal()) == classes.end(),
          "the classes must be listed in ascending order, each once");
  require(probabilities.cols == std::ssize(classes), "there are {} classes, but probabilities for {}",
          classes.size(), probabilities.cols);
  require_finite(probabilities, "probabilities");
}

/// A class scores minus the least probability on the way to it from the likeliest, which is in every set.
void score_classes(MatrixView probabilities, Index row, std::vector<double>& scores) {
  scores.resize(probabilities.cols);
  for (Index k = 0; k < probabilities.cols; ++k) scores[k] = -std::clamp(probabilities(row, k), 0.0, 1.0);
  const Index likeliest = std::ranges::min_element(scores) - scores.begin();
  scores[likeliest] = -1;
  for (Index k = likeliest + 1; k < probabilities.cols; ++k) scores[k] = std::max(scores[k], scores[k - 1]);
  for (Index k = likeliest - 1; k >= 0; --k) scores[k] = std::max(scores[k], scores[k + 1]);
}

OrdinalConformal::Scores score_targets(std::span<const double> y, std::span<const double> classes,
                                       MatrixView probabilities, const Strata& strata) {
  require_probabilities(probabilities, classes);
  require_labelled_rows(probabilities, y, "calibration");
  OrdinalConformal::Scores kept{{classes.begin(), classes.end()},
                                {},
                                {strata.groups.codes.begin(), strata.groups.codes.end()},
                                {strata.weights.begin(), strata.weights.end()},
                                {strata.kinds.begin(), strata.kinds.end()},
                                strata.stand_ins};
  std::vector<double> scores;
  for (Index row = 0; row < probabilities.rows; ++row) {
    score_classes(probabilities, row, scores);
    const auto found = std::ranges::find(classes, y[row]);
    kept.values.push_back(found == classes.end() ? score_of_no_class : scores[found - classes.begin()]);
  }
  return kept;
}

}  // namespace

OrdinalConformal::OrdinalConformal(Scores scores)
    : scores_(std::move(scores)), pools_(scores_.values, scores_.strata()) {}

OrdinalConformal::OrdinalConformal(std::span<const double> y, std::span<const double> classes,
                                   MatrixView probabilities, const Strata& strata)
    : OrdinalConformal(score_targets(y, classes, probabilities, strata)) {}

Intervals OrdinalConformal::sets(MatrixView probabilities, double alpha, const Strata& strata) const {
  constexpr double unbounded = std::numeric_limits<double>::infinity();
  const std::vector<double>& classes = scores_.classes;
  require_probabilities(probabilities, classes);
  Intervals out{std::vector(probabilities.rows, -unbounded), std::vector(probabilities.rows, unbounded)};
  const Cutoffs q = pools_.quantiles(alpha, probabilities.rows, strata, out.warning);
  std::vector<double> scores;
  for (Index row = 0; row < probabilities.rows; ++row) {
    if (q[row] >= score_of_no_class) {
      if (out.warning.empty())
        out.warning = "too many calibration targets are none of the classes; is the target ordinal?";
      continue;
    }
    score_classes(probabilities, row, scores);
    const auto admitted = [&](double score) { return score <= std::max(q[row], -1.0); };
    const auto first = std::ranges::find_if(scores, admitted);
    out.lower[row] = classes[first - scores.begin()];
    out.upper[row] = classes[std::find_if_not(first, scores.end(), admitted) - scores.begin() - 1];
  }
  return out;
}

}  // namespace tapegp
