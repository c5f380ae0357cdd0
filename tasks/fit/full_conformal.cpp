// Each calibration row and the query is scored by its leave-one-out residual over its sd. With P = K⁻¹ over
// training and calibration rows, a = P r and w = P k*, write a candidate target as μ + s² t. The query scores
// |t| s, and row i scores |aᵢ − wᵢ t| / dᵢ, where dᵢ² = Pᵢᵢ + wᵢ² / s². They tie once on each side of t = 0,
// and the interval's ends are conformal quantiles of those roots.
//
// Two things come first. Both treat every row alike and use the training rows alone, so the guarantee holds.
// A local scale shrinks each target towards its prediction, and the interval is stretched back; dividing the
// scores by it could leave an interval unbounded. And a row informs the others by a clipped target, so that a
// gross outlier cannot drag them; if clipping takes eᵢ off, its own score gains dᵢ² eᵢ in the numerator.
#include <algorithm>

#include <tapegp/conformal/interval_builder.hpp>
#include <tapegp/data/archive.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/default/outliers.hpp>
#include <tapegp/models/inference/global_posterior.hpp>
#include <tapegp/tasks/fit/full_conformal.hpp>

namespace tapegp {

namespace {

using Numbers = std::vector<double>;

/// One row, as the training rows alone predict it.
struct Expected {
  [[nodiscard]] double shrunk(double y) const { return mean + (y - mean) / scale; }
  [[nodiscard]] double stretched(double y) const { return mean + (y - mean) * scale; }
  [[nodiscard]] Interval plausible() const {
    const double reach = free_of_noise ? HUGE_VAL : plausible_sds * sd;
    return {mean - reach, mean + reach};
  }
  /// What the other rows see of a shrunk target. A slip lies a thousand times too far out to be an interval's
  /// end.
  [[nodiscard]] double clipped(double y) const {
    if (free_of_noise && is_thousandfold_slip(stretched(y), mean, plausible_sds * sd * scale)) return mean;
    return std::clamp(y, plausible().lower, plausible().upper);
  }

  static constexpr double plausible_sds = 5;
  double mean, sd, scale;
  bool free_of_noise;  ///< then an extreme is real
};

}  // namespace

struct FullConformal::State {
  State(Model trained, Dataset held_out, int threads) : model(std::move(trained)), rows(std::move(held_out)) {
    const GlobalPosterior& gp = model.exact("full conformal prediction");
    require_labelled_rows(rows.x(), rows.y, "calibration");
    model.require_queries(rows.x());
    Numbers y;
    for (const Expected& row : expect(rows.x(), gp.predict(rows.x(), threads), threads)) {
      const double shrunk = row.shrunk(rows.y[y.size()]);
      y.push_back(row.clipped(shrunk));
      excess.push_back((shrunk - y.back()) / gp.regressor->target_scaler().scale);
    }
    joint = gp.with_rows(gp.regressor->standardised({rows.x(), y}), threads);
    Tape tape = joint->open_tape(threads);
    const Posterior last = joint->last_rows(tape, rows.rows());
    a = solve(last.factor.t(), last.weights).read();
    p_diagonal = inverse_diagonal(last.factor).read();
  }

  [[nodiscard]] std::vector<Expected> expect(MatrixView x, const Prediction& given_training,
                                             int threads) const {
    const Numbers h = model.component()->sd_factors(x, given_training, threads);
    std::vector<Expected> all;
    for (Index i = 0; i < x.rows; ++i)
      all.push_back({given_training.mean[i], given_training.sd[i], h[i], model.summary().free_of_noise});
    return all;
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
};

FullConformal::FullConformal(Model model, Dataset rows, int threads)
    : state_(std::make_shared<State>(std::move(model), std::move(rows), threads)) {}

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
    const std::vector<Expected> expected = state.expect(queries, given_training, tape.backend().threads());

    const Numbers w =
        transpose(solve(block(whitened, 0, trained, count, n), gp.last_rows(tape, n).factor)).read();
    Ties ties(n);
    constexpr double rounding = 1e-9;  // scores this close are taken as equal
    ties.rounding = rounding;
    for (Index i = 0, row = first; i < count; ++i, ++row) {
      const double s = p.sd[row] / unit;
      const double step = p.sd[row] * s;  // of the target, for each unit of t
      const Interval plausible = expected[i].plausible();
      state.find_roots(std::span(w).subspan(i * n, n), s,
                       {(plausible.lower - p.mean[row]) / step, (plausible.upper - p.mean[row]) / step},
                       step * expected[i].scale, ties);
      ties.centre = p.mean[row] = expected[i].stretched(p.mean[row]);
      p.sd[row] *= expected[i].scale;
      ties.weigh(strata, row);
      for (IntervalBuilder& level : levels) level.fill(row, ties);
    }
  });
  p.far = state.model.far_rows(x);
  std::vector<CalibratedPrediction> out;
  for (IntervalBuilder& level : levels) out.push_back({p, std::move(level).finish(n)});
  return out;
}

}  // namespace tapegp
