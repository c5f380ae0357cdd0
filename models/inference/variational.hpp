#pragma once

#include <tapegp/engine/require.hpp>
#include <tapegp/models/inference/global_posterior.hpp>
#include <tapegp/models/inference/inducing.hpp>

namespace tapegp {

/// The sparse variational GP (Hensman, Fusi and Lawrence, 2013), whitened. Its loss is the negative ELBO, for
/// any likelihood.
class VariationalInference final : public Inference {
 public:
  static constexpr std::string_view key = "variational";

  explicit VariationalInference(const InferenceSizes& sizes) : inducing_(sizes.inducing) {
    require<OptionError>(inducing_ > 0, "inducing is {}; it must be at least 1", inducing_);
  }

  [[nodiscard]] std::string_view name() const override { return key; }
  [[nodiscard]] InferenceSizes sizes() const override { return {.inducing = inducing_}; }
  [[nodiscard]] bool needs_rows() const override { return false; }
  [[nodiscard]] double numbers_held(double rows, double /*features*/, double batch,
                                    double /*blocks*/) const override {
    constexpr double square_matrices = 26;  // q, its optimiser's state, and a step's temporaries
    constexpr double batch_matrices = 5;
    const double m = std::min(rows, static_cast<double>(inducing_));
    return square_matrices * m * m + batch_matrices * batch * m;
  }

  void add_parameters(Parameters& parameters, const KernelInputs& inputs, MatrixView sample,
                      Random& random) override {
    const Index features = std::ssize(inputs.columns);
    if (sample.rows > 0)
      return start_at(parameters, row_major(choose_inducing_points(sample, inducing_, random), features),
                      inputs);
    parameters.require_room({inducing_, features});
    parameters.require_room({inducing_, inducing_});
    start_at(parameters, row_major(std::vector<double>(inducing_ * features), features), inputs);
  }

  /// Starts with q(u) equal to the prior.
  void start_at(Parameters& parameters, MatrixView inducing_points, const KernelInputs& inputs) {
    const Index m = inducing_ = inducing_points.rows;
    ParameterOptions in_data_units{.unit = {}, .origin = {}};
    for (const KernelInputs::Column& column : inputs.columns) {
      in_data_units.unit.insert(in_data_units.unit.end(), m, column.unit);
      in_data_units.origin.insert(in_data_units.origin.end(), m, column.centre);
    }
    const Index latents = inputs.latents;
    parameters.require_room({m, m, latents});
    std::vector<double> identity(m * m * latents);
    for (Index i = 0; i < m * latents; ++i) identity[i * m + i % m] = 1;
    points_ = parameters.add("inducing.points", {m, inducing_points.cols}, columns_of(inducing_points),
                             in_data_units);
    // Whitened means end up several units from 0, as far as a hyperparameter has to go.
    mean_ = parameters.add("inducing.mean", {m, latents}, std::vector<double>(m * latents),
                           {.pace = hyperparameter_pace});
    root_ = parameters.add("inducing.root", {m, m, latents}, identity);
  }

  [[nodiscard]] Var loss(const Prior& prior, const Likelihood& likelihood, const Rows& batch,
                         Index total_rows, double jitter) const override {
    const Posterior q = posterior(prior, batch.z.tape(), jitter);
    const Var fit = mean(likelihood.expected_log_density(batch, marginals(prior, q, batch.z)));
    const Var twice_kl = sum_of_squares(tril(q.root.matrix)) + sum_of_squares(q.weights) -
                         sum(log_determinant(q.root)) - static_cast<double>(q.weights.shape().size());
    return twice_kl / static_cast<double>(2 * total_rows) - fit;
  }

  // A step γ on the natural parameters adds 2γ Σ̄ to the precision, and then takes γ Σ μ̄ from the mean
  // (Salimbeni, Eleftheriadis and Hensman, 2018). The tape gives S̄, and the lower triangle of Sᵀ S̄ is that of
  // 2 Sᵀ Σ̄ S.
  [[nodiscard]] NaturalStep natural_step(Index total_rows, bool is_conjugate) const override {
    return [this, total_rows, is_conjugate](Var size) {
      Tape& tape = size.tape();
      Var gamma = size * static_cast<double>(total_rows);  // as the loss is per row
      const Triangle s = lower(tape(root_));
      const Var curvature = matmul(s.t(), tape.gradient_of(root_));
      // Only with Gaussian noise is a long step safe. Else the precision could turn negative, or the mean
      // overshoot.
      if (!is_conjugate)
        gamma = minimum(gamma, longest_precision_step / sqrt(sum_of_squares(tril(curvature), Per::matrix)));
      const Triangle gain = cholesky(add_diagonal(gamma * curvature, 1));
      // S times a factor of the gain's inverse. Factorising the new Σ itself would square S's condition
      // number.
      const Var identity = add_diagonal(tape.constant(0, s.matrix.shape()), 1);
      const Var root = matmul(tril(s.matrix), cholesky(outer(solve(identity, gain.t()))));
      const Var slopes = reshape(tape.gradient_of(mean_), {root.rows(), 1, root.shape().batch});
      Var move = gamma * matmul(root, matmul(transpose(root), slopes));
      if (!is_conjugate)
        move = move / maximum(1, sqrt(sum_of_squares(move, Per::matrix)) / longest_mean_step);
      return std::vector{std::pair(mean_, tape(mean_) - reshape(move, tape(mean_).shape())),
                         std::pair(root_, root)};
    };
  }

  [[nodiscard]] Posterior posterior(const Prior& prior, Tape& tape, double jitter) const {
    const Var points = tape(points_);
    return {points, cholesky(add_diagonal(prior.gram(points), jitter)), tape(mean_), lower(tape(root_))};
  }

  [[nodiscard]] std::shared_ptr<const GaussianProcess> condition(Conditioning trained) const override {
    const Prior& prior = trained.regressor->prior();
    return std::make_shared<GlobalPosterior>(
        std::move(trained), [&](Tape& tape, double jitter) { return posterior(prior, tape, jitter); });
  }

 private:
  // A triangle of this norm is half of a symmetric matrix whose eigenvalues are above −1.
  static constexpr double longest_precision_step = 0.7;
  static constexpr double longest_mean_step = 1;  // moves f by at most one prior sd

  Index inducing_;
  Parameter points_;
  Parameter mean_;
  Parameter root_;
};

}  // namespace tapegp
