// Small GPs whose answers are known, each a kind of fault that GP libraries have had.
#include <nlohmann/json.hpp>

#include <fstream>
#include <numeric>
#include <utility>

#include <tapegp/models/inference/exact.hpp>
#include <tapegp/models/inference/variational.hpp>
#include <tapegp/models/likelihoods/gaussian.hpp>

#include "support.hpp"

namespace tapegp::testing {
namespace {

/// Zero mean, k = exp(−d²/2), nothing trained and nothing standardised.
ModelOptions unit_gp(double noise = 0.25, DType dtype = DType::f64) {
  return {.model = ModelKind::gp,
          .kernel = rbf({.lengthscale = {1}, .variance = {1}}),
          .mean = Mean::zero,
          .parameters = {{"noise", {.value = {noise}}}},
          .standardise = {false, false},
          .training = {.epochs = 0},
          .device = device(),
          .dtype = dtype};
}

struct Answer {
  double mean, latent_sd, sd, jitter;
  [[nodiscard]] double variance() const { return latent_sd * latent_sd; }
};

Answer ask(const Numbers& x, const Numbers& y, double query, const ModelOptions& options = unit_gp()) {
  const Model model = train(row_major(x, 1), y, options);
  const Prediction p = model.predict(row_major({&query, 1}, 1));
  return {p.mean[0], p.latent_sd[0], p.sd[0], model.summary().jitter};
}

double unit_kernel(double a, double b) { return std::exp(-(a - b) * (a - b) / 2); }

/// Solves (K + I / 4) v = b by conjugate gradients, which shares no code with the library.
Numbers solve_unit(const Numbers& x, Numbers residual) {
  const auto dot = [](const Numbers& a, const Numbers& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  std::vector<Numbers> k(x.size(), x);
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (double& entry : k[i]) entry = unit_kernel(entry, x[i]);
    k[i][i] += 0.25;
  }
  Numbers v(x.size());
  Numbers image(x.size());
  Numbers direction = residual;
  for (double size = dot(residual, residual); size > 1e-22;) {
    for (std::size_t i = 0; i < x.size(); ++i) image[i] = dot(k[i], direction);
    const double step = size / dot(direction, image);
    for (std::size_t i = 0; i < x.size(); ++i) v[i] += step * direction[i], residual[i] -= step * image[i];
    const double before = std::exchange(size, dot(residual, residual));
    for (std::size_t i = 0; i < x.size(); ++i) direction[i] = residual[i] + size / before * direction[i];
  }
  return v;
}

TEST_SUITE("known answers") {
  TEST_CASE("latent and observation variance are apart") {
    const Answer a = ask({0}, {1}, 0);
    CHECK(error(Numbers{a.mean, a.variance(), a.sd * a.sd}, Numbers{0.8, 0.2, 0.45}) < 1e-12);
  }

  TEST_CASE("results come in the target's units") {
    ModelOptions options = unit_gp(0.25 * 1000 * 1000);
    options.standardise.target = true;
    options.kernel = rbf({.lengthscale = {1}});
    Answer a = ask({0, 100}, {1000, 3000}, 100, options);
    CHECK_NEAR(a.mean, 2800, 1e-6);
    CHECK_NEAR(a.latent_sd, 447.213595, 1e-6);
    CHECK_NEAR(a.sd, 670.820393, 1e-6);
    options.standardise.inputs = true;
    options.kernel = rbf({.lengthscale = {100}});
    a = ask({100, 300}, {1000, 3000}, 300, options);
    CHECK_NEAR(a.mean, 2775.717311, 1e-6);
    CHECK_NEAR(a.latent_sd, 446.550051, 1e-6);
  }

  TEST_CASE("large offsets lose nothing, even in f32") {
    for (const DType dtype : {DType::f64, DType::f32}) {
      const Answer a = ask({1700000000}, {1}, 1700000001, unit_gp(0.25, dtype));
      CHECK_NEAR(a.mean, 0.485225, 1e-6);
      CHECK_NEAR(a.variance(), 0.705696, 1e-6);
    }
  }

  TEST_CASE("repeated rows, with noise and without") {
    const Answer noisy = ask({0, 0}, {1, 3}, 0);
    CHECK(error(Numbers{noisy.mean, noisy.variance(), noisy.jitter}, Numbers{16.0 / 9, 1.0 / 9, 0}) < 1e-12);
    const Answer exact = ask({0, 0}, {1, 3}, 0, unit_gp(0));
    CHECK_NEAR(exact.mean, 2, 1e-6);
    CHECK(exact.jitter > 0);
  }

  TEST_CASE("a variance is never negative") {
    for (const DType dtype : {DType::f64, DType::f32}) {
      const Answer a = ask(Numbers(50, 0), Numbers(50, 1), 0, unit_gp(1e-8, dtype));
      CHECK(a.latent_sd >= 0);
      CHECK(a.sd < 0.01);
    }
  }

  TEST_CASE("nothing is approximated as rows are added") {
    const Answer copies = ask(Numbers(801, 0), Numbers(801, 1), 0);
    CHECK_NEAR(copies.mean, 0.9996880, 1e-7);
    CHECK_NEAR(copies.variance(), 3.120125e-4, 1e-9);

    Numbers x(2001);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = 0.7 * static_cast<double>(i);
    const Numbers y = normals(2001);
    Numbers k = x;
    for (double& entry : k) entry = unit_kernel(entry, 700.2);
    const Numbers v = solve_unit(x, k);
    const Answer distinct = ask(x, y, 700.2);
    CHECK_NEAR(distinct.mean, std::inner_product(v.begin(), v.end(), y.begin(), 0.0), 1e-9);
    CHECK_NEAR(distinct.variance(), 1 - std::inner_product(v.begin(), v.end(), k.begin(), 0.0), 1e-9);
  }

  TEST_CASE("a short last batch estimates the same ELBO") {
    ModelOptions options = unit_gp(1);
    options.model = ModelKind::svgp;
    const Regressor regressor({row_major(Numbers(10, 0), 1), Numbers(10, 1)}, options);
    const Objective objective = regressor.objective();
    Tape tape(regressor.parameters());
    for (const std::vector<Index>& rows : {std::vector<Index>{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9}}) {
      CHECK_NEAR(-10 * objective.loss({tape, row_indices(tape.arena(), rows), objective.jitter}).item(),
                 -19.189385, 1e-6);
    }
  }

  TEST_CASE("an SVGP with inducing points on all rows and the optimal q(u) is the exact GP") {
    constexpr Index n = 20;
    const Dataset data = smooth_data(n, 3);
    const KernelInputs inputs{std::vector<KernelInputs::Column>(3)};
    Parameters parameters(backend());
    const Prior prior(parameters, rbf({.lengthscale = {0.8}, .variance = {1.3}}), Mean::constant, inputs);
    const Gaussian likelihood(parameters, {.features = 3});
    VariationalInference sparse({.inducing = n});
    sparse.start_at(parameters, data.x(), inputs);
    const ExactInference exact;
    Tape tape(parameters);
    const Rows rows{tape.constant(data.x()), tape.constant(row_major(data.y, 1))};

    const Var noise = noise_of(likelihood, rows);

    // Whitened, the optimum is S Sᵀ = (I + Lᵀ L / σ²)⁻¹ and μ = S Sᵀ Lᵀ y / σ².
    const Var l = cholesky(prior.gram(rows.z)).matrix;
    const Triangle precision = cholesky(add_diagonal(matmul(transpose(l), l) / noise, 1));
    const Var covariance = solve(precision.t(), solve(precision, add_diagonal(tape.constant(0, {n, n}), 1)));
    const Numbers root = cholesky(covariance).matrix.read();
    const Numbers mean = (matmul(covariance, matmul(transpose(l), rows.y)) / noise).read();

    // One whole natural-gradient step gets there from anywhere.
    parameters.set(parameters.find("inducing.mean"), normals(n));
    parameters.set(parameters.find("inducing.root"), (0.5 * l).read());
    tape.backward(sparse.loss(prior, likelihood, rows, n, 0));
    const auto stepped = sparse.natural_step(n, true)(tape.constant(1));
    CHECK(error(stepped.at(0).second.read(), mean) < 1e-10);
    CHECK(error(stepped.at(1).second.read(), root) < 1e-10);

    parameters.set(parameters.find("inducing.mean"), mean);
    parameters.set(parameters.find("inducing.root"), root);
    CHECK_NEAR(sparse.loss(prior, likelihood, rows, n, 0).item(),
               exact.loss(prior, likelihood, rows, n, 0).item(), 1e-10);
    const Var queries = tape.constant(smooth_data(9, 3, 0, 2).x());
    const Moments f = joint(prior, sparse.posterior(prior, tape, 0), queries);
    const Moments g = joint(prior, exact_posterior(prior, rows, noise), queries);
    CHECK(error(f.mean.read(), g.mean.read()) < 1e-10);
    CHECK(error(f.variance.read(), g.variance.read()) < 1e-10);
  }

  TEST_CASE("loss, gradients, mean and variance agree with GPyTorch to 1e-8") {
    std::ifstream file("reference/gpytorch.json");
    const nlohmann::json cases = nlohmann::json::parse(file).at("cases");
    REQUIRE(cases.size() == 6);
    for (const auto& c : cases) {
      INFO(c.at("name").get<std::string>());
      const auto numbers = [](const nlohmann::json& list) { return list.get<Numbers>(); };
      ModelOptions options = quick(all_models.at(
          std::ranges::find(model_names, c.at("model").get<std::string>()) - model_names.begin()));
      options.mlp.dropout = 0;
      options.standardise = {false, false};
      options.inducing = c.at("inducing");
      const Index columns = c.at("columns");
      Regressor regressor({row_major(numbers(c.at("x")), columns), numbers(c.at("y"))}, options);
      const Parameters& parameters = regressor.parameters();
      for (const auto& entry : parameters.entries()) {
        write(backend(), parameters.part_of(parameters.values(), entry.parameter),
              numbers(c.at("parameters").at(entry.name)));
      }

      const Objective objective = regressor.objective();
      Tape tape(parameters);
      const Var loss = objective.loss({.tape = tape, .jitter = objective.jitter});
      tape.backward(loss);
      CHECK(error(loss.read(), numbers(c.at("loss"))) < 1e-8);
      for (const auto& entry : parameters.entries()) {
        CHECK_MESSAGE(
            error(parameters.get_gradient(entry.parameter), numbers(c.at("gradients").at(entry.name))) < 1e-8,
            entry.name);
      }
      const Rows rows = regressor.training_rows(tape);
      const Posterior posterior =
          regressor.inference().needs_rows()
              ? exact_posterior(regressor.prior(), rows,
                                noise_of(regressor.likelihood(), rows) + objective.jitter)
              : dynamic_cast<const VariationalInference&>(regressor.inference())
                    .posterior(regressor.prior(), tape, objective.jitter);
      const Moments f =
          marginals(regressor.prior(), posterior,
                    regressor.features(regressor.inputs(tape, row_major(numbers(c.at("queries")), columns))));
      CHECK(error(f.mean.read(), numbers(c.at("mean"))) < 1e-8);
      CHECK(error(f.variance.read(), numbers(c.at("variance"))) < 1e-8);
    }
  }
}

}  // namespace
}  // namespace tapegp::testing
