#include <numeric>

#include "support.hpp"

namespace tapegp::testing {
namespace {

TEST_SUITE("training") {
  TEST_CASE("an interruption stops a fit that would never end") {
    const Numbers x{0, 1, 2, 3}, y{0, 1, 0, 2};
    const Interruption interruption([] { throw std::domain_error("stop"); });
    const TrainingOptions endless{
        .epochs = std::numeric_limits<int>::max(), .patience = 0, .method = Method::adam};
    CHECK_THROWS_AS(train(row_major(x, 1), y, {.model = ModelKind::gp, .training = endless}),
                    std::domain_error);
  }

  TEST_CASE("training says why it stopped") {
    Parameters parameters(backend());
    const Parameter x = parameters.add("x", 1);
    const Objective bowl{[&](const Batch& batch) { return square(batch.tape(x) - 3); }};
    const Objective flat{[&](const Batch& batch) { return 0 * batch.tape(x); }};

    const TrainingSummary limited = minimise(parameters, bowl, {.epochs = 7});
    CHECK(limited.stop_reason == StopReason::epoch_limit);
    CHECK(limited.epochs() == 7);
    CHECK(limited.losses[0] == 4);

    const TrainingSummary stalled = minimise(parameters, flat);
    CHECK(stalled.stop_reason == StopReason::no_improvement);
    CHECK(stalled.epochs() == 11);
    CHECK(minimise(parameters, flat, {.epochs = 40, .patience = 0}).epochs() == 40);

    const TrainingOptions too_fast{.method = Method::sgd, .learning_rate = 1.5};
    CHECK(minimise(parameters, bowl, too_fast).stop_reason == StopReason::got_worse);

    const TrainingSummary cancelled =
        minimise(parameters, bowl, {.progress = [](const Progress& p) { return p.epoch < 3; }});
    CHECK(cancelled.stop_reason == StopReason::cancelled);
    CHECK(cancelled.epochs() == 3);

    minimise(parameters, bowl, {.method = Method::sgd, .learning_rate = 0.1});
    CHECK_NEAR(parameters.get(x)[0], 3, 1e-3);
  }

  TEST_CASE("L-BFGS converges on Rosenbrock's valley, and stops when told") {
    Parameters parameters(backend());
    const Parameter x = parameters.add("x", -1.2);
    const Parameter y = parameters.add("y", 1);
    const Objective valley{
        [&](const Batch& b) { return square(1 - b.tape(x)) + 100 * square(b.tape(y) - square(b.tape(x))); },
        2};
    CHECK(minimise(parameters, valley, {.epochs = 5, .method = Method::lbfgs}).epochs() == 5);
    const TrainingSummary summary = minimise(parameters, valley, {.method = Method::lbfgs});
    CHECK(summary.stop_reason == StopReason::converged);
    CHECK(summary.epochs() < 70);
    CHECK_NEAR(parameters.get(x)[0], 1, 1e-4);
    CHECK_FAILS(OptionError, "every row",
                minimise(parameters, valley, {.batch_size = 1, .method = Method::lbfgs}));
    CHECK_FAILS(OptionError, "no natural-gradient",
                minimise(parameters, valley, {.method = Method::natural}));
    CHECK_FAILS(InputError, "square",
                minimise(parameters, {[](const Batch& b) { return diagonal(b.tape.constant(1, {2})); }},
                         {.method = Method::lbfgs}));
  }

  TEST_CASE("L-BFGS backs off from where a factorisation fails") {
    Parameters parameters(backend());
    const Parameter x = parameters.add("x", 0.5);
    const auto loss = [&](const Batch& b) {
      return 100 * b.tape(x) - log_determinant(cholesky(1 * b.tape(x)));
    };
    CHECK(minimise(parameters, {loss}, {.method = Method::lbfgs}).jitter == 0);
    CHECK_NEAR(parameters.get(x)[0], 0.01, 1e-5);
  }

  TEST_CASE("L-BFGS finds the same model from poor starts, and in any units") {
    Dataset data = smooth_data(60, 1, 0.3);
    for (double& y : data.y) y = 500 + 50 * y;
    const auto noise_sd = [&](const ModelOptions& changed) {
      ModelOptions options = changed;
      options.model = ModelKind::gp;
      options.device = device();
      return train(data.x(), data.y, options).summary().noise_sd;
    };
    const double usual = noise_sd({});
    for (const double start : {0.01, 1.0, 1e6})
      CHECK_NEAR(noise_sd({.parameters = {{"noise", {.value = {start}}}}}), usual, 0.1);
    CHECK_NEAR(noise_sd({.standardise = {.target = false}}), usual, 0.1);
    CHECK_FAILS(OptionError, "one dropout mask",
                train(data.x(), data.y, {.model = ModelKind::ne_gp, .training = {.method = Method::lbfgs}}));
  }

  TEST_CASE("natural gradients leave a frozen parameter alone") {
    const Dataset data = smooth_data(40);
    ModelOptions options = quick(ModelKind::svgp);
    options.parameters["inducing.mean"] = {.value = {0.5}, .frozen = true};
    const Model model = train(data.x(), data.y, options);
    CHECK(model.parameters().get("inducing.mean") == Numbers(12, 0.5));
    CHECK(model.parameters().get("inducing.root")[0] < 0.9);
  }

  TEST_CASE(
      "each gradient method keeps to bounds and leaves frozen parameters alone, in the units that people "
      "see") {
    for (const Method method : {Method::adam, Method::sgd, Method::lbfgs}) {
      Parameters parameters(backend());
      const Parameter bounded = parameters.add("bounded", 1, {.positive = true, .unit = {10}});
      const Parameter frozen = parameters.add("frozen", 0, {.unit = {2}, .origin = {5}});
      const Parameter free = parameters.add("free", 0);
      parameters.change(bounded, {.upper = 20});
      parameters.change(frozen, {.value = {7}, .frozen = true});
      const auto loss = [&](const Batch& b) {
        return square(b.tape(bounded) - 3) + square(b.tape(frozen) + b.tape(free) - 3);
      };
      minimise(parameters, {loss}, {.patience = 0, .method = method, .learning_rate = 0.1});
      CHECK_NEAR(parameters.get("bounded")[0], 20, 1e-12);
      CHECK(parameters.get("frozen") == Numbers{7});
      CHECK_NEAR(parameters.get("free")[0], 2, 0.01);
      CHECK_FAILS(OptionError, "outside its bounds", parameters.change(free, {.value = {3}, .upper = 1}));
      CHECK_FAILS(OptionError, "cannot lie between", parameters.change(free, {.lower = 3, .upper = 1}));
      parameters.change(bounded, {.lower = 30});
      CHECK_NEAR(parameters.get(bounded)[0], 30, 1e-12);
      CHECK_FAILS(OptionError, "has 1 entries", parameters.set(free, Numbers(2)));
    }
  }

  TEST_CASE("each epoch visits every row once, in a new order") {
    Parameters parameters(backend());
    Arena arena(backend());
    Numbers all(10);
    std::ranges::iota(all, 0);
    const Tensor data = arena.copy_of(all, {10}, DType::f64);
    Numbers seen;
    const auto loss = [&](const Batch& batch) {
      for (const double row : batch.take(data).read()) seen.push_back(row);
      return mean(batch.take(data));
    };
    const TrainingSummary summary = minimise(parameters, {loss, 10}, {.epochs = 2, .batch_size = 4});
    REQUIRE(seen.size() == 20);
    CHECK(std::ranges::is_permutation(std::span(seen).first(10), all));
    CHECK(std::ranges::is_permutation(std::span(seen).last(10), all));
    CHECK_FALSE(std::ranges::equal(std::span(seen).first(10), std::span(seen).last(10)));
    CHECK(error(summary.losses, Numbers{4.5, 4.5}) < 1e-15);
  }

  TEST_CASE("a failed factorisation undoes its epoch and raises the jitter") {
    const auto run = [](double least_eigenvalue, double jitter) {
      Parameters parameters(backend());
      const Parameter x = parameters.add("x", 1);
      const auto loss = [&](const Batch& batch) {
        const Var k = batch.tape.constant(least_eigenvalue);
        return square(batch.tape(x)) - gaussian_log_density(k, batch.jitter, batch.tape.constant(0));
      };
      const TrainingSummary summary =
          minimise(parameters, {loss, 3, jitter, true}, {.epochs = 4, .batch_size = 1});
      return Numbers{summary.jitter, parameters.get(x)[0], summary.losses[0]};
    };
    CHECK(error(run(-5e-4, 0), run(-5e-4, 1e-3)) < 1e-12);
    CHECK_NEAR(run(-5e-4, 0)[0], 1e-3, 1e-15);
    CHECK_FAILS(NumericalError, "not positive definite, even with 1e-01", run(-1, 0));
  }

  TEST_CASE("a loss that stops being finite is an error, and the parameters go back to before that epoch") {
    Parameters parameters(backend());
    const Parameter x = parameters.add("x", 0.5);
    const Objective objective{[&](const Batch& batch) { return log(batch.tape(x)); }, 2};
    CHECK_FAILS(NumericalError, "learning rate",
                minimise(parameters, objective, {.batch_size = 1, .learning_rate = 1}));
    CHECK(parameters.get(x) == Numbers{0.5});
  }

  TEST_CASE("a gradient that is not finite is named, even if a failed factorisation follows it") {
    for (const Index rows : {1, 3}) {
      Parameters parameters(backend());
      const Parameter x = parameters.add("x", 0);
      const auto loss = [&](const Batch& batch) {
        return log_determinant(cholesky(1 + sqrt(square(batch.tape(x)))));
      };
      CHECK_FAILS(NumericalError, "the gradient of 'x'",
                  minimise(parameters, {loss, rows}, {.epochs = 1, .batch_size = 1}));
      CHECK(parameters.get(x) == Numbers{0});
    }
  }

  TEST_CASE("after the first step, a step allocates no tensor memory") {
    const Dataset data = smooth_data(150);
    for (const ModelKind kind : all_models) {
      const Regressor regressor({data.x(), data.y}, quick(kind));
      Tape tape(regressor.parameters());
      std::vector<Index> reserved;
      for (int step = 0; step < 3; ++step) {
        tape.rewind();
        tape.backward(regressor.objective().loss({.tape = tape, .jitter = 1e-6}));
        reserved.push_back(tape.reserved_bytes());
      }
      CHECK(reserved.front() == reserved.back());
    }
  }
}

}  // namespace
}  // namespace tapegp::testing
