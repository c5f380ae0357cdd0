// The default model on tables with skew, zeros, categories and dates.
#include <chrono>
#include <numeric>
#include <sstream>

#include <tapegp/data/level_effects.hpp>

#include "support.hpp"

namespace tapegp::testing {
namespace {

using Kinds = std::vector<ColumnKind>;
constexpr ColumnKind number = ColumnKind::number, category = ColumnKind::category, date = ColumnKind::time;

/// Fits on some rows, each given with its target last, and predicts 1,000 more.
struct Experiment {
  Experiment(Index rows, const Kinds& kinds, const std::function<Numbers()>& row,
             const ModelOptions& options = {})
      : model(fit(drawn(rows, kinds, row), options)),
        test(drawn(1000, kinds, row)),
        p(model.predict(test.x())),
        metrics(measure(test.y, p.mean, p.sd, p, 0.1)) {}

  static Dataset drawn(Index rows, const Kinds& kinds, const std::function<Numbers()>& row) {
    Dataset data{.columns = std::ssize(kinds), .kinds = kinds};
    for (Index i = 0; i < rows; ++i) {
      const Numbers values = row();
      data.inputs.insert(data.inputs.end(), values.begin(), values.end() - 1);
      data.y.push_back(values.back());
    }
    return data;
  }

  template <class Test>
  [[nodiscard]] double coverage_where(const Test& passes) const {
    Tally covered;
    for (const Index i : places_where(test.rows(), passes))
      covered.add(p.lower[i] <= test.y[i] && test.y[i] <= p.upper[i] ? 1 : 0);
    return covered.mean();
  }

  CalibratedModel model;
  Dataset test;
  CalibratedPrediction p;
  Metrics metrics;
};

double mean_of(const Numbers& values) { return Scaler::of(row_major(values, 1)).centre; }

TEST_SUITE("ordinary tables") {
  TEST_CASE("a skewed price has a true mean, even coverage, no negative end, and nothing that blows up") {
    Random r(1);
    const Experiment e(2400, {number, number}, [&] {
      const double u = r.normal(), v = r.normal();
      return Numbers{u, v, 200 * std::exp(u + 0.4 * v + 0.6 * r.normal())};
    });
    CHECK(e.model.model().summary().transform == Transform::log);
    CHECK(std::ranges::min(e.p.lower) >= 0);
    Numbers over_the_truth;  // a median would give 0.84
    for (Index i = 0; i < e.test.rows(); ++i)
      over_the_truth.push_back(e.p.mean[i] /
                               (200 * std::exp(e.test.x()(i, 0) + 0.4 * e.test.x()(i, 1) + 0.18)));
    CHECK_NEAR(mean_of(over_the_truth), 1, 0.07);
    for (const double side : {-1.0, 1.0})
      CHECK_NEAR(e.coverage_where([&](Index i) { return side * e.test.x()(i, 0) > 0.7; }), 0.9, 0.06);
    CHECK(e.model.predict(row_major(Numbers{1e6, 1e6}, 2)).mean[0] < 1000 * std::ranges::max(e.test.y));
  }

  TEST_CASE(
      "counts that are mostly 0 get whole ends, which agree with the quantiles and chances, and are saved") {
    Random r(2);
    const Experiment e(900, {number, category}, [&] {
      const double u = r.uniform(), kind = static_cast<double>(r.below(30));
      return Numbers{u, kind, r.uniform() < 0.8 * u * u ? 1 + std::floor(-3 * std::log(r.uniform())) : 0};
    });
    CHECK(e.coverage_where([](Index) { return true; }) > 0.88);
    const PredictOptions request{.sides = Sides::each, .quantiles = {0.95}, .thresholds = {0, 3}};
    const CalibratedPrediction p = e.model.predict(e.test.x(), request);
    CHECK(p.quantiles[0] == p.upper);
    CHECK_NEAR(mean_of(p.exceedances[0]), 0.8 / 3, 0.05);
    for (Index i = 0; i < e.test.rows(); ++i) {
      REQUIRE(
          (p.lower[i] >= 0 && p.lower[i] == std::round(p.lower[i]) && p.upper[i] == std::round(p.upper[i])));
      REQUIRE((p.upper[i] > 3 ? p.exceedances[1][i] > 0.04 : p.exceedances[1][i] < 0.06));
    }
    std::stringstream stream;
    save(stream, e.model);
    const CalibratedPrediction again = load_calibrated_model(stream).predict(e.test.x(), request);
    CHECK((again.mean == p.mean && again.upper == p.upper && again.exceedances == p.exceedances));
  }

  TEST_CASE("amounts that are mostly 0 get true chances, and ends near the amounts") {
    Random r(12);
    const Experiment e(600, {number},
                       [&] { return Numbers{r.uniform(), r.below(7) == 0 ? 50 + 100 * r.uniform() : 0}; });
    const CalibratedPrediction p = e.model.predict(e.test.x(), {.thresholds = {0, 1e-9, 40}});
    for (const Numbers& chances : p.exceedances) CHECK_NEAR(mean_of(chances), 1.0 / 7, 0.06);
    CHECK(mean_of(p.upper) < 170);
    CHECK_NEAR(mean_of(p.mean), 100.0 / 7, 4);
  }

  TEST_CASE("a labelled noisy minority is covered") {
    Random r(3);
    const Experiment e(1200, {number, category}, [&] {
      const double u = r.uniform(), rare = r.below(7) == 0 ? 1 : 0;
      return Numbers{u, rare, 10 * u + (rare > 0 ? 10 : 0.5) * r.normal()};
    });
    for (const double kind : {0.0, 1.0})
      CHECK_NEAR(e.coverage_where([&](Index i) { return e.test.x()(i, 1) == kind; }), 0.9, 0.07);
  }

  TEST_CASE("any model tells hundreds of levels apart, in a few columns") {
    const Numbers effects = normals(300, 7);
    for (const ModelKind kind : {ModelKind::automatic, ModelKind::gp, ModelKind::svgp}) {
      Random r(4);
      const Experiment e(1500, {category, number},
                         [&] {
                           const Index level = r.below(300);
                           const double u = r.uniform();
                           return Numbers{static_cast<double>(7 * level), u,
                                          effects[level] + u + 0.2 * r.normal()};
                         },
                         {.model = kind, .training = {.epochs = 20}});
      CHECK(e.metrics.rmse < 0.4);  // 1.02 with no levels
      CHECK(e.model.model().summary().columns == 2);
    }
  }

  TEST_CASE("a new level is near the others, though each of them is about equally well known") {
    Random r(13);
    const Numbers effects = normals(40, 9);
    Index row = 0;
    const Dataset data = Experiment::drawn(401, {category}, [&] {
      const Index level = row++ % 40;
      return Numbers{static_cast<double>(level), effects[level] + 0.1 * r.normal()};
    });
    const Model model = train(data.view(), {.model = ModelKind::gp, .kernel = linear()});
    CHECK_NEAR(model.predict(row_major(Numbers{new_category}, 1)).mean[0], mean_of(effects), 0.5);
  }

  TEST_CASE("a category has one length, and a kernel's columns count inputs") {
    Random r(5);
    const Dataset data = Experiment::drawn(80, {category, number}, [&] {
      return Numbers{static_cast<double>(r.below(6)), r.normal(), r.normal()};
    });
    ModelOptions options = quick(ModelKind::gp);
    options.kernel = rbf({.ard = true}) + on_columns({1}, periodic({.period = {2}}));
    const Model model = train(data.view(), options);
    CHECK(model.parameters().get("rbf.lengthscale").size() == 2);
    const Numbers slopes = model.gradients(row_major(Numbers{3, 0.2}, 2)).mean;
    const Numbers near = model.predict(row_major(Numbers{3, 0.2 - 1e-5, 3, 0.2 + 1e-5}, 2)).mean;
    CHECK(error(slopes, Numbers{0, (near[1] - near[0]) / 2e-5}) < 1e-6);
    std::stringstream stream;
    save(stream, model);
    CHECK(load_model(stream, {.device = device()}).predict(data.x()).mean == model.predict(data.x()).mean);
  }

  TEST_CASE("a rare level shrinks to the rest, and no row's own target reaches its effect") {
    Random r(6);
    Levels levels{.count = 202};
    Numbers y;
    const Numbers effects = normals(200, 8);
    for (Index i = 0; i < 1000; ++i) y.push_back(effects[levels.of_row.emplace_back(i % 200)] + r.normal());
    levels.of_row.resize(1050, 200);
    levels.of_row.push_back(201);
    y.resize(1051, 2);
    const LevelEffects found = LevelEffects::of({&levels, 1}, {nullptr, 1051}, y)[0];
    CHECK_NEAR(found.effects[200], 2, 0.06);
    CHECK_NEAR(found.effects[201], 1, 0.15);  // its one row counts as much as the prior
    CHECK((found.row_effects.back() == 0 && found.row_doubts.back() == 1));
  }

  TEST_CASE("a date gives its weekday, season and holidays, and a time its hour") {
    using namespace std::chrono;
    Random r(7);
    const Experiment daily(1100, {date}, [&] {
      const int day = 18'000 + static_cast<int>(r.below(2190));
      const bool is_holiday = year_month_day(sys_days(days(day))).day() == 25d;
      return Numbers{1.0 * day, (day % 7 == 3 ? 20 : 0) + 8 * std::sin(day / 58.13) + (is_holiday ? -15 : 0) +
                                    r.normal()};
    });
    CHECK(daily.metrics.rmse < 1.9);  // 2.9 with no holidays
    const Experiment hourly(400, {date}, [&] {
      const double time = 18'000 + 200 * r.uniform();
      return Numbers{time, 10 * std::abs(time - std::round(time)) + 0.3 * r.normal()};
    });
    CHECK(hourly.metrics.rmse < 0.4);
  }

  TEST_CASE("a plain trend goes on beyond the last row") {
    for (const ColumnKind kind : {number, date}) {
      Random r(8);
      const Experiment e(600, {kind, number}, [&] {
        const double t = 1000 * r.uniform(), u = r.normal();
        return Numbers{t, u, 50 + 0.1 * t + 3 * std::sin(2 * u) + 2 * r.normal()};
      });
      CHECK_NEAR(e.model.predict(row_major(Numbers{1500, 0}, 2)).mean[0], 200, 8);
    }
    Random r(8);
    const Experiment line(600, {number}, [&] {
      const double x = r.uniform();
      return Numbers{x, 10 * x + 0.5 * r.normal()};
    });
    CHECK_NEAR(line.model.predict(row_major(Numbers{3}, 1)).mean[0], 30, 1.5);
  }

  TEST_CASE("no network reads a row's target from its leave-one-out mean") {
    Random r(11);
    // The linear model is a constant here, and so nearly is the GP on the second table.
    for (const double height : {10.0, 0.0}) {
      const Experiment e(300, {number}, [&] {
        const double u = r.uniform();
        return Numbers{u, height * std::cos(6.283 * u) + r.normal()};
      });
      CHECK(e.metrics.rmse < 1.08);
      for (const Trial& trial : e.model.model().summary().trials) CHECK(trial.error > 0.95);
    }
  }

  TEST_CASE("many weak inputs are as good as a linear model makes them") {
    Random r(9);
    const Experiment e(240, Kinds(30, number), [&] {
      Numbers row;
      while (row.size() < 30) row.push_back(r.normal());
      row.push_back(std::reduce(row.begin(), row.end()) / 8 + r.normal());
      return row;
    });
    CHECK(e.metrics.rmse < 1.11);  // least squares gives 1.07, and a constant 1.21
  }
}

TEST_SUITE("default model") {
  TEST_CASE("the guarantee holds through the scale, limits, networks and stack") {
    const char* const asked = std::getenv("TAPEGP_TEST_TRIALS");
    const long trials = (asked != nullptr ? std::strtol(asked, nullptr, 10) : 100) / 12;
    Random r(10);
    const auto row = [&] {
      const double u = r.normal(), kind = static_cast<double>(r.below(3));
      return Numbers{u, kind, r.below(8) == 0 ? 0 : std::exp(u + (0.2 + 0.3 * kind) * r.normal())};
    };
    std::array<Tally, 2> covered;
    Index stacks = 0;
    for (long trial = 0; trial < trials; ++trial) {
      const CalibrationOptions calibration{.method = trial % 2 == 0 ? std::optional(Conformal::split)
                                                                    : std::nullopt};
      const CalibratedModel model =
          fit(Experiment::drawn(96, {number, category}, row), {.threads = 1}, calibration);
      const Dataset test = Experiment::drawn(200, {number, category}, row);
      covered.at(trial % 2).add(measure(test.y, model.predict(test.x(), {.alpha = 0.4}), 0.4).coverage);
      stacks += model.model().summary().trials[0].weight == 0 ? 1 : 0;
    }
    MESSAGE(stacks, " stacks in ", trials, " fits; coverage ", covered[0].mean(), " and ", covered[1].mean());
    CHECK(3 * stacks > trials);  // else it would not be the stack that is tested
    // With 24 rows it is exactly 0.6, but for the zeros that an end on the limit takes in.
    for (const Tally& method : covered)
      CHECK((method.mean() >= 0.6 - method.margin() && method.mean() <= 0.66 + method.margin()));
  }
}

}  // namespace
}  // namespace tapegp::testing
