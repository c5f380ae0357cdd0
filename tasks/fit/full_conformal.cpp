// Each calibration row and the query is scored by its leave-one-out residual over its sd. With P = K⁻¹ over
// training and calibration rows, a = P r and w = P k*, write a candidate target as μ + s² t. The query scores
// |t| s, and row i scores |aᵢ − wᵢ t| / dᵢ, where dᵢ² = Pᵢᵢ + wᵢ² / s². They tie once on each side of t = 0,
// and the interval's ends are conformal quantiles of those roots.
//
// Two things come first. Both treat every row alike and use the training rows alone, so the guarantee holds.
// A model that is more than its GP takes each target to the value with the same normal score under the GP,
// and the interval is taken back; dividing the scores by a scale could leave an interval unbounded. And a row
// informs the others by a clipped target, so that a gross outlier cannot drag them; if clipping takes eᵢ off,
// its own score gains dᵢ² eᵢ in the numerator.
#include <algorithm>
#include <atomic>

#include <tapegp/conformal/interval_builder.hpp>
#include <tapegp/data/archive.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/default/outliers.hpp>
#include <tapegp/models/inference/global_posterior.hpp>
#include <tapegp/tasks/fit/full_conformal.hpp>

namespace tapegp {

namespace {

using Numbers = std::vector<double>;

constexpr double plausible_sds = 5;

/// Some rows, as the training rows alone predict them: by the GP, and by the whole model.
struct Expected {
  Expected(const Model& model, MatrixView x, Prediction of_gp, int threads)
      : gp(std::move(of_gp)),
        whole(model.completed(model.component()->predict_given(x, gp, threads), x)),
        free_of_noise(model.summary().free_of_noise) {}

  /// In the GP's terms.
  [[nodiscard]] double equivalent(Index row, double y, Random& random) const {
    return gp.mean[row] +
           gp.sd[row] * QuantileCurve(whole.curves, row)
                            .score_of_target(y, whole.mean[row], whole.sd[row], whole.range, random);
  }
  /// How far the target lies above the model's mean, where its equivalent lies that far above the GP's.
  [[nodiscard]] double distance(Index row, double of_equivalent) const {
    return whole.sd[row] * QuantileCurve(whole.curves, row).at(of_equivalent / gp.sd[row]);
  }
  [[nodiscard]] Interval plausible(Index row) const {
    const double reach = free_of_noise ? HUGE_VAL : plausible_sds * gp.sd[row];
    return {gp.mean[row] - reach, gp.mean[row] + reach};
  }
  /// What the other rows see of a target. A slip lies a thousand times too far out to be an interval's end.
  [[nodiscard]] double clipped(Index row, double y, double equivalent) const {
    if (free_of_noise && is_thousandfold_slip(y, whole.mean[row], plausible_sds * whole.sd[row]))
      return gp.mean[row];
    return std::clamp(equivalent, plausible(row).lower, plausible(row).upper);
  }

  /// Takes ties around the GP's new mean to the target's terms. Returns how far that mean has moved the
  /// model's.
  double restore(Index row, double new_mean, Ties& ties) const {
    const double shift = new_mean - gp.mean[row];
    const double centre = distance(row, shift);
    ties.centre = whole.mean[row] + centre;
    for (std::size_t i = 0; i < ties.above.size(); ++i) {
      ties.above[i] = distance(row, shift + ties.above[i]) - centre;
      ties.below[i] = centre - distance(row, shift - ties.below[i]);
      ties.signed_scores[i] = distance(row, shift + ties.signed_scores[i]) - centre;
    }
    return centre - distance(row, 0);
  }

  Prediction gp, whole;
  bool free_of_noise;  ///< then an extreme is real
};

}  // namespace

struct FullConformal::State {
  State(Model trained, Dataset held_out, int threads) : model(std::move(trained)), rows(std::move(held_out)) {
    require<OptionError>(suits(model), "full conformal prediction needs an exact GP (gp or ne-gp)");
    const GlobalPosterior& gp = *model.component()->first_gp().global();
    require_labelled_rows(rows.x(), rows.y, "calibration");
    model.require_queries(rows.x());
    const Expected expected(model, rows.x(), gp.predict(rows.x(), threads), threads);
    sides = sides_of(rows.y, model.summary().target_range);
    Random random(0, Random::Purpose::ties);
    Numbers y;
    for (Index i = 0; i < rows.rows(); ++i) {
      const double equivalent = expected.equivalent(i, rows.y[i], random);
      y.push_back(expected.clipped(i, rows.y[i], equivalent));
      excess.push_back((equivalent - y.back()) / gp.regressor->target_scaler().scale);
    }
    joint = gp.with_rows(gp.regressor->standardised({rows.x(), y}), threads);
    Tape tape = joint->open_tape(threads);
    const Posterior last = joint->last_rows(tape, rows.rows());
    a = solve(last.factor.t(), last.weights).read();
    p_diagonal = inverse_diagonal(last.factor).read();
  }

  /// Where the query's score passes each row's, as t times `step`. The others see t clipped to `seen`.
  void find_roots(std::span<const double> w, double s, Interval seen, double step, Ties& ties) const {
    for (std::size_t i = 0; i < w.size(); ++i) {
      const double gap = p_diagonal[i] * s * s;
      const double sd = std::sqrt(gap + w[i] * w[i]);  // s dᵢ
      const double top = a[i] + sd * sd / (s * s) * excess[i];
      const double near = std::abs(top) / (sd + std::abs(w[i]));
      const double far = std::abs(top) * (sd + std::abs(w[i])) / gap;  // dividing by s dᵢ − |wᵢ| would cancel
      const bool near_is_above = (top < 0) == (w[i] < 0);
      const auto clipped = [&](double t) {
        return step * (top - w[i] * std::clamp(t, seen.lower, seen.upper)) / sd;
      };
      const double up = clipped(near_is_above ? near : far);
      const double down = clipped(near_is_above ? -far : -near);
      ties.above[i] = std::abs(up);
      ties.below[i] = std::abs(down);
      ties.signed_scores[i] = top < 0 ? down : up;
    }
  }

  Model model;
  Dataset rows;
  std::shared_ptr<const GlobalPosterior> joint;
  Numbers a, p_diagonal, excess;
  RangeSides sides;
};

FullConformal::FullConformal(Model model, Dataset rows, int threads)
    : state_(std::make_shared<State>(std::move(model), std::move(rows), threads)) {}

bool FullConformal::suits(const Model& model) {
  const GlobalPosterior* const gp = model.component()->first_gp().global();
  return gp != nullptr && gp->is_exact();
}

void FullConformal::save(Archive archive) const {
  archive.put("x", state_->rows.inputs).put("y", state_->rows.y);
}

std::shared_ptr<const PerQueryConformal> FullConformal::load(Archive archive, const Model& model,
                                                             const LoadOptions& options) {
  Dataset rows{archive.get<Numbers>("x"), archive.get<Numbers>("y"), model.summary().columns};
  const int threads =
      options.threads != 0 ? options.threads : model.component()->first_gp().conditioning_threads;
  return std::make_shared<FullConformal>(model, std::move(rows), threads);
}

std::vector<CalibratedPrediction> FullConformal::predict(MatrixView x,
                                                         std::span<const PredictOptions> requests,
                                                         int threads, const StrataOfBoth& strata) const {
  const State& state = *state_;
  const GlobalPosterior& gp = *state.joint;
  const Prior& prior = gp.regressor->prior();
  const double unit = gp.regressor->target_scaler().scale;
  const Index n = state.rows.rows();
  const Index trained = gp.summary.rows - n;
  state.model.require_queries(x);
  Prediction p = Prediction::of_size(x.rows);
  Numbers curves(x.rows * QuantileCurve::knots);
  std::atomic<bool> has_curves = false;
  std::vector<IntervalBuilder> levels;
  for (const PredictOptions& request : requests) levels.emplace_back(request, x.rows);

  gp.for_each_chunk(x.rows, threads, 2, [&](Tape& tape, Index first, Index count) {
    const MatrixView queries = x.row_range(first, count);
    const Var z = gp.regressor->features(gp.regressor->inputs(tape, queries));
    const Posterior posterior = gp.posterior(tape);
    const Var whitened = projection(prior, posterior, z);
    gp.report_with_noise(marginals(prior, posterior, z, whitened), gp.noise(z), first, p);

    // The training rows come first, so their own posterior is the start of the joint one.
    const Posterior leading{.weights = block(posterior.weights, 0, 0, trained, 1)};
    Prediction given_training = Prediction::of_size(count);
    gp.report_with_noise(marginals(prior, leading, z, block(whitened, 0, 0, count, trained)),
                         state.model.component()->first_gp().noise(z), 0, given_training);
    const Expected expected(state.model, queries, std::move(given_training), tape.backend().threads());
    std::ranges::copy(expected.whole.curves, curves.begin() + first * QuantileCurve::knots);
    if (!expected.whole.curves.empty()) has_curves = true;

    const Numbers w =
        transpose(solve(block(whitened, 0, trained, count, n), gp.last_rows(tape, n).factor)).read();
    Ties ties(n);
    constexpr double rounding = 1e-9;  // scores this close are taken as equal
    ties.rounding = rounding;
    ties.range = expected.whole.range;
    ties.sides = state.sides;
    for (Index i = 0, row = first; i < count; ++i, ++row) {
      const double s = p.sd[row] / unit;
      const double step = p.sd[row] * s;  // of the target, for each unit of t
      const Interval plausible = expected.plausible(i);
      state.find_roots(std::span(w).subspan(i * n, n), s,
                       {(plausible.lower - p.mean[row]) / step, (plausible.upper - p.mean[row]) / step}, step,
                       ties);
      p.mean[row] = expected.whole.mean[i] + expected.restore(i, p.mean[row], ties);
      p.sd[row] *= expected.whole.sd[i] / expected.gp.sd[i];
      if (expected.gp.latent_sd[i] > 0)
        p.latent_sd[row] *= expected.whole.latent_sd[i] / expected.gp.latent_sd[i];
      ties.weigh(strata, row);
      for (IntervalBuilder& level : levels) level.fill(row, ties);
    }
  });
  if (has_curves) p.curves = std::move(curves);
  p = state.model.completed(std::move(p), x);
  std::vector<CalibratedPrediction> out;
  for (IntervalBuilder& level : levels) out.push_back({p, std::move(level).finish(n)});
  return out;
}

}  // namespace tapegp
