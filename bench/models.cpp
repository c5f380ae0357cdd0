// A training step and a prediction of each model, on the generated data of gpytorch_peer.py.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <limits>

#include <tapegp/tapegp.hpp>

#include "registry.hpp"

namespace tapegp::bench {
namespace {

Dataset generate(Index rows, Index columns) {
  Random random(1);
  Dataset data{.inputs = std::vector<double>(rows * columns), .columns = columns};
  for (double& value : data.inputs) value = random.normal();
  for (Index i = 0; i < rows; ++i) {
    const auto x = [&](Index j) { return data.x()(i, j % columns); };
    data.y.push_back(std::sin(x(0)) + x(1) * x(2) / 2 + 0.1 * random.normal());
  }
  return data;
}

/// A subject is a model, perhaps with a likelihood, as in svgp+poisson.
std::string likelihood_of(const Case& c) {
  return c.subject.contains('+') ? c.subject.substr(c.subject.find('+') + 1) : "gaussian";
}

/// With targets that suit the likelihood.
Dataset generate(const Case& c) {
  Dataset data = generate(c.size("rows", 4096), c.size("columns", 8));
  const std::string name = likelihood_of(c);
  const Index latents = c.size("latents", 2);
  std::vector<double> outputs;
  for (double& y : data.y) {
    for (Index k = 1; k <= latents; ++k) outputs.push_back(std::sin(static_cast<double>(k) * y));
    if (name == "gamma") y = std::exp(y);
    if (name == "poisson" || name == "negative-binomial") y = std::floor(std::exp(y));
    if (is_likelihood_of_classes(name))
      y = std::fmod(std::floor(std::abs(y) * static_cast<double>(latents)), latents);
  }
  if (name == "coregional") data.set_outputs(row_major(outputs, latents));
  return data;
}

ModelOptions options_for(const Case& c) {
  return {.model = static_cast<ModelKind>(
              std::ranges::find(model_names, c.subject.substr(0, c.subject.find('+'))) - model_names.begin()),
          .inducing = c.size("inducing", 128),
          .training = {.patience = 0, .batch_size = c.size("batch", 0), .method = Method::adam},
          .device = c.device,
          .dtype = c.dtype,
          .likelihood = likelihood_chosen(likelihood_of(c))};
}

/// Times the real training loop, from the end of its first epoch.
void step(benchmark::State& state, const Case& c) {
  const Dataset data = generate(c);
  ModelOptions options = options_for(c);
  const Index steps = ceil_div(data.rows(), c.size("batch", data.rows()));
  options.training.epochs = std::numeric_limits<int>::max();
  options.training.progress = [&](const Progress&) { return state.KeepRunningBatch(steps); };
  Regressor regressor(data.view(), options);
  Objective objective = regressor.objective();
  objective.replayable = c.size("replay", 1) == 1;
  minimise(regressor.parameters(), objective, options.training);
}

void predict(benchmark::State& state, const Case& c) {
  const Dataset data = generate(c.size("rows", 4096), c.size("columns", 8));
  const Dataset queries = generate(c.size("queries", 1), data.columns);
  ModelOptions options = options_for(c);
  options.training = {.epochs = 2, .batch_size = 256};
  const Model model = train(data.x(), data.y, options);
  do {  // once untimed
    benchmark::DoNotOptimize(model.predict(queries.x()));
  } while (state.KeepRunning());
}

/// With intervals, by the model file that TAPEGP_BENCH_MODEL names. Every input is 0.5.
void predict_saved(benchmark::State& state, const Case& c) {
  const char* const path = std::getenv("TAPEGP_BENCH_MODEL");
  const CalibratedModel model = load_calibrated_model(path != nullptr ? path : "");
  const Index columns = model.model().summary().columns;
  const std::vector<double> queries(c.size("queries", 1) * columns, 0.5);
  do {  // once untimed
    benchmark::DoNotOptimize(model.predict(row_major(queries, columns)));
  } while (state.KeepRunning());
}

}  // namespace

void add_model_jobs(Jobs& jobs) {
  jobs["step"] = step;
  jobs["predict"] = predict;
  jobs["saved"] = predict_saved;
}

}  // namespace tapegp::bench
