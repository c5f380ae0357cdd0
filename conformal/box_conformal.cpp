#include <algorithm>

#include <tapegp/conformal/box_conformal.hpp>
#include <tapegp/conformal/range_rule.hpp>
#include <tapegp/conformal/score_scale.hpp>
#include <tapegp/data/dataset.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

constexpr double no_score = -1;

/// The least score at which the ends, once they are moved to values that the target can be, hold it.
double score_of_output(const Bands& bands, const TargetRange& range, Index row, double y) {
  if (std::isnan(y)) return no_score;
  if (range.side_of(y) != TargetRange::Side::within) return score_out_of_range;
  const double rounded_from = range.is_whole ? 0.4999 : 0;  // short of a half, which could round either way
  const auto score_at = [&](double value) {
    return bands.straightened(row, value - bands.centre(row)) / bands.spread(row);
  };
  const double upwards = y == range.lowest ? 0 : score_at(y - rounded_from);
  const double downwards = y == range.highest ? 0 : -score_at(y + rounded_from);
  return std::min(std::max({0.0, upwards, downwards}), score_out_of_range);
}

BoxConformal::Scores score_outputs(MatrixView y, std::span<const Predicted> outputs, const Strata& strata) {
  require(y.cols == std::ssize(outputs), "there are {} outputs, but predictions of {}", y.cols,
          outputs.size());
  BoxConformal::Scores kept{.groups = {strata.groups.codes.begin(), strata.groups.codes.end()},
                            .weights = {strata.weights.begin(), strata.weights.end()},
                            .kinds = {strata.kinds.begin(), strata.kinds.end()},
                            .stand_ins = strata.stand_ins};
  for (Index k = 0; k < y.cols; ++k) {
    const Bands bands(outputs[k], Score::normalized);
    require(bands.rows() == y.rows, "there are {} calibration targets but {} predictions", y.rows,
            bands.rows());
    std::vector<double>& scores = kept.of_outputs.emplace_back();
    for (Index i = 0; i < y.rows; ++i) scores.push_back(score_of_output(bands, outputs[k].range, i, y(i, k)));
  }
  return kept;
}

}  // namespace

BoxConformal::BoxConformal(Scores scores) : scores_(std::move(scores)) {
  require(!scores_.of_outputs.empty(), "there are no outputs");
  const std::size_t count = scores_.of_outputs[0].size();
  (void)ScorePools(std::vector<double>(count), scores_.strata());  // checks the strata
  for (const std::vector<double>& own : scores_.of_outputs) {
    require(own.size() == count, "its scores of outputs are unsound");
    each_.push_back(pools_of(own));
  }
  together_ = pools_of(largest_scores());
}

BoxConformal::BoxConformal(MatrixView y, std::span<const Predicted> outputs, const Strata& strata)
    : BoxConformal(score_outputs(y, outputs, strata)) {}

BoxConformal::Pools BoxConformal::pools_of(const std::vector<double>& scores) const {
  const std::vector<Index> scored = places_where(std::ssize(scores), [&](Index i) { return scores[i] >= 0; });
  if (scored.empty() || scored[0] >= rows()) return {};
  return ScorePools(picked(scores, scored),
                    ChosenStrata(scores_.strata(), std::ssize(scores), scored).view());
}

std::vector<double> BoxConformal::largest_scores() const {
  std::vector<double> largest = scores_.of_outputs[0];
  for (const std::vector<double>& own : scores_.of_outputs)
    std::ranges::transform(largest, own, largest.begin(),
                           [](double a, double b) { return std::min(a, b) < 0 ? no_score : std::max(a, b); });
  return largest;
}

std::vector<Index> BoxConformal::complete_rows() const {
  const std::vector<double> largest = largest_scores();
  return places_where(rows(), [&](Index i) { return largest[i] >= 0; });
}

Intervals BoxConformal::intervals(std::span<const Predicted> outputs, const PredictOptions& options,
                                  const Strata& strata) const {
  validate(options);
  require<OptionError>(
      options.sides == Sides::both && options.quantiles.empty() && options.thresholds.empty() &&
          !options.sets,
      "several outputs get two-sided intervals, but no sides, quantiles, thresholds or sets");
  require(outputs.size() == each_.size(), "there are {} outputs, but predictions of {}", each_.size(),
          outputs.size());
  const bool is_together = options.outputs != Cover::each;
  Intervals out;
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const Bands bands(outputs[k], Score::normalized);
    const Pools& pools = is_together ? together_ : each_[k];
    const Cutoffs q =
        pools ? pools->quantiles(options.alpha, bands.rows(), strata, out.warning) : Cutoffs{{HUGE_VAL}};
    if (!pools && out.warning.empty()) out.warning = calibration_shortfall(0, options.alpha);
    Intervals& own = out.by_output.emplace_back();
    for (Index i = 0; i < bands.rows(); ++i) {
      const bool is_bounded = q[i] < score_out_of_range;
      const Interval ends = is_bounded ? bands.ends(i, Score::normalized, 0, q[i]) : Interval{};
      own.lower.push_back(is_bounded ? outputs[k].range.nearest(ends.lower) : -HUGE_VAL);
      own.upper.push_back(is_bounded ? outputs[k].range.nearest(ends.upper) : HUGE_VAL);
      if (!is_bounded && out.warning.empty())
        out.warning =
            "too many calibration targets lie outside their outputs' limits; lift those with `target_range`";
    }
  }
  if (is_together && !out.warning.empty() && std::ssize(complete_rows()) < rows())
    out.warning +=
        ". Only rows with every output calibrate them together; for each by itself, give `outputs = each`";
  return out;
}

}  // namespace tapegp
