// The conformance suite's second half: a posterior's other answers must agree with its predictions.
#include "support.hpp"

namespace tapegp::testing {
namespace {

/// In units far from the standardised ones.
Dataset in_odd_units(Dataset data) {
  for (std::size_t i = 0; i < data.inputs.size(); ++i)
    data.inputs[i] = 5 + data.inputs[i] * (i % 2 == 0 ? 3 : 0.2);
  for (double& y : data.y) y = 100 + 7 * y;
  return data;
}

struct Fixture {
  Dataset data = in_odd_units(smooth_data(40));
  Dataset queries = in_odd_units(smooth_data(3, 2, 0.1, 2));
};

ModelOptions fixed_gp() {
  return {.model = ModelKind::gp,
          .kernel = matern52({.lengthscale = {3, 0.3}, .variance = {40}, .ard = true}),
          .parameters = {{"noise", {.value = {0.6}}}, {"mean", {.value = {101}}}},
          .training = {.epochs = 0},
          .device = device()};
}

TEST_SUITE("models") {
  TEST_CASE_FIXTURE(Fixture, "joint predictions and samples agree with marginal ones") {
    constexpr Index count = 20'000;
    for (const ModelKind kind : all_models) {
      INFO(name_of(kind));
      const Model model = train(data.x(), data.y, quick(kind));
      const Prediction p = model.predict(queries.x());
      const JointPrediction posterior = model.predict_jointly(queries.x());
      CHECK(error(posterior.mean, p.mean) < 1e-12);
      for (int i = 0; i < 3; ++i)
        CHECK_NEAR(posterior.latent_covariance.at(i * Index{4}), p.latent_sd[i] * p.latent_sd[i], 1e-9);

      for (const Given given : {Given::data, Given::nothing}) {
        const JointPrediction f = model.predict_jointly(queries.x(), given);
        const Numbers samples = model.sample(queries.x(), {.count = count, .given = given});
        CHECK(samples != model.sample(queries.x(), {.count = count, .given = given, .seed = 1}));
        const auto expected = [&](Index i, Index j) { return f.latent_covariance[3 * i + j]; };
        for (const Index j : {0, 1, 2}) {
          double mean = 0;
          double covariance = 0;
          for (Index s = 0; s < count; ++s) {
            mean += samples[3 * s + j] / count;
            covariance += (samples[3 * s] - f.mean[0]) * (samples[3 * s + j] - f.mean[j]) / count;
          }
          CHECK_NEAR(mean, f.mean[j], 4 * std::sqrt(expected(j, j) / count));
          CHECK_NEAR(covariance, expected(0, j), 4 * std::sqrt(2 * expected(0, 0) * expected(j, j) / count));
        }
      }
      CHECK(model.sample(row_major(Numbers(600, 5), 2)).size() == 300);  // a singular covariance
      CHECK(model.predict_jointly(queries.x().row_range(0, 0)).mean.empty());
    }
  }

  TEST_CASE_FIXTURE(Fixture, "gradients with respect to the query match central differences") {
    for (const ModelKind kind : all_models) {
      INFO(name_of(kind));
      ModelOptions options = quick(kind);
      options.kernel = matern52() + linear();
      options.mean = Mean::linear;
      const Model model = train(data.x(), data.y, options);
      PredictionGradients numeric;
      for (std::size_t k = 0; k < queries.inputs.size(); ++k) {
        const auto at = [&](double step) {
          Numbers moved = queries.inputs;
          moved[k] += step;
          return model.predict(row_major(moved, 2));
        };
        const Prediction above = at(1e-6);
        const Prediction below = at(-1e-6);
        numeric.mean.push_back((above.mean[k / 2] - below.mean[k / 2]) / 2e-6);
        numeric.variance.push_back((std::pow(above.sd[k / 2], 2) - std::pow(below.sd[k / 2], 2)) / 2e-6);
      }
      const PredictionGradients analytic = model.gradients(queries.x());
      CHECK(error(analytic.mean, numeric.mean) < 1e-6);
      CHECK(error(analytic.variance, numeric.variance) < 1e-6);
    }
  }

  TEST_CASE_FIXTURE(Fixture, "leave-one-out equals refitting without the row") {
    Numbers noise = normals(40);
    for (double& variance : noise) variance *= variance;
    const Prediction each = train({data.x(), data.y, noise}, fixed_gp()).leave_one_out();
    const Prediction first =
        train({data.x().row_range(1, 39), std::span(data.y).last(39), std::span(noise).last(39)}, fixed_gp())
            .predict(data.x().row_range(0, 1));
    CHECK(error(Numbers{each.mean[0], each.latent_sd[0], each.sd[0]},
                Numbers{first.mean[0], first.latent_sd[0], std::hypot(first.sd[0], std::sqrt(noise[0]))}) <
          1e-11);
  }

  TEST_CASE_FIXTURE(Fixture,
                    "adding rows equals conditioning on all of them, and leaves the old model as it was") {
    const auto rows = [&](Index first, Index count) {
      return Observations{data.x().row_range(first, count), std::span(data.y).subspan(first, count)};
    };
    const Model start = train(rows(0, 30), fixed_gp());
    const Numbers before = start.predict(queries.x()).mean;
    const Model grown = start.with_rows(rows(30, 1)).with_rows(rows(31, 9));
    const Model whole = train(rows(0, 40), fixed_gp());
    CHECK(grown.summary().rows == 40);
    CHECK(error(grown.predict(queries.x()).mean, whole.predict(queries.x()).mean) < 1e-12);
    CHECK(error(grown.predict(queries.x()).sd, whole.predict(queries.x()).sd) < 1e-11);
    CHECK(error(grown.leave_one_out().latent_sd, whole.leave_one_out().latent_sd) < 1e-11);
    CHECK_NEAR(grown.marginal_likelihood().data_fit, whole.marginal_likelihood().data_fit, 1e-9);
    CHECK_NEAR(grown.marginal_likelihood().complexity, whole.marginal_likelihood().complexity, 1e-9);
    CHECK(start.predict(queries.x()).mean == before);

    const Model neural = train(rows(0, 30), quick(ModelKind::ne_gp));
    CHECK_NEAR(neural.with_rows(rows(30, 1)).leave_one_out().mean[30], neural.predict(rows(30, 1).x).mean[0],
               1e-9);
  }

  TEST_CASE_FIXTURE(Fixture, "noise-free rows are interpolated, and the noise stays 0") {
    ModelOptions options = fixed_gp();
    options.parameters["noise"].value = {0};
    for (const Method method : {Method::adam, Method::lbfgs}) {
      options.training = {.epochs = 5, .method = method};
      const Model model = train(data.x(), data.y, options);
      CHECK(model.parameters().get("noise") == Numbers{0});
      CHECK(error(model.predict(data.x()).mean, data.y) < 1e-8);
    }
  }

  TEST_CASE_FIXTURE(Fixture, "rows with a large known noise count for little") {
    Numbers noise(40);
    noise[0] = 1e12;
    Dataset spoilt = data;
    spoilt.y[0] += 30;
    for (const ModelKind kind : {ModelKind::gp, ModelKind::svgp}) {
      ModelOptions options = fixed_gp();
      options.model = kind;
      options.training.epochs = 40;
      CHECK_NEAR(train({spoilt.x(), spoilt.y, noise}, options).predict(data.x()).mean[0], data.y[0], 3);
    }
    noise[1] = -1;
    CHECK_FAILS(InputError, "row 2 is -1", train({data.x(), data.y, noise}, fixed_gp()));
    CHECK_FAILS(InputError, "40 targets, but 3 noise", train({data.x(), data.y, Numbers(3)}, fixed_gp()));
  }

  TEST_CASE_FIXTURE(Fixture, "what only an exact GP has is refused for an SVGP") {
    const Model model = train(data.x(), data.y, quick(ModelKind::svgp));
    CHECK_FAILS(OptionError, "needs an exact GP", model.leave_one_out());
    CHECK_FAILS(OptionError, "needs an exact GP", model.marginal_likelihood());
    CHECK_FAILS(OptionError, "needs an exact GP", model.with_rows({data.x(), data.y}));
  }
}

}  // namespace
}  // namespace tapegp::testing
