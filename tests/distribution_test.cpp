// Curves, scales and ranges, by themselves and under conformal calibration.
#include "support.hpp"

namespace tapegp::testing {
namespace {

/// Each row's target is its scale times e^z, less 1, and stops at 0: half of them are 0.
struct Censored {
  Censored(Index rows, Random& random) {
    Numbers quantiles;
    for (Index i = 0; i < rows; ++i) {
      const double scale = 1 + 9 * random.uniform();
      y.push_back(std::max(0.0, scale * std::expm1(random.normal())));
      for (const double score : QuantileCurve::straight()) quantiles.push_back(scale * std::expm1(score));
    }
    p = Prediction::of_quantiles(quantiles, {.lowest = 0});
  }

  [[nodiscard]] Predicted predicted() const {
    return {.mean = p.mean, .sd = p.sd, .curves = p.curves, .range = p.range};
  }

  Numbers y;
  Prediction p;
};

TEST_SUITE("distributions") {
  TEST_CASE("a scale rises, comes back, and runs straight beyond its targets") {
    Random random(1);
    for (const Numbers& y :
         {Numbers{0.01, 3, 500}, Numbers{0, 0, 2, 90}, Numbers{-40, -1, 0.5, 7}, Numbers{1e-200, 1e200}}) {
      for (const Transform transform : {Transform::sqrt, Transform::log}) {
        const TargetScale scale = TargetScale::of(transform, y);
        for (int trial = 0; trial < 100; ++trial) {
          const double value = scale.largest * random.normal() * random.uniform();
          const double step = 1e-6 * std::abs(value);
          CHECK_NEAR(scale.restore(scale(value)) / value, 1, 1e-10);
          CHECK_NEAR((scale(value + step) - scale(value - step)) / (2 * step) / scale.slope(value), 1, 1e-4);
        }
        const double top = scale(scale.largest);
        CHECK_NEAR((scale.restore(3 * top) - scale.largest) / (scale.restore(2 * top) - scale.largest), 2,
                   1e-10);
      }
    }
  }

  TEST_CASE("quantiles give a lognormal's mean, sd and distribution") {
    Numbers quantiles;
    for (const double score : QuantileCurve::straight()) quantiles.push_back(std::exp(score / 2));
    const Prediction p = Prediction::of_quantiles(quantiles);
    CHECK_NEAR(p.mean[0], std::exp(0.125), 0.003);
    CHECK_NEAR(p.sd[0], std::sqrt(std::expm1(0.25) * std::exp(0.25)), 0.015);
    CHECK_NEAR(p.quantile(0.95)[0], std::exp(1.6448536 / 2), 1e-6);
    for (const double level : {1e-5, 0.02, 0.5, 0.77, 0.9999})
      CHECK_NEAR(p.distribution(p.quantile(level))[0], level, 1e-9);
    CHECK_FAILS(InputError, "do not rise", require_curves(Numbers(QuantileCurve::knots, 1), 1));
  }

  TEST_CASE("limits are 0 and what the targets pile up against, and no more") {
    const auto range_of = [](const auto& draw) {
      Random random(2);
      Numbers y;
      for (int i = 0; i < 1000; ++i) y.push_back(draw(random));
      const TargetRange range = TargetRange::of(y);
      return Numbers{range.lowest, range.highest};
    };
    constexpr double none = TargetRange::none;
    CHECK(range_of([](Random& r) { return r.normal(); }) == Numbers{-none, none});
    CHECK(range_of([](Random& r) { return -std::exp(r.normal()); }) == Numbers{-none, 0});
    CHECK(range_of([](Random& r) { return std::min(2.5, 1 + std::abs(r.normal())); }) == Numbers{0, 2.5});
    CHECK(range_of([](Random& r) { return 1 + static_cast<double>(r.below(5)); }) == Numbers{1, 5});
    CHECK(range_of([](Random& r) { return 100 * std::pow(r.uniform(), 0.2); }) == Numbers{0, 100});
    // A trend that has come near 100, or has taken even steps, may go on.
    CHECK(range_of([](Random& r) { return 10 + 89 * r.uniform(); }) == Numbers{0, none});
    CHECK(range_of([](Random& r) { return 3 + static_cast<double>(r.below(40)); }) == Numbers{0, none});
  }

  TEST_CASE("with curves, the ends are the true quantiles, though half of the targets are 0") {
    Random random(3);
    const Censored held(300'000, random), test(20'000, random);
    const Intervals found =
        SplitConformal(held.y, held.predicted())
            .intervals(test.predicted(), {.quantiles = {0.3, 0.95}, .thresholds = {-1, 0, 5}});
    CHECK(std::ranges::count(found.lower, 0) == 20'000);
    CHECK(found.quantiles[0] == found.lower);
    const Numbers truth = test.p.quantile(0.95);
    const Numbers at_most_5 = test.p.distribution(Numbers(20'000, 5));
    Tally wrong_chance;
    for (std::size_t i = 0; i < 50; ++i) {
      CHECK_NEAR(found.upper[i] / truth[i], 1, 0.05);
      CHECK_NEAR(found.quantiles[1][i] / truth[i], 1, 0.05);
      CHECK(found.exceedances[0][i] == 1);
      CHECK_NEAR(found.exceedances[1][i], 0.5, 0.01);
      wrong_chance.add(std::abs(found.exceedances[2][i] - (1 - at_most_5[i])));
    }
    CHECK(wrong_chance.mean() < 0.01);
  }

  TEST_CASE("wrong curves, limits and rounding still keep the guarantee") {
    Random random(4);
    for (const bool is_whole : {false, true}) {
      Tally covered;
      for (int trial = 0; trial < 1500; ++trial) {
        std::array parts{Censored(19, random), Censored(20, random)};
        for (Censored& part : parts) {
          part.p.range = {0, 60, is_whole};
          for (double& y : part.y) y = random.below(50) == 0 ? -1 : std::round(2 + 3 * y);
        }
        const Intervals ends =
            SplitConformal(parts[0].y, parts[0].predicted()).intervals(parts[1].predicted(), {.alpha = 0.3});
        covered.add(measure(parts[1].y, ends, 0.3).coverage);
      }
      CHECK(covered.mean() >= 0.7 - covered.margin());
      CHECK(covered.mean() < 0.8);
    }
  }

  TEST_CASE("a target outside the range scores infinity, and a few of them lift it") {
    const auto ends_given = [](Numbers y, Sides sides) {
      y.resize(19, 2);
      const Numbers mean(y.size(), 2);
      const Intervals found = SplitConformal(y, {.mean = mean, .range = {.lowest = 0}}, Score::absolute)
                                  .intervals({.mean = mean}, {.alpha = 0.2, .sides = sides});
      return Numbers{std::round(found.lower[0]), std::round(found.upper[0]),
                     found.warning.empty() ? 0.0 : 1.0};
    };
    CHECK(ends_given({7, 8, 9, 10}, Sides::both) == Numbers{0, 7, 0});
    CHECK(ends_given({7, 8, 9, 10, -1}, Sides::both) == Numbers{0, 8, 0});
    CHECK(ends_given({7, 8, 9, 10, -1, -1}, Sides::both) == Numbers{-5, 9, 1});
    CHECK(ends_given({7, 8, 9, 10, -1, -1, -1, -1}, Sides::both) == Numbers{-3, 7, 1});
    CHECK(ends_given({7, 8, 9, 10, -1, -1}, Sides::upper)[1] == 7);
  }

  TEST_CASE("the guarantee holds where a share α of the targets lies just outside the range") {
    Random random(5);
    Tally covered;
    for (int trial = 0; trial < 6000; ++trial) {
      Numbers mean, y;
      for (int i = 0; i < 20; ++i) {
        mean.push_back(random.below(10) == 0 ? -0.01 : 10);
        y.push_back(mean.back() + (mean.back() > 0 ? random.normal() : 0));
      }
      const Intervals ends =
          SplitConformal(std::span(y).first(19), {.mean = std::span(mean).first(19), .range = {.lowest = 0}},
                         Score::absolute)
              .intervals({.mean = std::span(mean).last(1)});
      covered.add(ends.lower[0] <= y[19] && y[19] <= ends.upper[0] ? 1 : 0);
    }
    CHECK(covered.mean() >= 0.9 - covered.margin());  // lifting only where there is no bound gives 0.868
  }

  TEST_CASE("a named model takes a transform and a range, under any method") {
    Dataset data = smooth_data(160, 2, 0.3), test = smooth_data(500, 2, 0.3, 2);
    for (Dataset* rows : {&data, &test}) {
      for (double& y : rows->y) y = std::exp(y);
    }
    const ModelOptions plain{.model = ModelKind::gp, .device = device()};
    ModelOptions learnt = plain, limited = plain;
    learnt.transform = Transform::learnt;
    limited.target_range = {.lowest = 0};
    for (const Conformal method : {Conformal::split, Conformal::full, Conformal::cross}) {
      INFO(name_of(method));
      const CalibrationOptions calibration{.method = method, .folds = 3};
      const CalibratedModel model = fit(data, learnt, calibration);
      const CalibratedPrediction p = model.predict(test.x()),
                                 as_it_is = fit(data, plain, calibration).predict(test.x());
      CHECK(model.model().summary().transform == Transform::log);
      CHECK(measure(test.y, p, 0.1).interval_score < 0.8 * measure(test.y, as_it_is, 0.1).interval_score);
      CHECK(measure(test.y, p, 0.1).coverage > 0.8);
      CHECK(std::ranges::min(as_it_is.lower) < 0);
      CHECK(std::ranges::min(fit(data, limited, calibration).predict(test.x()).lower) == 0);
    }
    limited.target_range = {.lowest = 1};
    CHECK_FAILS(InputError, "lies outside `target_range`", fit(data, limited));
    limited.target_range = {2, 1};
    CHECK_FAILS(OptionError, "lower limit must come first", fit(data, limited));
  }
}

}  // namespace
}  // namespace tapegp::testing
