#include <map>
#include <mutex>

#include <tapegp/conformal/score_scale.hpp>
#include <tapegp/conformal/tied_targets.hpp>
#include <tapegp/engine/backend.hpp>
#include <tapegp/engine/matrix.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {

struct SplitConformal::State {
  [[nodiscard]] std::vector<double> scores(Tail tail, Score score, double z) const {
    require(tail == Tail::both || errors.has_signs,
            "this calibration did not keep the signs of its errors, so it gives two-sided intervals only; "
            "fit the model again");
    std::vector<double> all = copied<double>(errors.values);
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i] = ScoreScale(score, z, errors.sd.empty() ? 0 : errors.sd[i]).score(all[i], tail);
    if (holds_to_range) score_sides(errors.sides, tail, all);
    return all;
  }

  template <class Key, class Value, class Make>
  Value remembered(std::map<Key, Value>& kept, std::size_t most, const Key& key, const Make& make) const {
    const std::scoped_lock lock(mutex);
    if (const auto found = kept.find(key); found != kept.end()) return found->second;
    if (kept.size() == most) kept.clear();
    return kept[key] = make();
  }

  std::shared_ptr<const ScorePools> pools(Tail tail, Score score, double z) const {
    return remembered(kept_pools, 6, {tail, score, score == Score::interval ? z : 0}, [&] {
      return std::make_shared<const ScorePools>(scores(tail, score, z), errors.strata());
    });
  }

  Cutoffs quantiles(Tail tail, Score score, double z, double alpha, Index queries, const Strata& strata,
                    std::string& warning) const {
    if (has_strata() || !strata.groups.codes.empty() || !strata.weights.empty() || !strata.kinds.empty())
      return pools(tail, score, z)->quantiles(alpha, queries, strata, warning);
    // One quantile for all needs no sorting.
    if (warning.empty()) warning = calibration_shortfall(std::ssize(errors.values), alpha);
    return {{remembered(kept_quantiles, 256, {tail, score, z, alpha}, [&] {
      std::vector<double> all = scores(tail, score, z);
      require_finite(all, "calibration scores");
      return conformal_quantile(all, alpha);
    })}};
  }

  /// A column for each threshold.
  [[nodiscard]] std::vector<std::vector<double>> exceedances(std::span<const double> thresholds,
                                                             const Bands& queries, Score score,
                                                             const Strata& strata) const {
    const TiedTargets tied(errors.targets);
    // Whole ends rest on scores that allow for the steps, and the chances then agree with them.
    const bool by_isotonic_regression = tied.has_common_value() && !errors.range.is_whole;
    const auto score_at = [&](double error, double spread) {
      return ScoreScale(score, 0, spread).score(error, Tail::above);
    };
    std::vector<std::vector<double>> columns;
    for (const double asked : thresholds) {
      const double t = errors.range.is_whole || queries.has_curves() ? errors.range.before_rounding(asked)
                                                                     : tied.between_values(asked);
      std::vector<double> own = reserved(queries.rows());
      // Just past the threshold, as a target that equals it does not exceed it.
      for (Index i = 0; i < queries.rows(); ++i)
        own.push_back(std::nextafter(
            score_at(queries.straightened(i, t - queries.centre(i)), queries.spread(i)), HUGE_VAL));
      columns.push_back(pools(Tail::above, score, 0)->p_values(own, strata, 0.5));
      if (!by_isotonic_regression) continue;
      Exceedances known{.strata = errors.strata()};
      for (Index i = 0; const double y : errors.targets) {
        const double sd = errors.sd.empty() ? 1 : errors.sd[i];
        const double error = errors.curves.empty()
                                 ? t - (y - errors.values[i])
                                 : sd * QuantileCurve(errors.curves, i).score_of((t - errors.means[i]) / sd);
        known.scores.push_back(score_at(error, sd));
        known.happened.push_back(y > asked ? 1 : 0);
        ++i;
      }
      known.estimate(own, strata, columns.back());
    }
    if (by_isotonic_regression) make_decreasing(thresholds, columns);
    for (std::size_t k = 0; k < columns.size() && errors.sides.empty(); ++k) {
      for (double& chance : columns[k]) chance = chance_within(errors.range, thresholds[k], chance);
    }
    return columns;
  }

  [[nodiscard]] bool has_strata() const {
    return !errors.groups.empty() || !errors.weights.empty() || !errors.kinds.empty() ||
           errors.stand_ins != 0;
  }

  Errors errors;
  bool holds_to_range = false;          ///< whether a target outside the range scores infinity
  std::unique_ptr<State> within_range;  ///< the same but for that, if any is outside
  mutable std::mutex mutex;
  mutable std::map<std::tuple<Tail, Score, double>, std::shared_ptr<const ScorePools>> kept_pools;
  mutable std::map<std::tuple<Tail, Score, double, double>, double> kept_quantiles;
};

namespace {

SplitConformal::Errors errors_of(std::span<const double> y, const Predicted& rows, Score score) {
  const Bands bands(rows, score);
  std::vector<double> spreads = filled(bands.has_spreads() ? bands.rows() : 0);
  for (Index i = 0; i < std::ssize(spreads); ++i) spreads[i] = bands.spread(i);
  const bool tied = are_tied(y);
  const bool keeps_curves = tied && bands.has_curves() && !rows.range.is_whole;
  return {score,
          bands.errors(y),
          std::move(spreads),
          copied(rows.groups.codes),
          copied(rows.weights),
          true,
          copied(rows.kinds),
          rows.stand_ins,
          copied(y.first(tied ? y.size() : 0)),
          copied(rows.mean.first(keeps_curves ? y.size() : 0)),
          copied(rows.curves.first(keeps_curves ? rows.curves.size() : 0)),
          rows.range,
          sides_of(y, rows.range)};
}

}  // namespace

SplitConformal::SplitConformal(std::span<const double> y, const Predicted& rows, Score score)
    : SplitConformal(errors_of(y, rows, score)) {}

SplitConformal::SplitConformal(Errors errors) {
  require(errors.sd.size() == errors.values.size() || (errors.sd.empty() && errors.score == Score::absolute),
          "there are {} errors but {} standard deviations", errors.values.size(), errors.sd.size());
  require(errors.targets.empty() || errors.targets.size() == errors.values.size(),
          "there are {} errors but {} targets", errors.values.size(), errors.targets.size());
  require_finite(errors.targets, "calibration targets");
  require(errors.sides.empty() || errors.sides.size() == errors.values.size(),
          "there are {} errors but {} sides", errors.values.size(), errors.sides.size());
  require(errors.curves.empty() || errors.means.size() == errors.values.size(),
          "there are {} errors but {} means", errors.values.size(), errors.means.size());
  require_curves(errors.curves, std::ssize(errors.values));
  require_finite(errors.means, "calibration means");
  validate(errors.range);
  const auto state = std::make_shared<State>();
  if (!errors.sides.empty()) {
    state->within_range = std::make_unique<State>();
    state->within_range->errors = errors;
    state->within_range->holds_to_range = true;
  }
  state->errors = std::move(errors);
  if (state->has_strata())
    (void)state->pools(Tail::both, state->errors.score,
                       normal_half_width(PredictOptions().alpha));  // checks them
  state_ = state;
}

const SplitConformal::Errors& SplitConformal::errors() const { return state_->errors; }

double SplitConformal::quantile(double alpha) const {
  std::string warning;
  return state_->quantiles(Tail::both, errors().score, normal_half_width(alpha), alpha, 1, {}, warning)[0];
}

Intervals SplitConformal::intervals(const Predicted& queries, const PredictOptions& options) const {
  const Bands bands(queries, errors().score);
  const Strata strata = queries.strata();
  IntervalBuilder builder(options, bands.rows());
  Intervals& out = builder.out;
  const double z = normal_half_width(options.alpha);
  // A band suits the ends of one level. The predictive distribution is of the errors themselves.
  const Score unbanded = errors().score == Score::normalized ? Score::normalized : Score::absolute;
  const TargetRange range = errors().range;
  for (const IntervalBuilder::Bound& bound : builder.bounds()) {
    const Score score = bound.is_end ? errors().score : unbanded;
    const auto quantiles = [&](const State& state, double alpha, std::string& warning) {
      return state.quantiles(bound.tail, score, z, alpha, bands.rows(), strata, warning);
    };
    const State* const within = state_->within_range.get();
    std::string unheeded;
    const Cutoffs plain = quantiles(*state_, bound.alpha, out.warning);
    const Cutoffs held = within != nullptr ? quantiles(*within, bound.alpha, unheeded) : Cutoffs();
    const Cutoffs half = within != nullptr ? quantiles(*within, bound.alpha / 2, unheeded) : Cutoffs();
    open_backend(Device::cpu, options.threads)
        .for_each_chunk(bands.rows(), 32, 0, [&](Backend&, Index first, Index count) {
          for (Index i = first; i < first + count; ++i) {
            const double own = plain[i];
            const auto q = within != nullptr ? RangedQuantile::of(held[i], half[i], own)
                                             : RangedQuantile::of(own, own, own);
            if (q.is_lifted()) builder.note_lifted_range();
            const Interval ends = q.kept_to(range, bands.ends(i, score, z, q.value));
            if (bound.lower != nullptr) bound.lower[i] = ends.lower;
            if (bound.upper != nullptr) bound.upper[i] = ends.upper;
            if (bound.is_end) builder.uncross(i);
          }
        });
  }

  builder.warn_of_lifted_range();
  if (!options.thresholds.empty())
    out.exceedances = state_->exceedances(options.thresholds, bands, unbanded, strata);
  return std::move(out);
}

std::vector<double> SplitConformal::p_values(std::span<const double> y, const Predicted& rows,
                                             double alpha) const {
  return state_->pools(Tail::both, errors().score, normal_half_width(alpha))
      ->p_values(scores_of(y, rows, errors().score, alpha), rows.strata());
}

}  // namespace tapegp
