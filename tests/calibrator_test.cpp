// The calibrators' known answers, their agreement with MAPIE and crepes, and their use with our models.
#include <nlohmann/json.hpp>

#include <numbers>
#include <numeric>

#include "support.hpp"

namespace tapegp::testing {
namespace {

Numbers counted_to(Index last) {
  Numbers values(last);
  std::ranges::iota(values, 1);
  return values;
}

CalibratedModel reloaded(const CalibratedModel& model) {
  const TemporaryFile file;
  save(file.path, model);
  return load_calibrated_model(file.path, {.device = device()});
}

TEST_SUITE("calibrators") {
  TEST_CASE("a tiny or unseen group is unbounded, and named") {
    Numbers y = counted_to(19);
    y.insert(y.end(), {1, 2, 3});
    std::vector<Index> groups(22, 1);
    std::fill_n(groups.begin(), 19, 0);
    const std::vector<std::string> names{"A", "B", "C"};
    const SplitConformal calibration(y, {.mean = Numbers(22), .groups = {groups}}, Score::absolute);
    const Intervals found =
        calibration.intervals({.mean = Numbers(3), .groups = {std::vector<Index>{0, 1, 2}, names}});
    CHECK_NEAR(found.upper[0], 18, 1e-9);
    CHECK((std::isinf(found.upper[1]) && std::isinf(found.lower[2])));
    CHECK(
        found.warning.find("'B', bounded intervals at alpha 0.1 need 9 calibration rows, but there are 3") !=
        std::string::npos);
    CHECK(found.warning.find("'C'") != std::string::npos);
    CHECK_FAILS(InputError, "as many groups", calibration.intervals({Numbers(3)}));
  }

  TEST_CASE("predicted quantiles that would cross meet in the middle") {
    const Numbers y{3, 2.8, 2.6, 2.4, 2.2, 2, 1.8, 1.5, 1};
    const Intervals found = SplitConformal(y, {.lower = Numbers(9), .upper = Numbers(9, 10)}, Score::quantile)
                                .intervals({.lower = Numbers{0, 4}, .upper = Numbers{10, 6}}, {.alpha = 0.2});
    CHECK(error(found.lower, Numbers{1.5, 5}) < 1e-9);
    CHECK(error(found.upper, Numbers{8.5, 5}) < 1e-9);
  }

  TEST_CASE("weighted quantiles match their definition") {
    Random random(1);
    for (int trial = 0; trial < 300; ++trial) {
      const Index n = 1 + random.below(40);
      Numbers scores, weights;
      for (Index i = 0; i < n; ++i) {
        scores.push_back(static_cast<double>(random.below(10)));
        weights.push_back(i == 0 ? 1 : static_cast<double>(random.below(3)) * random.uniform());
      }
      const double alpha = random.uniform(), own = random.uniform();
      double expected = std::numeric_limits<double>::infinity();
      for (const double q : scores) {
        double within = 0;
        for (Index i = 0; i < n; ++i) within += scores[i] <= q ? weights[i] : 0;
        if (within >= (1 - alpha) * std::reduce(weights.begin(), weights.end(), own))
          expected = std::min(expected, q);
      }
      CHECK(ConformalQuantiles(scores, weights).at(alpha, own) == expected);
    }
    for (const double weight : {1e-300, 0.1, 1e307})
      CHECK(ConformalQuantiles(counted_to(99), Numbers(99, weight)).at(0.45, weight) == 55);
  }

  TEST_CASE("selection among many scores agrees with sorting, whatever their order") {
    constexpr Index n = 70'000;
    for (const Index period : {1, 2, 8, 64}) {
      Numbers scores = normals(n);
      for (Index i = 0; i < n; ++i)
        scores[i] = period == 1 ? std::round(scores[i]) : scores[i] + static_cast<double>(9 * (i % period));
      for (const double alpha : {1e-4, 0.1, 0.5, 0.9999})
        CHECK(conformal_quantile(scores, alpha) == ConformalQuantiles(scores).at(alpha));
    }
  }

  TEST_CASE("bad or overwhelming weights are refused, or unbounded") {
    const auto with = [](const Numbers& weights) {
      return SplitConformal(counted_to(19), {.mean = Numbers(19), .weights = weights}, Score::absolute);
    };
    CHECK_FAILS(InputError, "weight of 0", with(Numbers(19)));
    CHECK_FAILS(InputError, "weight of row 1 is -1", with(Numbers(19, -1)));
    CHECK_FAILS(InputError, "as many weights", with(Numbers(19, 1)).intervals({Numbers(1)}));
    const Intervals found = with(Numbers(19, 1)).intervals({.mean = Numbers(2), .weights = Numbers{1, 3}});
    CHECK_NEAR(found.upper[0], 18, 1e-9);
    CHECK(std::isinf(found.upper[1]));
    CHECK(found.warning.find("weigh more") != std::string::npos);
  }

  TEST_CASE("the adaptive level follows its rule, across a save and load") {
    OnlineConformal online(counted_to(19), {Numbers(19)}, {Online::aci, 0.1, Score::absolute, 0.05});
    for (const auto& [y, level, q] :
         {std::tuple(1.0, 0.1, 18.0), {30, 0.105, 18}, {30, 0.06, 19}, {30, 0.015, HUGE_VAL}}) {
      CHECK_NEAR(online.level(), level, 1e-12);
      CHECK(online.quantile() == q);
      online.update(y, 0, 1, online.predict(0));
      const TemporaryFile file;
      save(file.path, online);
      online = load_online_conformal(file.path);
      CHECK_FAILS(InputError, "not a model", load_model(file.path));
    }
  }

  TEST_CASE("online calibration stays bounded on exact predictions, and is unbounded on too few scores") {
    for (const Online method : {Online::aci, Online::pid}) {
      for (const double level : {0.0, 5.0}) {
        const Numbers exact(500, level);
        CHECK(measure(exact,
                      OnlineConformal(exact, {exact}, {method, 0.1, Score::absolute}).run(exact, {exact}),
                      0.1)
                  .width < 1e-12);
      }
      const Intervals early = OnlineConformal(counted_to(2), {Numbers(2)}, {method, 0.1, Score::absolute})
                                  .run(Numbers(1), {Numbers(1)});
      CHECK((std::isinf(early.upper[0]) && early.warning.contains("need 9")));
      CHECK_FAILS(OptionError, "window is too short",
                  OnlineConformal({{.method = method, .window = 3}, counted_to(19)}));
    }
  }

  TEST_CASE("CV+ scales each score by its own fold's sd") {
    const CrossConformal cross(
        Numbers{1, 4, -3, 8},
        {.mean = Numbers(4), .sd = Numbers{1, 2, 1, 2}, .groups = {std::vector<Index>{0, 0, 1, 1}}});
    const Numbers values{10, 20, 1, 3};
    const auto one = [&](std::size_t i) { return std::span(values).subspan(i, 1); };
    const Intervals found =
        cross.intervals(std::vector<Predicted>{{one(0), one(2)}, {one(1), one(3)}}, {.alpha = 0.4});
    CHECK(error(Numbers{found.lower[0], found.upper[0]}, Numbers{8, 29}) <
          1e-12);  // of 8, 8, 9, 11 and of 11, 12, 29, 32
  }

  TEST_CASE("a learnt shift with no overlap is unbounded, however many rows calibrate") {
    const Numbers old_rows = normals(100'000), new_rows{8};
    Numbers far = normals(500, 2);
    for (double& x : far) x += 8;
    const DensityRatio ratio(row_major(old_rows, 1).row_range(0, 500), row_major(far, 1));
    const ScorePools pools(old_rows, {.weights = ratio.weights(row_major(old_rows, 1))});
    std::string warning;
    CHECK(
        std::isinf(pools.quantiles(0.1, 1, {.weights = ratio.weights(row_major(new_rows, 1))}, warning)[0]));
  }

  TEST_CASE("a controller resumes where it was saved") {
    const Numbers y = normals(200), zeros(200);
    const auto fresh = [&] {
      return OnlineConformal(normals(50, 2), {Numbers(50)}, {.score = Score::absolute, .window = 70});
    };
    OnlineConformal first = fresh();
    (void)first.run(std::span(y).first(100), {Numbers(100)});
    const TemporaryFile file;
    save(file.path, first);
    const Numbers whole = fresh().run(y, {zeros}).upper;
    CHECK(load_online_conformal(file.path).run(std::span(y).last(100), {Numbers(100)}).upper ==
          Numbers(whole.begin() + 100, whole.end()));
  }

  TEST_CASE("MAPIE and crepes give the same numbers") {
    const auto peer =
        nlohmann::json::parse(contents_of("reference/conformal.json")).get<std::map<std::string, Numbers>>();
    const auto same = [&](const Numbers& ours, const std::string& key) {
      CHECK_MESSAGE(error(ours, peer.at(key)) < 1e-9, key);
    };
    const auto same_ends = [&](const Intervals& ours, const std::string& key) {
      same(ours.lower, key + " lower");
      same(ours.upper, key + " upper");
    };
    const auto codes = [&](const char* key) {
      return std::vector<Index>(peer.at(key).begin(), peer.at(key).end());
    };
    const Numbers& y = peer.at("y");
    const Numbers& new_y = peer.at("new y");
    const Predicted old_rows{peer.at("mean"), peer.at("sd")},
        new_rows{peer.at("new mean"), peer.at("new sd")};
    const SplitConformal absolute(y, old_rows, Score::absolute), normalized(y, old_rows);
    same_ends(absolute.intervals(new_rows), "MAPIE split");
    same_ends(absolute.intervals(new_rows, {.sides = Sides::each}), "MAPIE tails");
    same_ends(normalized.intervals(new_rows), "crepes normalized");
    same(normalized.p_values(new_y, new_rows), "crepes p-values");
    same_ends(SplitConformal(y, {.mean = old_rows.mean, .sd = old_rows.sd, .groups = {codes("groups")}})
                  .intervals({.mean = new_rows.mean, .sd = new_rows.sd, .groups = {codes("new groups")}}),
              "crepes grouped");
    const Intervals distribution =
        normalized.intervals(new_rows, {.quantiles = {0.15, 0.85}, .thresholds = {0.5}});
    same_ends({distribution.quantiles[0], distribution.quantiles[1]}, "crepes percentiles");
    same(distribution.exceedances[0], "crepes exceedance");
    same_ends(SplitConformal(y, {.lower = peer.at("lower"), .upper = peer.at("upper")}, Score::quantile)
                  .intervals({.lower = peer.at("new lower"), .upper = peer.at("new upper")}),
              "MAPIE quantile");
    std::vector<Predicted> by_fold;
    for (const char* key : {"fold 0", "fold 1", "fold 2"}) by_fold.push_back({peer.at(key)});
    same_ends(CrossConformal(y, {.mean = peer.at("out of fold"), .groups = {codes("folds")}}, Score::absolute)
                  .intervals(by_fold),
              "MAPIE cv+");
    same_ends(
        OnlineConformal(y, old_rows, {Online::aci, 0.1, Score::normalized, 0, 1000}).run(new_y, new_rows),
        "crepes online");
    same_ends(OnlineConformal(y, old_rows, {Online::aci, 0.1, Score::absolute, 0.011}).run(new_y, new_rows),
              "MAPIE aci");
    same(log_martingale(peer.at("crepes p-values"), {0.01}, {-1, -0.5, 0, 0.5, 1}), "crepes martingale");
  }

  TEST_CASE("diagnostics") {
    const Intervals ends{{0, 0, 0, 0}, {2, 2, 4, 4}};
    const Numbers y{1, 3, -1, 2};
    CHECK_NEAR(measure(y, ends, 0.2).interval_score, 3 + 10 * 0.5, 1e-12);
    const std::vector<Slice> slices = measure_by_width(Numbers{1, 3, 1, 2}, ends, 0.2, 2);
    REQUIRE(slices.size() == 2);
    CHECK((slices[0].name == "up to 2" && slices[0].metrics.coverage == 0.5 &&
           slices[1].metrics.coverage == 1));
  }

  TEST_CASE("unusual inputs are found, though each value is usual by itself") {
    const auto near_line = [](Index rows, std::uint64_t seed) {
      Numbers x = normals(2 * rows, seed);
      for (Index i = 0; i < rows; ++i) x[2 * i + 1] = 1000 * (x[2 * i] + 0.1 * x[2 * i + 1]);
      return x;
    };
    const Novelty novelty(row_major(near_line(500, 1), 2));
    Numbers fresh = near_line(20, 3);
    std::tie(fresh[0], fresh[1]) = std::pair(1.5, -1500);
    const Anomalies found =
        find_anomalies(novelty.scores(row_major(near_line(500, 2), 2)), novelty.scores(row_major(fresh, 2)));
    CHECK((found.flagged[0] == 1 && std::ranges::count(found.flagged, 1) == 1));
  }

  TEST_CASE("every calibration of our models answers every request, and is saved whole") {
    const Dataset data = smooth_data(160), more = smooth_data(1000, 2, 0.1, 2);
    std::vector<Index> to_the_right;
    for (Index i = 0; to_the_right.size() < 300; ++i) {
      if (more.x()(i, 0) > 0) to_the_right.push_back(i);
    }
    const Dataset usual = smooth_data(300, 2, 0.1, 3), shifted = more.take(to_the_right);
    const PredictOptions request{
        .alpha = 0.2, .sides = Sides::each, .quantiles = {0.1, 0.5}, .thresholds = {-10, 0}};
    for (const CalibrationOptions& calibration :
         std::vector<CalibrationOptions>{{.share = 0.5, .method = Conformal::full},
                                         {.method = Conformal::cross, .folds = 3},
                                         {.share = 0.5, .score = Score::quantile},
                                         {.share = 0.5, .bins = 2},
                                         {.share = 0.5, .shifted = shifted.x()}}) {
      const Dataset& test = calibration.shifted.rows > 0 ? shifted : usual;
      const CalibratedModel model = fit(data, quick(ModelKind::gp), calibration);
      const CalibratedPrediction p = model.predict(test.x(), request);
      CHECK_NEAR(measure(test.y, p, 0.2).coverage, 0.82, 0.15);
      CHECK_NEAR(measure(test.y, {p.quantiles[0], p.quantiles[1]}, 0.2).coverage, 0.4, 0.2);
      CHECK(measure(test.y, p, 0.2).unbounded < 0.1);
      for (Index i = 0; i < 300; ++i) {
        if (std::isinf(p.lower[i])) continue;
        CHECK(p.exceedances[0][i] > 0.9);
        CHECK((std::abs(p.exceedances[1][i] - 0.5) < 0.1 ||
               (p.exceedances[1][i] > 0.5) == (p.quantiles[1][i] > 0)));
      }
      const CalibratedPrediction again = reloaded(model).predict(test.x(), request);
      CHECK((again.lower == p.lower && again.quantiles == p.quantiles && again.exceedances == p.exceedances));
    }
    Dataset grouped = data;
    for (Index i = 0; i < 160; ++i) grouped.groups.push_back(i % 2);
    const CalibratedModel model = reloaded(fit(grouped, quick(ModelKind::gp)));
    const Intervals found = model.predict(usual.x().row_range(0, 2), {}, {std::vector<Index>{1, 2}});
    CHECK((std::isfinite(found.upper[0]) && std::isinf(found.upper[1])));
  }

  TEST_CASE("an ordinal model learns uneven cuts") {
    const auto graded = [](Index rows, std::uint64_t seed) {
      Dataset data = smooth_data(rows, 2, 0.1, seed);
      for (double& y : data.y) y = y < -0.8 ? 1 : y < 0.6 ? 2 : y < 1 ? 3 : 4;
      return data;
    };
    const Dataset test = graded(400, 2);
    for (const DType dtype : {DType::f64, DType::f32}) {
      const ModelOptions options{.inducing = 16,
                                 .training = {.epochs = 60, .batch_size = 100},
                                 .device = device(),
                                 .dtype = dtype,
                                 .ordinal = true};
      const CalibratedModel model = fit(graded(400, 1), options);
      const CalibratedPrediction p = reloaded(model).predict(test.x());
      CHECK((p.classes == Numbers{1, 2, 3, 4} && p.probabilities == model.predict(test.x()).probabilities));
      CHECK(measure(test.y, p, 0.1).coverage > 0.82);
      CHECK(measure(test.y, p, 0.1).width < 0.3);
      const Numbers gaps = model.model().parameters().get("ordinal.gaps");
      CHECK(gaps[0] > 2 * gaps[1]);
    }
    CHECK_FAILS(InputError, "from 2 to 100 classes", fit(smooth_data(200), {.ordinal = true}));
    CHECK_FAILS(OptionError, "use svgp", fit(test, {.model = ModelKind::gp, .ordinal = true}));
  }
}

}  // namespace
}  // namespace tapegp::testing
