#include <numbers>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/gp.hpp>

namespace tapegp {

namespace {

Var checked(Var result, const char* method, Index rows, Index cols) {
  require(result.rows() == rows && result.cols() == cols,
          "the kernel's {}() gave {}, where {} x {} was needed", method, result.shape(), rows, cols);
  return result;
}

}  // namespace

Prior::Prior(Parameters& parameters, std::unique_ptr<Kernel> kernel, double noise, double least_noise)
    : kernel_(std::move(kernel)),
      mean_(parameters.add("mean", 0)),
      log_noise_(parameters.add("log_noise", std::log(noise - least_noise), hyperparameter_pace)),
      least_noise_(least_noise) {
  require<OptionError>(least_noise >= 0 && noise >= least_noise && std::isfinite(noise),
                       "the noise variance is {}; it must be finite and not negative, nor below its floor",
                       noise);
}

Var Prior::covariance(Var a, Var b) const {
  return checked(kernel_->matrix(a, b), "matrix", a.rows(), b.rows());
}
Var Prior::gram(Var a) const { return checked(kernel_->gram(a), "gram", a.rows(), a.rows()); }
Var Prior::variance(Var a) const { return checked(kernel_->diagonal(a), "diagonal", a.rows(), 1); }

Marginals marginals(const Prior& prior, const Posterior& posterior, Var z) {
  const Var a = solve(prior.covariance(z, posterior.anchors), posterior.factor.t());
  Var variance = prior.variance(z) - sum_of_squares(a, Per::row);
  if (posterior.root.matrix) variance = variance + sum_of_squares(matmul(a, posterior.root), Per::row);
  return {matmul(a, posterior.weights) + prior.mean(z.tape()), variance};
}

Var ExactInference::loss(const Prior& prior, Var z, Var y, Index /*total_rows*/, double jitter) const {
  Tape& tape = z.tape();
  const Var log_likelihood =
      gaussian_log_density(prior.gram(z), prior.noise(tape) + jitter, y - prior.mean(tape));
  return -mean(log_likelihood) / static_cast<double>(z.rows());
}

Posterior ExactInference::posterior(const Prior& prior, Tape& tape, const Rows& rows, double jitter) const {
  const auto [z, y] = rows();
  const Triangle factor = cholesky(add_diagonal(prior.gram(z), prior.noise(tape) + jitter));
  return {.anchors = z, .factor = factor, .weights = solve(factor, y - prior.mean(tape))};
}

VariationalInference::VariationalInference(Parameters& parameters, MatrixView inducing_points) {
  const Index m = inducing_points.rows;
  std::vector<double> identity(m * m);
  for (Index i = 0; i < m; ++i) identity[i * m + i] = 1;
  points_ = parameters.add("inducing.points", {m, inducing_points.cols}, columns_of(inducing_points));
  // Whitened means end up several units from 0, as far as a hyperparameter has to go.
  mean_ = parameters.add("inducing.mean", {m}, std::vector<double>(m), hyperparameter_pace);
  root_ = parameters.add("inducing.root", {m, m}, identity);
}

Var VariationalInference::loss(const Prior& prior, Var z, Var y, Index total_rows, double jitter) const {
  Tape& tape = z.tape();
  const Posterior q = posterior(prior, tape, {}, jitter);
  const Marginals f = marginals(prior, q, z);
  const Var noise = prior.noise(tape);
  const Var expected_misfit =
      log(2 * std::numbers::pi * noise) + mean(square(y - f.mean) + f.variance) / noise;
  const Var twice_kl = sum_of_squares(tril(q.root.matrix)) + sum_of_squares(q.weights) -
                       log_determinant(q.root) - static_cast<double>(q.anchors.rows());
  return 0.5 * (expected_misfit + twice_kl / static_cast<double>(total_rows));
}

Posterior VariationalInference::posterior(const Prior& prior, Tape& tape, const Rows& /*rows*/,
                                          double jitter) const {
  const Var points = tape(points_);
  return {points, cholesky(add_diagonal(prior.gram(points), jitter)), tape(mean_), lower(tape(root_))};
}

}  // namespace tapegp
