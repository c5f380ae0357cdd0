// Blocks, neighbours, uneven noise, full conformal prediction, and the default model that combines them.
#include <numeric>

#include <tapegp/data/partition.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>
#include <tapegp/models/inference/global_posterior.hpp>
#include <tapegp/models/inference/neighbourhood.hpp>
#include <tapegp/tasks/fit/full_conformal.hpp>

#include "support.hpp"

namespace tapegp::testing {
namespace {

/// The noise is ten times as large where x₀ > 0.
Dataset uneven_data(Index rows, std::uint64_t seed = 1) {
  Dataset data = smooth_data(rows, 1, 0, seed);
  const Numbers noise = normals(rows, seed + 1000);
  for (Index i = 0; i < rows; ++i) data.y[i] += (data.inputs[i] > 0 ? 0.5 : 0.05) * noise[i];
  return data;
}

IntervalMetrics tested(const CalibratedModel& model, const Dataset& test) {
  return measure(test.y, model.predict(test.x()), 0.1);
}

CalibratedModel fit_default(const Dataset& data) { return fit(data.x(), data.y, {.device = device()}); }

TEST_SUITE("local") {
  TEST_CASE("a local GP with every row for a neighbour is the exact GP") {
    const Dataset data = smooth_data(30);
    const Numbers noise(30, 0.01);
    ModelOptions options = quick(ModelKind::gp);
    options.kernel = rational_quadratic() * periodic() + linear();
    options.mean = Mean::linear;
    const Model exact = train({data.x(), data.y, noise}, options);
    options.model = ModelKind::local_gp;
    options.local.neighbours = 99;
    const Model local = train({data.x(), data.y, noise}, options);
    const Dataset queries = smooth_data(50, 2, 0, 2);
    CHECK(error(local.predict(queries.x()).mean, exact.predict(queries.x()).mean) < 1e-9);
    CHECK(error(local.predict(queries.x()).sd, exact.predict(queries.x()).sd) < 1e-9);
    CHECK(error(local.leave_one_out().mean, exact.leave_one_out().mean) < 1e-9);
    CHECK(error(local.leave_one_out().sd, exact.leave_one_out().sd) < 1e-9);
    CHECK_FAILS(OptionError, "one posterior", local.sample(queries.x()));
  }

  TEST_CASE("blocks and neighbours follow the learnt lengthscales") {
    Dataset data = smooth_data(600, 4, 0.01);
    for (Index i = 0; i < data.rows(); ++i) data.y[i] = std::sin(4 * data.x()(i, 2));
    ModelOptions options = quick(ModelKind::local_gp);
    options.local = {.neighbours = 8, .block_size = 50, .blocks = 6};
    options.training.epochs = 45;
    const Model model = train(data.x(), data.y, options);
    CHECK(model.summary().training.blocks == 6);
    CHECK(model.summary().training.batch_size == 50);
    CHECK_NEAR(model.predict(row_major(Numbers{3, -3, 0.3, 3}, 4)).mean[0], std::sin(1.2), 0.01);
  }

  TEST_CASE("blocks are compact, equal and disjoint") {
    const Numbers points{5, 0, 9, 1, 4, 8, 20};
    std::vector<Index> rows =
        compact_blocks(row_major(points, 1), Numbers{1}, 3, std::vector<Index>{0, 1, 2});
    REQUIRE(rows.size() == 6);
    CHECK(std::ranges::is_permutation(std::span(rows).first(2), std::array{1, 3}));
    CHECK(std::ranges::is_permutation(std::span(rows).subspan(2, 2), std::array{0, 4}));
  }

  TEST_CASE("the gradient of the loss on blocks, with a warp, a noise head and a prior") {
    const Dataset data = smooth_data(12);
    for (const ModelKind kind : {ModelKind::local_gp, ModelKind::ne_gp}) {
      ModelOptions options = quick(kind);
      options.mlp.activation = Activation::silu;
      options.warp = options.noise.head = true;
      options.prior_weight = 1;
      Regressor regressor({data.x(), data.y}, options);
      regressor.parameters().set(regressor.parameters().find("noise"), Numbers{0.5});
      Arena arena(backend());
      const Objective objective = regressor.objective(row_indices(arena, Random(1).permutation(12), 3));
      CHECK(
          check_gradient(regressor.parameters(), [&](Tape& tape) { return objective.loss({tape}); }).passed);
    }
  }

  TEST_CASE(
      "a noise head and a local scale each follow uneven noise, and the scale leaves even noise alone") {
    const Dataset data = uneven_data(300);
    for (const auto& [kind, noise] : {std::pair<ModelKind, NoiseOptions>(ModelKind::svgp, {.head = true}),
                                      {ModelKind::ne_svgp, {.head = true}},
                                      {ModelKind::svgp, {.local_scale = true}},
                                      {ModelKind::local_gp, {.local_scale = true}}}) {
      ModelOptions options = quick(kind);
      options.mlp.dropout = 0;
      options.noise = noise;
      options.training = {.epochs = 100,
                          .batch_size = kind == ModelKind::svgp || kind == ModelKind::ne_svgp ? 50 : 0};
      const Numbers sd = train(data.x(), data.y, options).predict(row_major(Numbers{-1, 1}, 1)).sd;
      CHECK(sd[1] > 3 * sd[0]);
    }
    const Dataset even = smooth_data(300);
    CHECK(error(LocalScale(even.x(), normals(300, 7), Numbers(300), Numbers(300, 1), {device()})
                    .factors(even.x(), Numbers(300), Numbers(300, 1)),
                Numbers(300, 1)) < 0.1);
  }

  TEST_CASE("full conformal intervals end where brute-force refits say") {
    const Dataset training = uneven_data(80);
    Dataset held_out = uneven_data(19, 2);
    held_out.y[3] += 4;
    held_out.y[4] -= 9;
    for (const bool scaled : {false, true}) {
      ModelOptions options = quick(ModelKind::gp);
      options.noise.local_scale = scaled;
      const Model model = train(training.x(), training.y, options);
      options.noise.local_scale = false;
      const Model unscaled = train(training.x(), training.y, options);
      const auto accepts = [&](double x, double y, Index rank) {
        Dataset rows = held_out;
        rows.append({{x}, {y}, 1});
        const Prediction p = unscaled.predict(rows.x());
        const Numbers scaled_sd = model.predict(rows.x()).sd;
        Numbers clipped;
        for (Index i = 0; i < 20; ++i) {
          rows.y[i] = std::lerp(p.mean[i], rows.y[i], p.sd[i] / scaled_sd[i]);
          clipped.push_back(std::clamp(rows.y[i], p.mean[i] - 5 * p.sd[i], p.mean[i] + 5 * p.sd[i]));
        }
        const Prediction left_out = unscaled.with_rows({rows.x(), clipped}).leave_one_out();
        const auto score = [&](Index i) {
          return std::abs(rows.y[i] - left_out.mean[80 + i]) / left_out.sd[80 + i];
        };
        Index smaller = 0;
        for (Index i = 0; i < 19; ++i) smaller += score(i) < score(19) ? 1 : 0;
        return smaller < rank;
      };
      CHECK((model.predict(training.x()).sd != unscaled.predict(training.x()).sd) == scaled);
      const Numbers queries{-4, -0.5, held_out.inputs[0], 1.5};
      const std::vector<CalibratedPrediction> levels =
          FullConformal(model, held_out)
              .predict(row_major(queries, 1), std::vector<PredictOptions>{{0.1}, {0.5}, {0.01}}, 0, {});
      for (const auto& [level, rank] : {std::pair(0, 18), {1, 10}}) {
        for (std::size_t i = 0; i < queries.size(); ++i) {
          CHECK(accepts(queries[i], levels[level].lower[i] + 1e-7, rank));
          CHECK(accepts(queries[i], levels[level].upper[i] - 1e-7, rank));
          CHECK_FALSE(accepts(queries[i], levels[level].lower[i] - 1e-7, rank));
          CHECK_FALSE(accepts(queries[i], levels[level].upper[i] + 1e-7, rank));
        }
      }
      CHECK(std::isinf(levels[2].upper[0]));
    }
    CHECK_FAILS(OptionError, "needs gp or ne-gp",
                fit(training.x(), training.y, quick(ModelKind::svgp), {.method = Conformal::full}));
  }
}

// These take the same ops through many more steps, so one backend and instruction set is enough.
TEST_SUITE("default model") {
  TEST_CASE("over thousands of small, heavy-tailed, unevenly noisy sets, it covers k / (n + 1)") {
    const char* const asked = std::getenv("TAPEGP_TEST_TRIALS");
    const int trials = asked == nullptr ? 2000 : std::stoi(asked);
    Random random(1);
    const auto draw = [&](Index rows) {
      Dataset data{.columns = 1};
      for (Index i = 0; i < rows; ++i) {
        const double x = data.inputs.emplace_back(random.normal());
        data.y.push_back(std::sin(2 * x) + (0.02 + 0.2 * std::abs(x + 1)) * random.normal() /
                                               std::hypot(random.normal(), random.normal()));
      }
      return data;
    };
    Numbers coverages;

    for (int trial = 0; trial < trials; ++trial) {
      const CalibrationOptions calibration{.method = trial % 4 == 0 ? std::optional(Conformal::split)
                                                                    : std::nullopt};
      const CalibratedModel model = fit(Split{draw(10 + random.below(40)), draw(14), {}, true},
                                        {.training = {.epochs = 15}, .threads = 1}, calibration);
      coverages.push_back(tested(model, draw(30)).coverage);
    }
    const Scaler spread = Scaler::of(row_major(coverages, 1));
    MESSAGE("coverage ", spread.centre, " ± ", spread.scale / std::sqrt(trials));
    CHECK_NEAR(spread.centre, 14.0 / 15, 3 * spread.scale / std::sqrt(trials));
  }

  TEST_CASE("it trains on surplus calibration rows, and learns nothing from the targets of the rest") {
    Split split{uneven_data(60), uneven_data(340, 2), {}, true};
    const ModelOptions plain{.transform = Transform::none};  // so that its GP shows which targets it had
    const CalibratedModel first = fit(split, plain);
    CHECK(first.model().summary().rows == 100);
    CHECK(first.calibration_rows() == 300);
    const Regressor& regressor = *first.model().component()->first_gp().regressor;
    Tape tape(regressor.parameters());
    const Numbers trained_on = regressor.training_rows(tape).y.read();
    const Scaler target = regressor.target_scaler();
    for (double& y : split.calibration.y) {
      const auto is_it = [&](double standard) {
        return std::abs(target.centre + target.scale * standard - y) < 1e-12;
      };
      y += std::ranges::any_of(trained_on, is_it) ? 0 : 5;
    }
    const Prediction after = fit(split, plain).model().predict(split.train.x());
    CHECK(after.mean == first.model().predict(split.train.x()).mean);
    CHECK(after.sd == first.model().predict(split.train.x()).sd);
  }

  TEST_CASE("it beats a constant on 20 rows, 500 inputs, and skewed or mostly zero targets") {
    const auto same = [](double y) { return y; };
    for (const auto& [rows, columns, shape] : {std::tuple<Index, Index, double (*)(double)>(20, 1, same),
                                               {160, 500, same},
                                               {200, 2, [](double y) { return std::exp(2 * y); }},
                                               {200, 2, [](double y) { return std::max(0.0, y - 0.8); }}}) {
      Dataset data = smooth_data(rows, columns);
      Dataset test = smooth_data(100, columns, 0.1, 2);
      for (Dataset* part : {&data, &test}) std::ranges::transform(part->y, part->y.begin(), shape);
      const CalibratedModel model = fit_default(data);
      const CalibratedPrediction p = model.predict(test.x());
      const Metrics metrics = measure(test.y, p.mean, p.sd, p, 0.1);
      CHECK(metrics.r2.value_or(0) > 0.6);
      CHECK(std::isfinite(metrics.conformal.width));
      CHECK(model.model().summary().outliers.empty());
    }
  }

  TEST_CASE("it does not bend the inputs of a kernel that it is given") {
    Dataset data = smooth_data(60, 1);
    for (Index i = 0; i < 60; ++i) data.y[i] = std::sin(6 * data.inputs[i]);
    CHECK_NEAR(train(data.x(), data.y, {.kernel = periodic({.period = {1.05}})})
                   .predict(row_major(Numbers{20}, 1))
                   .mean[0],
               std::sin(120), 0.05);
  }

  TEST_CASE("on pure noise it is all but constant, and with no noise it is nearly exact") {
    Dataset noise = smooth_data(120, 20);
    noise.y = normals(120, 5);
    const Numbers means = fit_default(noise).model().predict(smooth_data(200, 20, 0, 2).x()).mean;
    CHECK(Scaler::of(row_major(means, 1)).scale < 0.15);  // which adds 1% to the error
    CHECK(tested(fit_default(smooth_data(160, 2, 0)), smooth_data(100, 2, 0, 2)).width < 0.01);
  }

  TEST_CASE("gross outliers do not widen its intervals, wherever they fall") {
    const Split clean{smooth_data(150), smooth_data(60, 2, 0.1, 2), smooth_data(100, 2, 0.1, 3), true};
    const double usual = tested(fit(clean), clean.test).width;
    for (const auto part : {&Split::train, &Split::calibration}) {
      Split spoilt = clean;
      (spoilt.*part).y[7] = 1e4;
      (spoilt.*part).inputs[30] = -1e6;
      CHECK(tested(fit(spoilt), clean.test).width < 1.3 * usual);
    }
  }

  TEST_CASE("it names typing errors and sets them aside, with or without noise, unless told not to") {
    for (const double noise : {0.1, 0.0}) {
      Dataset data = smooth_data(150, 2, noise);
      Dataset test = smooth_data(100, 2, 0, 2);
      for (Dataset* part : {&data, &test}) std::ranges::for_each(part->y, [](double& y) { y += 5; });
      for (const Index row : {3, 40, 77}) data.y[row] *= 1000;
      const Model model = train(data.x(), data.y);
      std::vector<Index> named;
      for (const Outlier& outlier : model.summary().outliers) named.push_back(outlier.row);
      CHECK(named == std::vector<Index>{4, 41, 78});
      CHECK(error(model.predict(test.x()).mean, test.y) < 0.06);
      CHECK(train(data.x(), data.y, {.keep_outliers = true}).summary().outliers.empty());
    }
  }

  TEST_CASE("it sets aside no simulator's peak, heavy tail or rare kind of row") {
    Random random(1);
    using Target = std::function<double(double, double)>;
    const Target peak = [](double u, double v) {
      return std::exp(-(std::pow(u - 0.5, 2) + std::pow(v - 0.5, 2)) / 0.01) + u / 10;
    };
    const Target bill = [&](double u, double) { return std::exp(u + 2 * random.normal()); };
    const Target rare = [&](double u, double v) { return (u > 0.94 ? 200 : 10 * v) + random.normal(); };
    for (const auto& [target, rows] : {std::pair(peak, 30), {bill, 120}, {rare, 120}}) {
      for (int trial = 0; trial < 8; ++trial) {
        Dataset data{.columns = 2};
        for (int i = 0; i < rows; ++i) {
          const double u = data.inputs.emplace_back((i + 0.5) / rows);
          data.y.push_back(target(u, data.inputs.emplace_back(random.uniform())));
        }
        CHECK(train(data.x(), data.y).summary().outliers.empty());
      }
    }
  }

  TEST_CASE("it blends in a network where that helps, and saves the blend") {
    Dataset data = smooth_data(1700, 6, 0);
    for (Index i = 0; i < data.rows(); ++i)
      data.y[i] = std::sin(std::reduce(&data.inputs[6 * i], &data.inputs[6 * i] + 6));
    const Model model = train(data.x(), data.y, {.training = {.epochs = 3}});
    CHECK(model.summary().choice.find("network") != std::string::npos);
    const TemporaryFile file;
    save(file.path, model);
    const MatrixView some = data.x().row_range(0, 10);
    CHECK(load_model(file.path).predict(some).sd == model.predict(some).sd);
  }

  TEST_CASE("it stops when told") {
    const Dataset data = smooth_data(100);
    CHECK(train(data.x(), data.y, {.training = {.progress = [](const Progress&) { return false; }}})
              .summary()
              .training.stop_reason == StopReason::cancelled);
  }
}

}  // namespace
}  // namespace tapegp::testing
