// What else can be asked of a model's posterior.
#include <numbers>
#include <utility>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/inference/global_posterior.hpp>

namespace tapegp {
namespace {

/// Reads values, and takes them to the data's units.
std::vector<double> restored(Var values, Scaler scaler) {
  std::vector<double> out = values.read();
  for (double& value : out) {
    value = scaler.restore(value);
    require<NumericalError>(std::isfinite(value), "a result is not finite; check the kernel, or use f64");
  }
  return out;
}

Moments joint_given(Given given, const Regressor& regressor, const Posterior& posterior, MatrixView x) {
  Tape& tape = posterior.anchors.tape();
  const auto n = static_cast<double>(x.rows);
  require_memory(tape.backend(), 6 * n * n * sizeof(double),
                 fmt::format("the covariance of {} queries", x.rows), "use fewer queries");
  const Var z = regressor.features(regressor.inputs(tape, x));
  const Prior& prior = regressor.prior();
  return given == Given::data ? joint(prior, posterior, z)
                              : Moments{tape.constant(0, {x.rows}) + prior.mean(z), prior.covariance(z, z)};
}

}  // namespace

JointPrediction Model::predict_jointly(MatrixView x, Given given, int threads) const {
  require_queries(x);
  const GlobalPosterior& gp = global("a joint prediction");
  Tape tape = gp.open_tape(threads);
  const Moments f = joint_given(given, *gp.regressor, gp.posterior(tape), x);
  // Rounding must leave it symmetric, with no negative variance.
  const Var covariance =
      add_diagonal(0.5 * (f.variance + transpose(f.variance)), relu(-diagonal(f.variance)));
  const Scaler target = gp.regressor->target_scaler();
  return {restored(f.mean, target), restored(covariance, {0, target.scale * target.scale})};
}

std::vector<double> Model::sample(MatrixView x, const SampleOptions& options) const {
  require<OptionError>(options.count >= 0, "the count of samples is {}; it cannot be negative",
                       options.count);
  require_queries(x);
  const GlobalPosterior& gp = global("sampling");
  Tape tape(parameters(), open_backend(summary().device, options.threads), Tape::Mode::prediction,
            options.seed);
  // A smooth function's covariance is singular to rounding, so some jitter is always needed.
  for (double jitter = raised_jitter(0, tape.dtype()) / 100;; jitter = raised_jitter(jitter, tape.dtype())) {
    tape.restart();
    const Moments f = joint_given(options.given, *gp.regressor, gp.posterior(tape), x);
    const Triangle root = cholesky(add_diagonal(f.variance, jitter));
    if (tape.failed()) continue;
    return restored(f.mean + matmul(root, standard_normal(tape, {x.rows, options.count})),
                    gp.regressor->target_scaler());
  }
}

PredictionGradients Model::gradients(MatrixView x, int threads) const {
  const GlobalPosterior& gp = global("a gradient");
  const Regressor& regressor = *gp.regressor;
  const double scale = regressor.target_scaler().scale;
  require_queries(x);
  PredictionGradients out{std::vector<double>(x.rows * x.cols), std::vector<double>(x.rows * x.cols)};
  const auto differentiate = [&](Var Moments::* moment, double unit, std::vector<double>& slopes) {
    gp.for_each_chunk(x.rows, threads, 3, [&](Tape& tape, Index first, Index count) {
      // Queries do not affect each other, so the gradient of the sum holds each one's own.
      const Var queries = tape.variable(regressor.inputs(tape, x.row_range(first, count)).value());
      tape.backward(
          sum(marginals(regressor.prior(), gp.posterior(tape), regressor.features(queries)).*moment));
      const std::vector<double> found = restored(tape.gradient_of(queries), {0, unit});
      for (Index j = 0; j < queries.cols(); ++j) {
        const double step = regressor.input_scalers()[j].scale;
        const Index input = regressor.expansion().input_of(j);
        for (Index i = 0; i < count && step > 0; ++i)
          slopes[(first + i) * x.cols + input] +=
              found[j * count + i] / step * regressor.expansion().slope(j, x(first + i, input));
      }
    });
  };
  differentiate(&Moments::mean, scale, out.mean);
  differentiate(&Moments::variance, scale * scale, out.variance);
  return out;
}

MarginalLikelihood Model::marginal_likelihood() const {
  const GlobalPosterior& gp = exact("the marginal likelihood");
  Tape tape = gp.open_tape(1);
  const Posterior posterior = gp.posterior(tape);
  const auto n = static_cast<double>(gp.summary.rows);
  const double data_fit = -0.5 * sum_of_squares(posterior.weights).item();
  const double complexity =
      -0.5 * log_determinant(posterior.factor).item() - n * std::log(gp.regressor->target_scaler().scale);
  const double constant = -0.5 * n * std::log(2 * std::numbers::pi);
  return {data_fit + complexity + constant, data_fit, complexity, constant};
}

Prediction Model::leave_one_out(int threads) const {
  require<OptionError>(summary().rows_in_order,
                       "leave-one-out prediction needs the rows in their order, which the default model does "
                       "not keep; choose gp or local-gp");
  require<OptionError>(abilities().leave_one_out,
                       "leave-one-out prediction needs an exact GP (gp or ne-gp) or local-gp, not {}",
                       name_of(summary().model));
  const GaussianProcess& gp = component_->first_gp();
  return gp.leave_out_last(gp.summary.rows, threads);
}

Model Model::with_rows(const Observations& rows, int threads) const {
  const GlobalPosterior& gp = exact("adding rows");
  require(rows.x.cols == summary().columns,
          "the model was trained on {} input columns, but the added rows have {}", summary().columns,
          rows.x.cols);
  require_sound(rows, "added");
  std::vector<Extent> extents = summary().extents;
  for (Index j = 0; j < rows.x.cols; ++j) {
    const Extent added = Extent::of(rows.x, j);
    const Extent old = std::exchange(
        extents[j], {std::min(extents[j].lowest, added.lowest), std::max(extents[j].highest, added.highest)});
    require(!std::ranges::binary_search(summary().unused_columns, j) ||
                (added.lowest >= old.lowest && added.highest <= old.highest),
            "column {} was constant in the training rows, so the model cannot see it vary; train again, or "
            "do not standardise the inputs",
            j + 1);
  }
  const auto grown = gp.with_rows(gp.regressor->standardised(rows), threads);
  grown->summary.extents = extents;
  ModelSummary whole = summary();
  whole.extents = extents;
  whole.rows = grown->summary.rows;
  whole.jitter = grown->summary.jitter;
  whole.noise_sd = grown->summary.noise_sd;
  return {component_->around(grown), std::move(whole)};
}

}  // namespace tapegp
