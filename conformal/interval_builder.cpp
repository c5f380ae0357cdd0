#include <algorithm>

#include <tapegp/conformal/interval_builder.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {

void validate(const PredictOptions& options) {
  require_alpha(options.alpha);
  for (const double level : options.quantiles) {
    require<OptionError>(level > 0 && level < 1 && 1 - level < 1,
                         "a quantile's level is {}; it must lie between 0 and 1, such as 0.95", level);
  }
  for (const double threshold : options.thresholds)
    require<OptionError>(std::isfinite(threshold), "a threshold is {}; it must be finite", threshold);
}

double Ties::quantile(std::vector<double>& scores, double alpha) const {
  return weights.empty() ? conformal_quantile(scores, alpha)
                         : ConformalQuantiles(scores, weights).at(alpha, query_weight);
}

RangedQuantile Ties::ranged_quantile(std::vector<double>& scores, Tail tail, double alpha) const {
  if (sides.empty()) {
    const double q = quantile(scores, alpha);
    return RangedQuantile::of(q, q, q);
  }
  std::vector<double> plain = scores, held = scores;  // the scores must keep the order of the sides
  score_sides(sides, tail, held);
  return RangedQuantile::of(quantile(held, alpha), quantile(held, alpha / 2), quantile(plain, alpha));
}

void Ties::weigh(const StrataOfBoth& strata, Index query) {
  const auto& [rows, queries] = strata;
  if (rows.groups.codes.empty() && rows.weights.empty()) return;
  const auto fits = [&](auto of_rows, auto of_queries) {
    return of_rows.empty() || (of_rows.size() == above.size() && query < std::ssize(of_queries));
  };
  require(fits(rows.groups.codes, queries.groups.codes) && fits(rows.weights, queries.weights),
          "every calibration row and query needs a group or a weight, if any has");
  weights.resize(above.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const bool alike = rows.groups.codes.empty() || rows.groups.codes[i] == queries.groups.codes[query];
    weights[i] = !alike ? 0 : rows.weights.empty() ? 1 : rows.weights[i];
  }
  query_weight = rows.weights.empty() ? 1 : queries.weights[query];
}

IntervalBuilder::IntervalBuilder(const PredictOptions& request, Index rows)
    : thresholds_(request.thresholds) {
  validate(request);
  constexpr double unbounded = std::numeric_limits<double>::infinity();
  out.lower = filled(rows, -unbounded);
  out.upper = filled(rows, unbounded);
  const Sides sides = request.sides;
  const double alpha = sides == Sides::each ? request.alpha / 2 : request.alpha;
  if (sides == Sides::both) bounds_.push_back({Tail::both, alpha, out.lower.data(), out.upper.data()});
  if (sides == Sides::each || sides == Sides::lower)
    bounds_.push_back({Tail::below, alpha, out.lower.data(), nullptr});
  if (sides == Sides::each || sides == Sides::upper)
    bounds_.push_back({Tail::above, alpha, nullptr, out.upper.data()});
  // A quantile is a one-sided bound, so it errs away from the median.
  for (const double level : request.quantiles) {
    double* const column = out.quantiles.emplace_back(rows).data();
    const double rest = 1 - level + std::numeric_limits<double>::epsilon() / 4;  // 1 − 0.9 is below 0.1
    bounds_.push_back(level < 0.5 ? Bound{Tail::below, level, column, nullptr, false}
                                  : Bound{Tail::above, rest, nullptr, column, false});
  }
  for (std::size_t i = 0; i < thresholds_.size(); ++i) out.exceedances.emplace_back(rows);
}

void IntervalBuilder::fill(Index row, Ties& ties) {
  const auto negate = [&] { std::ranges::for_each(ties.signed_scores, [](double& tie) { tie = -tie; }); };
  for (const Bound& bound : bounds_) {
    const auto reach = [&](std::vector<double>& two_sided) {
      const RangedQuantile q = ties.ranged_quantile(bound.tail == Tail::both ? two_sided : ties.signed_scores,
                                                    bound.tail, bound.alpha);
      if (q.is_lifted()) note_lifted_range();
      return q.kept_to(ties.range, moved_out({ties.centre, ties.centre},
                                             q.value * (1 + std::copysign(ties.rounding, q.value))));
    };
    if (bound.tail == Tail::below) negate();
    if (bound.lower != nullptr) bound.lower[row] = reach(ties.below).lower;
    if (bound.upper != nullptr) bound.upper[row] = reach(ties.above).upper;
    if (bound.tail == Tail::below) negate();
  }
  uncross(row);
  for (std::size_t i = 0; i < thresholds_.size(); ++i) {
    const double offset = ties.range.before_rounding(thresholds_[i]) - ties.centre;
    double above = ties.query_weight / 2;
    double all = ties.query_weight;
    for (std::size_t tie = 0; tie < ties.signed_scores.size(); ++tie) {
      const double weight = ties.weights.empty() ? 1 : ties.weights[tie];
      above += ties.signed_scores[tie] > offset ? weight : 0;
      all += weight;
    }
    out.exceedances[i][row] =
        ties.sides.empty() ? chance_within(ties.range, thresholds_[i], above / all) : above / all;
  }
}

Intervals IntervalBuilder::finish(Index calibration_rows) && {
  out.warning = calibration_shortfall(calibration_rows, std::ranges::min(bounds_, {}, &Bound::alpha).alpha);
  warn_of_lifted_range();
  return std::move(out);
}

}  // namespace tapegp
