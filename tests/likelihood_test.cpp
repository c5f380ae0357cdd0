// Likelihoods and features, the built-in ones and one's own.
#include <numbers>
#include <random>
#include <sstream>

#include <tapegp/models/likelihoods/gaussian.hpp>
#include <tapegp/models/likelihoods/ordinal.hpp>

#include "support.hpp"

namespace tapegp::testing {
namespace {

struct Poisson : Likelihood {
  using Likelihood::Likelihood;
  [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
    return rows.y * f - exp(f) - lgamma(rows.y + 1);
  }
  [[nodiscard]] Moments given(Var /*z*/, Var f) const override { return {exp(f), exp(f)}; }
  [[nodiscard]] bool takes_raw_targets() const override { return true; }
};

/// log y = f + normal noise, whose predictive quantiles have a closed form.
struct LogNormal : Likelihood {
  static constexpr double sigma = 0.5;
  using Likelihood::Likelihood;
  [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
    return -square((log(rows.y) - f) / sigma) / 2;
  }
  [[nodiscard]] Moments given(Var /*z*/, Var f) const override {
    const Var mean = exp(f + sigma * sigma / 2);
    return {mean, square(mean) * std::expm1(sigma * sigma)};
  }
  [[nodiscard]] Var distribution(const Rows& rows, Var f) const override {
    return exp(log_normal_cdf((log(maximum(rows.y, 1e-300)) - f) / sigma));
  }
  [[nodiscard]] bool takes_raw_targets() const override { return true; }
};

template <class Own>
std::unique_ptr<Likelihood> make_own(Parameters& parameters, const LikelihoodInputs& /*inputs*/) {
  return std::make_unique<Own>(parameters);
}

double rate_at(double x) { return 20 * std::exp(std::sin(x)); }

Dataset poisson_counts(Index rows, std::uint64_t seed) {
  Dataset data = smooth_data(rows, 2, 0, seed);
  std::mt19937_64 engine(seed);
  for (Index i = 0; i < rows; ++i)
    data.y[i] = std::poisson_distribution<int>(rate_at(data.inputs[2 * i]))(engine);
  return data;
}

TEST_SUITE("likelihoods") {
  TEST_CASE("quadrature gives the closed forms") {
    Parameters parameters(backend());
    const Gaussian gaussian(parameters, {.features = 1});
    const Poisson poisson(parameters);
    Tape tape(parameters);
    const auto column = [&](const Numbers& values) { return tape.constant(row_major(values, 1)); };
    const Rows rows{column({0, 0, 0}), column({0, 3, 1})};
    const Moments f{column({0.2, 1, -1}), column({0.1, 0.3, 0})};
    CHECK(error(gaussian.Likelihood::expected_log_density(rows, f).read(),
                gaussian.expected_log_density(rows, f).read()) < 1e-5);
    const Var rate = exp(f.mean + f.variance / 2);
    CHECK(error(poisson.expected_log_density(rows, f).read(),
                (rows.y * f.mean - rate - lgamma(rows.y + 1)).read()) < 1e-5);
    CHECK(error(poisson.predictive(rows.z, f).variance.read(),
                (rate + square(rate) * (exp(f.variance) - 1)).read()) < 1e-3);
  }

  TEST_CASE("the ordinal likelihood has the right probabilities and gradients") {
    Parameters parameters(backend());
    const Ordinal ordinal(parameters,
                          {.features = 1, .distinct_targets = [] { return Numbers{-1, 0, 2, 3}; }});
    parameters.set(parameters.find("noise"), Numbers{std::numbers::pi * std::numbers::pi / 3});
    const Parameter mean = parameters.add("mean", {4}, Numbers{0.3, -2, 1, 9});
    const Parameter variance = parameters.add("variance", 0.4, {.positive = true});
    const Numbers y{0, -1, 2, 3};
    const auto log_likelihood = [&](Tape& tape, Var spread) {
      return ordinal.expected_log_density({tape(mean), tape.constant(row_major(y, 1))}, {tape(mean), spread});
    };
    CHECK(check_gradient(parameters, [&](Tape& tape) {
            return sum(log_likelihood(tape, tape(variance)));
          }).passed);
    Tape tape(parameters);
    const double second = 1 / (1 + std::exp(0.3 - 1)) - 1 / (1 + std::exp(0.3 + 0.5));
    CHECK_NEAR(log_likelihood(tape, tape.constant(0)).read()[0], std::log(second), 1e-9);
    const Var probabilities = ordinal.probabilities(tape(mean), {tape(mean), tape.constant(0)});
    CHECK_NEAR(probabilities.read()[4], second, 1e-9);
    CHECK(error(sum(probabilities, Per::row).read(), Numbers(4, 1)) < 1e-12);
  }

  TEST_CASE("a likelihood of one's own trains in batches, calibrates and is saved") {
    const Dataset data = poisson_counts(600, 1), test = poisson_counts(500, 2);
    for (const ModelKind kind : {ModelKind::svgp, ModelKind::ne_svgp, ModelKind::automatic}) {
      INFO(name_of(kind));
      ModelOptions options = quick(kind);
      options.mlp.dropout = 0;
      options.training = {.epochs = 40, .batch_size = 100};
      options.likelihood = make_own<Poisson>;
      const CalibratedModel model = fit(data, options);
      const CalibratedPrediction p = model.predict(test.x());
      Tally misses, dispersion;
      for (Index i = 0; i < test.rows(); ++i) {
        misses.add(std::abs(p.mean[i] / rate_at(test.inputs[2 * i]) - 1));
        dispersion.add(p.sd[i] * p.sd[i] / p.mean[i]);
      }
      CHECK(misses.mean() < 0.1);
      CHECK((dispersion.mean() > 1 && dispersion.mean() < 1.5));
      CHECK_NEAR(measure(test.y, p, 0.1).coverage, 0.9, 0.08);

      std::stringstream stream;
      save(stream, model);
      CHECK(load_calibrated_model(stream, {.device = device(), .likelihood = options.likelihood})
                .predict(test.x())
                .upper == p.upper);
      stream.seekg(0);
      CHECK_FAILS(InputError, "give its recipe", load_model(stream));
      stream.seekg(0);
      CHECK_FAILS(InputError, "not those that", load_model(stream, {.likelihood = make_own<LogNormal>}));
    }
    CHECK_FAILS(OptionError, "no noise head",
                train(data.view(), {.noise = {.head = true}, .likelihood = make_own<Poisson>}));
    CHECK_FAILS(OptionError, "tree-gp needs",
                train(data.view(), {.model = ModelKind::tree_gp, .ordinal = true}));
    CHECK_FAILS(OptionError, "svgp",
                train(data.view(), {.model = ModelKind::gp, .likelihood = make_own<Poisson>}));
  }

  TEST_CASE("f starts where the raw targets are, whatever the link") {
    struct Wide : Poisson {
      using Poisson::Poisson;
      [[nodiscard]] Moments given(Var /*z*/, Var f) const override { return {-f, f.tape().constant(1)}; }
    };
    const Numbers x{1, 2}, y{10'000, 30'000};
    ModelOptions options{.model = ModelKind::svgp,
                         .training = {.epochs = 0},
                         .device = device(),
                         .likelihood = make_own<Poisson>};
    const Model logarithmic = train(row_major(x, 1), y, options);
    CHECK_NEAR(logarithmic.parameters().get("mean")[0], std::log(20'000), 1e-6);
    CHECK_NEAR(logarithmic.parameters().get("rbf.variance")[0], std::pow(std::log(1.5), 2), 1e-6);
    options.likelihood = make_own<Wide>;
    const Model falling = train(row_major(x, 1), y, options);
    CHECK_NEAR(falling.parameters().get("mean")[0], -20'000, 1e-3);
    CHECK_NEAR(std::sqrt(falling.parameters().get("rbf.variance")[0]), 10'000, 1e-3);
  }

  TEST_CASE("a likelihood whose result has the wrong shape is refused") {
    struct Summed : Poisson {
      using Poisson::Poisson;
      [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
        return sum(Poisson::log_density(rows, f), Per::row);
      }
    };
    ModelOptions options = quick(ModelKind::svgp);
    options.likelihood = make_own<Summed>;
    CHECK_FAILS(OptionError, "an entry for each of f's", train(poisson_counts(20, 1).view(), options));
  }

  TEST_CASE("a prediction's quantiles are those of its likelihood") {
    Dataset data = smooth_data(300, 2, LogNormal::sigma);
    for (double& y : data.y) y = std::exp(y);
    ModelOptions options = quick(ModelKind::svgp);
    options.training = {.epochs = 40};
    options.likelihood = make_own<LogNormal>;
    const Prediction p = train(data.view(), options).predict(data.x().row_range(0, 20));
    const Numbers low = p.quantile(0.05), median = p.quantile(0.5), high = p.quantile(0.95);
    CHECK(error(p.distribution(high), Numbers(20, 0.95)) < 1e-6);
    for (Index i = 0; i < 20; ++i) {
      const double variance_of_log = std::log1p(std::pow(p.sd[i] / p.mean[i], 2));
      CHECK_NEAR(median[i] / p.mean[i], std::exp(-variance_of_log / 2), 1e-3);
      CHECK_NEAR(std::log(high[i] / low[i]), 2 * 1.644854 * std::sqrt(variance_of_log), 1e-2);
    }
    const Prediction normal{.mean = {1}, .sd = {2}};
    CHECK_NEAR(normal.quantile(0.975)[0], 1 + 2 * 1.959964, 1e-5);
    CHECK_NEAR(normal.distribution(Numbers{3})[0], 0.841345, 1e-6);
  }

  TEST_CASE("features of one's own serve every kind of model, and are saved") {
    struct FirstColumn : Features {
      Var operator()(Var x) const override { return block(x, 0, 0, x.rows(), 1); }
    };
    const Dataset data = smooth_data(60);
    const Numbers alike{0.5, -1, 0.5, 1};
    for (const ModelKind kind : {ModelKind::gp, ModelKind::svgp, ModelKind::ne_gp, ModelKind::local_gp}) {
      ModelOptions options = quick(kind);
      options.features = [](Parameters&, Index, Random&) { return std::make_unique<FirstColumn>(); };
      const Model model = train(data.view(), options);
      const Numbers mean = model.predict(row_major(alike, 2)).mean;
      CHECK_NEAR(mean[0], mean[1], 1e-12);
      CHECK(fit(data, options, {.regions = true}).promise().by_regions);
      std::stringstream stream;
      save(stream, model);
      CHECK(load_model(stream, {.device = device(), .features = options.features})
                .predict(row_major(alike, 2))
                .mean == mean);
      stream.seekg(0);
      CHECK_FAILS(InputError, "give its recipe", load_model(stream));
    }
  }

  TEST_CASE("a fit to a Dataset heeds its known noise") {
    Dataset data = smooth_data(200, 2, 0.01);
    const Dataset clean = data;
    data.noise_variances.resize(200);
    const Numbers noise = normals(200, 7);
    for (Index i = 0; i < 200; i += 2) {
      data.y[i] += 3 * noise[i];
      data.noise_variances[i] = 9;
    }
    const Numbers mean = fit(data, {.model = ModelKind::gp, .device = device()}).predict(clean.x()).mean;
    Tally misses;
    for (const double miss : residuals(clean.y, mean)) misses.add(std::abs(miss));
    CHECK(misses.mean() < 0.03);
  }
}

}  // namespace
}  // namespace tapegp::testing
