#include <limits>
#include <numbers>
#include <numeric>
#include <ranges>
#include <set>

#include "support.hpp"

namespace tapegp::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::array all_scores{Score::normalized, Score::absolute, Score::interval};

Numbers one_to(Index n) {
  Numbers values(n);
  std::ranges::iota(values | std::views::reverse, 1);
  return values;
}

double cauchy(Random& random) { return std::tan(std::numbers::pi * (random.uniform() - 0.5)); }

/// Always predicts the training mean, with sd 1.
Candidate baseline() {
  return {"baseline", [](const Dataset& rows, std::uint64_t) {
            const double mean = std::reduce(rows.y.begin(), rows.y.end()) / static_cast<double>(rows.rows());
            return Predictor{
                [mean](MatrixView x) { return Prediction{Numbers(x.rows, mean), Numbers(x.rows, 1)}; }};
          }};
}

TEST_SUITE("conformal") {
  TEST_CASE("rounding never moves the rank") {
    CHECK(ConformalQuantiles(one_to(99)).at(0.45) == 55);
    CHECK(ConformalQuantiles(one_to(19)).at(0.1) == 18);
    int wrong = 0;
    for (Index thousandths = 1; thousandths < 1000; ++thousandths) {
      for (const Index n : {0, 1, 9, 19, 99, 124, 199, 999, 1000, 4999, 999'999'999}) {
        wrong += conformal_rank(n, static_cast<double>(thousandths) / 1000) ==
                         ceil_div((n + 1) * (1000 - thousandths), 1000)
                     ? 0
                     : 1;
      }
    }
    CHECK(wrong == 0);
  }

  TEST_CASE("too few calibration rows give unbounded intervals, and say how many are needed") {
    for (const Score score : all_scores) {
      const Intervals few =
          SplitConformal(one_to(8), Numbers(8), Numbers(8, 1), score).intervals(Numbers{0}, Numbers{1}, 0.1);
      CHECK(few.lower[0] == -infinity);
      CHECK(few.upper[0] == infinity);
      CHECK(few.warning.find("need 9 calibration rows") != std::string::npos);
      const Intervals enough =
          SplitConformal(one_to(9), Numbers(9), Numbers(9, 1), score).intervals(Numbers{0}, Numbers{1}, 0.1);
      CHECK_NEAR(enough.upper[0], 9, 1e-12);
      CHECK(enough.warning.empty());
    }
  }

  TEST_CASE("a negative margin shrinks an interval, but never crosses it") {
    const double q = ConformalQuantiles({-3, -2.8, -2.6, -2.4, -2.2, -2, -1.8, -1.5, -1}).at(0.2);
    const Interval shrunk = widen({0, 10}, q);
    const Interval collapsed = widen({4, 6}, q);
    CHECK(error(Numbers{shrunk.lower, shrunk.upper, collapsed.lower, collapsed.upper},
                Numbers{1.5, 8.5, 5, 5}) < 1e-12);
  }

  TEST_CASE("each score gives its own interval, at a level chosen afterwards") {
    const auto upper = [](Score score, double alpha) {
      return SplitConformal(one_to(19), Numbers(19), Numbers(19, 2), score)
          .intervals(Numbers{100}, Numbers{3}, alpha)
          .upper[0];
    };
    CHECK_NEAR(upper(Score::absolute, 0.1), 118, 1e-9);
    CHECK_NEAR(upper(Score::normalized, 0.1), 127, 1e-9);
    CHECK_NEAR(upper(Score::normalized, 0.5), 115, 1e-9);
    CHECK_NEAR(upper(Score::interval, 0.1), 118 + 1.6448536269514722, 1e-9);
    CHECK_NEAR(upper(Score::interval, 0.5), 110 + 0.6744897501960817, 1e-9);
  }

  TEST_CASE("a target that ties with the quantile is covered") {
    Random random(3);
    int missed = 0;
    for (int trial = 0; trial < 3000; ++trial) {
      const Numbers y(9, cauchy(random));
      const Numbers mean(9, cauchy(random));
      const Numbers sd(9, std::abs(cauchy(random)));
      missed +=
          measure(y, SplitConformal(y, mean, sd, all_scores.at(trial % 3)).intervals(mean, sd, 0.1), 0.1)
                      .coverage == 1
              ? 0
              : 1;
    }
    CHECK(missed == 0);
  }

  TEST_CASE("with heavy-tailed noise and a wrong model, coverage is k / (n + 1)") {
    constexpr int trials = 20'000;
    for (const Score score : all_scores) {
      for (const auto& [n, expected] : {std::pair(12, 12.0 / 13), {19, 18.0 / 20}}) {
        Random random(n);
        double coverage = 0;
        for (int trial = 0; trial < trials; ++trial) {
          Numbers y(n + 1);
          Numbers sd(n + 1);
          for (int i = 0; i <= n; ++i) sd[i] = 0.1 + random.uniform(), y[i] = 1 + cauchy(random) / sd[i];
          const SplitConformal conformal({y.begin(), y.end() - 1}, Numbers(n), {sd.begin(), sd.end() - 1},
                                         score);
          coverage +=
              measure(std::span(y).last(1), conformal.intervals(Numbers(1), std::span(sd).last(1), 0.1), 0.1)
                  .coverage /
              trials;
        }
        CHECK_NEAR(coverage, expected, 3.5 * std::sqrt(expected * (1 - expected) / trials));
      }
    }
  }

  TEST_CASE("features that overfit pure noise still get their coverage") {
    constexpr int seeds = 30;
    double raw = 0;
    double conformal = 0;
    for (int seed = 0; seed < seeds; ++seed) {
      const ModelOptions options{.model = ModelKind::ne_gp,
                                 .mlp = {.widths = {32, 4}, .dropout = 0},
                                 .training = {.epochs = 40, .patience = 0, .learning_rate = 0.05},
                                 .seed = static_cast<std::uint64_t>(seed)};
      const CalibratedModel model =
          fit(row_major(normals(2000, seed), 10), normals(200, 100 + seed), options, {.share = 0.494});
      const Numbers y = normals(500, 200 + seed);
      const CalibratedPrediction p = model.predict(row_major(normals(5000, 300 + seed), 10));
      const Metrics metrics = measure(y, p.mean, p.sd, p, 0.1);
      raw += metrics.raw.coverage / seeds;
      conformal += metrics.conformal.coverage / seeds;
    }
    CHECK(raw < 0.7);
    CHECK_NEAR(conformal, 0.9, 3 * std::sqrt(0.09 * (1.0 / 99 + 1.0 / 500) / seeds));
  }

  TEST_CASE("metrics") {
    const Numbers y{0, 1, 2, 7};
    const Metrics m = measure(y, Numbers{1, 1, 2, 4}, Numbers(4, 1), {{0.5, 0, 0, 0}, {1.5, 2, 3, 10}}, 0.1);
    const double raw_width = 2 * 1.6448536269514722;
    CHECK(error(Numbers{m.rmse, m.r2.value_or(0), m.log_likelihood.value_or(0)},
                Numbers{std::sqrt(2.5), 1 - 10.0 / 29, -1.25 - std::log(2 * std::numbers::pi) / 2}) < 1e-12);
    CHECK(error(Numbers{m.raw.coverage, m.raw.width, m.raw.calibration_error, m.raw.above},
                Numbers{0.75, raw_width, 0.15, 0.25}) < 1e-12);
    CHECK(error(Numbers{m.conformal.coverage, m.conformal.width, m.conformal.below, m.conformal.above},
                Numbers{0.75, 4, 0.25, 0}) < 1e-12);

    const Metrics wide = measure(y, Numbers{1, 1, 2, 4}, Numbers(4, 1), {Numbers(4, -1), Numbers(4, 9)}, 0.1);
    CHECK(error(Numbers{wide.coverage_difference, wide.width_difference, wide.width_ratio.value_or(0),
                        wide.efficiency.value_or(0)},
                Numbers{0.25, 10 - raw_width, 10 / raw_width, 0.25 / (10 - raw_width)}) < 1e-12);
    CHECK_FALSE(measure(Numbers{1}, Numbers{2}, Numbers{1}, {{0}, {3}}, 0.1).r2.has_value());
  }

  TEST_CASE("a calibrator refuses bad predictions") {
    CHECK_FAILS(InputError, "3 calibration targets but 2",
                SplitConformal(Numbers(3), Numbers(2), Numbers(2, 1)));
    CHECK_FAILS(InputError, "2 predicted means but 0", SplitConformal(Numbers(2), Numbers(2), {}));
    CHECK_FAILS(InputError, "row 2 is 0", SplitConformal(Numbers(2), Numbers(2), Numbers{1, 0}));
    CHECK_FAILS(InputError, "means: row 1", SplitConformal(Numbers(1), Numbers{infinity}, Numbers{1}));
    CHECK(SplitConformal(one_to(9), Numbers(9), {}, Score::absolute).quantile(0.1) == 9);
  }

  TEST_CASE("a split shares no row among its parts") {
    const Numbers ids = one_to(101);
    const Split split = split_rows({ids, ids, 1}, 42);
    CHECK(split.train.rows() == 59);
    CHECK(split.calibration.rows() == 21);
    CHECK(split.test.rows() == 21);
    std::set<double> seen;
    for (const Dataset* part : {&split.train, &split.calibration, &split.test}) {
      CHECK(part->inputs == part->y);
      seen.insert(part->y.begin(), part->y.end());
    }
    CHECK(seen.size() == 101);
    CHECK(split_rows({ids, ids, 1}, 43).test.y != split.test.y);
  }

  TEST_CASE("rows that calibrate never reach training") {
    const Dataset data = smooth_data(40);
    const auto means = [&](const Dataset& rows) {
      return fit(rows.x(), rows.y, quick(ModelKind::gp)).predict(data.x()).mean;
    };
    const Numbers before = means(data);
    int without_effect = 0;
    for (Index i = 0; i < 40; ++i) {
      Dataset changed = data;
      changed.y[i] += 100;
      changed.inputs[2 * i] += 100;
      without_effect += means(changed) == before ? 1 : 0;
    }
    CHECK(without_effect == 10);
  }

  TEST_CASE("a study takes anyone's model") {
    const Dataset data = smooth_data(200);
    const Study study = run_study(data.x(), data.y, {candidate(quick(ModelKind::gp)), baseline()},
                                  {.seeds = {1, 2}, .runs_at_once = 3});
    REQUIRE(study.runs.size() == 4);
    CHECK(study.runs[3].model == "baseline");
    CHECK(study.runs[3].seed == 2);
    CHECK(study.runs[1].target_sd == study.runs[3].target_sd);
    CHECK(study.runs[1].metrics.conformal.width < study.runs[3].metrics.conformal.width / 3);
    CHECK(format_table(study).find("baseline") != std::string::npos);
    CHECK(format_json(study).find("\"epochs\": null") != std::string::npos);
  }

  TEST_CASE("a study that cannot work is refused before any model trains") {
    const Candidate never{
        "never", [](const Dataset&, std::uint64_t) -> Predictor { throw std::logic_error("it trained"); }};
    const Dataset data = smooth_data(50);
    const Dataset few = smooth_data(40);
    CHECK_FAILS(InputError, "need 9 calibration rows, but there are 8", run_study(few.x(), few.y, {never}));
    CHECK_FAILS(InputError, "nothing to predict", run_study(data.x(), Numbers(50, 3), {never}));
    CHECK_FAILS(InputError, "test rows have 3 inputs", run_study({data, data, smooth_data(9, 3)}, {never}));
    CHECK_FAILS(OptionError, "alpha", run_study(data.x(), data.y, {never}, {.alpha = 1}));
    CHECK_FAILS(OptionError, "given twice", run_study(data.x(), data.y, {never}, {.seeds = {1, 1}}));
    CHECK_FAILS(DeviceError, "GB",
                run_study({smooth_data(500'000, 1), smooth_data(9, 1), smooth_data(9, 1)},
                          {never, candidate({.model = ModelKind::gp})}, {.seeds = {1}}));
  }
}

}  // namespace
}  // namespace tapegp::testing
