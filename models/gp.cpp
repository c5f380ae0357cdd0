#include <numbers>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/gp.hpp>

namespace tapegp {
namespace {

/// The result for points `a` and `b`: one matrix for each of theirs, or one for all.
Var checked(Var result, const char* method, Var a, Var b, Index cols) {
  const Shape needed{a.rows(), cols, std::max(a.shape().batch, b.shape().batch)};
  const Shape found = result.shape();
  require(found.rows == needed.rows && found.cols == needed.cols &&
              (found.batch == needed.batch || found.batch == 1),
          "the kernel's {}() gave {}, where {} was needed", method, found, needed);
  return result;
}

Var outer(Var a) { return matmul(a, transpose(a)); }

}  // namespace

Prior::Prior(Parameters& parameters, const KernelRecipe& kernel, Mean mean, const KernelInputs& inputs,
             Scaler target) {
  require<OptionError>(kernel != nullptr, "the kernel is empty; give one, such as rbf()");
  kernel_ = kernel(parameters, inputs);
  require<OptionError>(kernel_ != nullptr, "the kernel's recipe made no kernel");
  if (mean != Mean::zero)
    level_ = parameters.add("mean", inputs.mean, {.unit = {target.scale}, .origin = {target.centre}});
  if (mean == Mean::linear) {
    std::vector<double> units;
    for (const KernelInputs::Column& column : inputs.columns) units.push_back(target.scale / column.unit);
    slopes_ = parameters.add("mean.slopes", {std::ssize(units)}, std::vector<double>(units.size()),
                             {.unit = units});
  }
  noise_ = parameters.add("noise", 0.1 * inputs.variance,
                          {.positive = true, .pace = hyperparameter_pace, .unit = {inputs.variance_unit}});
  parameters.change(noise_, {.lower = small_jitter(parameters.dtype()) * std::min(1.0, inputs.variance) *
                                      inputs.variance_unit});
}

Var Prior::covariance(Var a, Var b) const { return checked(kernel_->matrix(a, b), "matrix", a, b, b.rows()); }
Var Prior::gram(Var a) const { return checked(kernel_->gram(a), "gram", a, a, a.rows()); }
Var Prior::variance(Var a) const { return checked(kernel_->diagonal(a), "diagonal", a, a, 1); }

Var Prior::mean(Var z) const {
  Tape& tape = z.tape();
  const Var level = level_ ? tape(*level_) : tape.constant(0);
  return slopes_ ? level + matmul(z, tape(*slopes_)) : level;
}

void Prior::add_noise_head(Parameters& parameters, Index features, Random& random) {
  noise_head_.emplace(parameters, features, MlpOptions{{16, 1}, Activation::tanh, 0}, random, "noise.head");
}

Var Prior::noise(Var z) const {
  constexpr double reach = 6;  // in the log, so that no row's noise can vanish
  const Var level = z.tape()(noise_);
  return noise_head_ ? level * exp(reach * tanh((*noise_head_)(z) / reach)) : level;
}

Var Prior::noise(const Rows& rows) const {
  return rows.known_noise ? noise(rows.z) + rows.known_noise : noise(rows.z);
}

Var Prior::expected_log_likelihood(const Rows& rows, const Moments& f) const {
  const Var variance = noise(rows);
  if (link_) return link_->expected_log_likelihood(f, variance, rows.y);
  return -0.5 * (log(2 * std::numbers::pi * variance) + (square(rows.y - f.mean) + f.variance) / variance);
}

Var inverse_diagonal(const Triangle& factor) {
  Tape& tape = factor.matrix.tape();
  const Tensor inverse = tape.map(factor.matrix.shape(), Formula::copy, {factor.matrix.value()});
  tape.backend().potri(inverse);
  return diagonal(tape.constant(inverse));
}

Var projection(const Prior& prior, const Posterior& posterior, Var z) {
  return solve(prior.covariance(z, posterior.anchors), posterior.factor.t());
}

Moments marginals(const Prior& prior, const Posterior& posterior, Var z, Var projected) {
  const Var a = projected;
  Var variance = prior.variance(z) - sum_of_squares(a, Per::row);
  if (posterior.root.matrix) variance = variance + sum_of_squares(matmul(a, posterior.root), Per::row);
  return {matmul(a, posterior.weights) + prior.mean(z), variance};
}

Moments joint(const Prior& prior, const Posterior& posterior, Var z) {
  const Var a = projection(prior, posterior, z);
  Var covariance = prior.covariance(z, z) - outer(a);
  if (posterior.root.matrix) covariance = covariance + outer(matmul(a, posterior.root));
  return {matmul(a, posterior.weights) + prior.mean(z), covariance};
}

// The factor gains the rows [a, L₂], where L₂ factorises what the old rows leave unexplained.
Posterior extended(const Prior& prior, const Posterior& posterior, const Rows& rows, double jitter) {
  const Var a = projection(prior, posterior, rows.z);
  const Triangle corner = cholesky(add_diagonal(prior.gram(rows.z) - outer(a), prior.noise(rows) + jitter));
  const Var weights = solve(corner, rows.y - prior.mean(rows.z) - matmul(a, posterior.weights));
  return {.anchors = stacked(posterior.anchors, rows.z),
          .factor = lower(stacked(posterior.factor.matrix, side_by_side(a, corner.matrix))),
          .weights = stacked(posterior.weights, weights)};
}

Var ExactInference::loss(const Prior& prior, const Rows& batch, Index /*total_rows*/, double jitter) const {
  const Var log_likelihood =
      gaussian_log_density(prior.gram(batch.z), prior.noise(batch) + jitter, batch.y - prior.mean(batch.z));
  return -mean(log_likelihood) / static_cast<double>(batch.z.rows());
}

Posterior ExactInference::posterior(const Prior& prior, Tape& /*tape*/, const std::function<Rows()>& all_rows,
                                    double jitter) const {
  const Rows rows = all_rows();
  const Triangle factor = cholesky(add_diagonal(prior.gram(rows.z), prior.noise(rows) + jitter));
  return {.anchors = rows.z, .factor = factor, .weights = solve(factor, rows.y - prior.mean(rows.z))};
}

VariationalInference::VariationalInference(Parameters& parameters, MatrixView inducing_points,
                                           const KernelInputs& inputs) {
  const Index m = inducing_points.rows;
  ParameterOptions in_data_units{.unit = {}, .origin = {}};
  for (const KernelInputs::Column& column : inputs.columns) {
    in_data_units.unit.insert(in_data_units.unit.end(), m, column.unit);
    in_data_units.origin.insert(in_data_units.origin.end(), m, column.centre);
  }
  std::vector<double> identity(m * m);
  for (Index i = 0; i < m; ++i) identity[i * m + i] = 1;
  points_ = parameters.add("inducing.points", {m, inducing_points.cols}, columns_of(inducing_points),
                           in_data_units);
  // Whitened means end up several units from 0, as far as a hyperparameter has to go.
  mean_ = parameters.add("inducing.mean", {m}, std::vector<double>(m), {.pace = hyperparameter_pace});
  root_ = parameters.add("inducing.root", {m, m}, identity);
}

Var VariationalInference::loss(const Prior& prior, const Rows& batch, Index total_rows, double jitter) const {
  const Posterior q = posterior(prior, batch.z.tape(), {}, jitter);
  const Var fit = mean(prior.expected_log_likelihood(batch, marginals(prior, q, batch.z)));
  const Var twice_kl = sum_of_squares(tril(q.root.matrix)) + sum_of_squares(q.weights) -
                       log_determinant(q.root) - static_cast<double>(q.anchors.rows());
  return twice_kl / static_cast<double>(2 * total_rows) - fit;
}

Posterior VariationalInference::posterior(const Prior& prior, Tape& tape,
                                          const std::function<Rows()>& /*all_rows*/, double jitter) const {
  const Var points = tape(points_);
  return {points, cholesky(add_diagonal(prior.gram(points), jitter)), tape(mean_), lower(tape(root_))};
}

// A step γ on the natural parameters adds 2γ Σ̄ to the precision, and then takes γ Σ μ̄ from the mean
// (Salimbeni, Eleftheriadis and Hensman, 2018). The tape gives S̄, and the lower triangle of Sᵀ S̄ is that of 2
// Sᵀ Σ̄ S.
NaturalStep VariationalInference::natural_step(Index total_rows) const {
  return [this, total_rows](Var size) {
    Tape& tape = size.tape();
    const Var gamma = size * static_cast<double>(total_rows);  // as the loss is per row
    const Triangle s = lower(tape(root_));
    const Triangle gain = cholesky(add_diagonal(gamma * matmul(s.t(), tape.gradient_of(root_)), 1));
    // S times a factor of the gain's inverse. Factorising the new Σ itself would square S's condition number.
    const Var identity = add_diagonal(tape.constant(0, s.matrix.shape()), 1);
    const Var root = matmul(tril(s.matrix), cholesky(outer(solve(identity, gain.t()))));
    const Var moved_mean =
        tape(mean_) - gamma * matmul(root, matmul(transpose(root), tape.gradient_of(mean_)));
    return std::vector{std::pair(mean_, moved_mean), std::pair(root_, root)};
  };
}

}  // namespace tapegp
