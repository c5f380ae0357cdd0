// A seeded simulation for each method's guarantee, where plain split conformal fails if the method is a cure.
#include <numeric>

#include "support.hpp"

namespace tapegp::testing {
namespace {

template <class Draw>
Numbers drawn(Index count, const Draw& draw) {
  Numbers values;
  for (Index i = 0; i < count; ++i) values.push_back(draw(i));
  return values;
}

double covered(const Numbers& y, const Intervals& ends) { return measure(y, ends, 0.1).coverage; }

/// y = noise whose sd grows with |x|, for normal x around `centre`.
Dataset fanning(Index rows, double centre, Random& random) {
  Dataset data{.inputs = drawn(rows, [&](Index) { return centre + random.normal(); }), .columns = 1};
  data.y = drawn(rows, [&](Index i) { return (0.2 + std::abs(data.inputs[i])) * random.normal(); });
  return data;
}

TEST_SUITE("guarantees") {
  TEST_CASE("the chance of a target above a value that many share is right") {
    Random random(1);
    const auto chance = [](Index i) { return 0.05 + 0.5 * static_cast<double>(i % 10) / 10; };
    const Numbers mean = drawn(5000, [&](Index i) { return 2 * chance(i); });
    const Numbers amounts = drawn(
        5000, [&](Index i) { return random.uniform() < chance(i) ? -2 * std::log(random.uniform()) : 0; });
    const Intervals above =
        SplitConformal(amounts, {mean}, Score::absolute).intervals({mean}, {.thresholds = {0, 2}});
    for (Index i = 0; i < 10; ++i) {
      CHECK_NEAR(above.exceedances[0][i], chance(i), 0.06);
      CHECK_NEAR(above.exceedances[1][i], chance(i) * std::exp(-1), 0.05);
    }
    // No one count is common, but each is on its own rows.
    const Numbers level = drawn(5000, [&](Index) { return 100 * random.uniform(); });
    const Numbers counts = drawn(5000, [&](Index i) { return std::round(level[i] + random.normal() / 2); });
    const Intervals near =
        SplitConformal(counts, {level}, Score::absolute).intervals({Numbers{40}}, {.thresholds = {40, 40.9}});
    CHECK_NEAR(near.exceedances[0][0], 0.159, 0.05);
    CHECK(near.exceedances[1] == near.exceedances[0]);
    // An exact list of prices, at uneven steps.
    const Numbers prices = drawn(300, [](Index i) { return std::sqrt(i % 60); });
    for (const double price : std::span(prices).first(60))
      CHECK(SplitConformal(prices, {prices}, Score::absolute)
                .intervals({Numbers{price}}, {.thresholds = {price}})
                .exceedances[0][0] < 0.01);
  }

  TEST_CASE("a lone row far beyond the rest is flagged, but a heavy tail seldom is") {
    Random random(1);
    Tally light, heavy;
    for (int trial = 0; trial < 200; ++trial) {
      const auto normal = [&](Index) { return std::abs(random.normal()); };
      Numbers scores = drawn(300, normal);
      scores[7] = 30;
      const Anomalies found = find_anomalies(drawn(100, normal), scores);
      CHECK(found.flagged[7] == 1);
      light.add(static_cast<double>(std::ranges::count(found.far_beyond, 1) - found.far_beyond[7]));
      const auto cauchy = [&](Index) { return std::abs(random.normal() / random.normal()); };
      heavy.add(std::ranges::count(find_anomalies(drawn(100, cauchy), drawn(300, cauchy)).far_beyond, 1) > 0
                    ? 1
                    : 0);
    }
    CHECK(light.mean() == 0);
    CHECK(heavy.mean() < 0.25);
  }

  TEST_CASE("each group and each bin is covered") {
    Random random(1);
    const Numbers mean = drawn(117, [](Index i) { return i % 3 == 0 ? 1.0 : 0.0; });
    const std::vector<Index> groups(mean.begin(), mean.end());
    Tally plain, noisy, quiet, binned;
    for (int trial = 0; trial < 1500; ++trial) {
      const auto draw = [&](Index i) { return mean[i] + (1 + 4 * mean[i]) * random.normal(); };
      const Numbers y = drawn(117, draw), fresh = drawn(117, draw);
      const auto by_group = [&](const Predicted& rows) {
        return measure_by_group(fresh, SplitConformal(y, rows, Score::absolute).intervals(rows), {groups},
                                0.1);
      };
      plain.add(by_group({mean})[1].metrics.coverage);
      const std::vector<Slice> slices = by_group({.mean = mean, .groups = {groups}});
      quiet.add(slices[0].metrics.coverage);
      noisy.add(slices[1].metrics.coverage);

      const Numbers at = drawn(39, [&](Index) { return random.uniform(); });
      std::vector<Index> codes;
      const Bins bins = Bins::of(at, 4, codes);
      const SplitConformal calibration(drawn(39, [&](Index i) { return at[i] * (1 + random.normal()); }),
                                       {.mean = at, .groups = {codes}}, Score::absolute);
      const Numbers query{bins.edges[0] * random.uniform()};
      binned.add(covered({query[0] * (1 + random.normal())},
                         calibration.intervals({.mean = query, .groups = {bins.codes(query)}})));
    }
    CHECK(plain.mean() < 0.75);
    CHECK_MEAN(noisy, 36.0 / 40);
    CHECK_MEAN(quiet, 72.0 / 79);
    CHECK_MEAN(binned, 9.0 / 10);
  }

  TEST_CASE("each tail, quantile and exceedance holds for skewed errors") {
    Random random(2);
    const Numbers zeros(99);
    Tally plain_above, below, above, one_side, low, high, exceedance;
    for (int trial = 0; trial < 1000; ++trial) {
      const auto draw = [&](Index) { return -std::log(random.uniform()) - 1; };
      const SplitConformal calibration(drawn(99, draw), {zeros}, Score::absolute);
      const Numbers y = drawn(99, draw);
      plain_above.add(measure(y, calibration.intervals({zeros}), 0.1).above);
      const Intervals each =
          calibration.intervals({zeros}, {.sides = Sides::each, .quantiles = {0.2, 0.9}, .thresholds = {0}});
      below.add(measure(y, each, 0.1).below);
      above.add(measure(y, each, 0.1).above);
      one_side.add(covered(y, calibration.intervals({zeros}, {.sides = Sides::lower})));
      const IntervalMetrics between = measure(y, {each.quantiles[0], each.quantiles[1]}, 0.1);
      low.add(between.below);
      high.add(between.above);
      exceedance.add(each.exceedances[0][0]);
    }
    CHECK(plain_above.mean() > 0.09);
    CHECK_MEAN(below, 0.05);
    CHECK_MEAN(above, 0.05);
    CHECK_MEAN(one_side, 0.9);
    CHECK_MEAN(low, 0.2);
    CHECK_MEAN(high, 0.1);
    CHECK_MEAN(exceedance, (99 * std::exp(-1) + 0.5) / 100);
  }

  TEST_CASE("quantile heads, once calibrated, cover where the noise is large") {
    Random random(3);
    const auto constant = [](const Dataset& rows, double value) { return Numbers(rows.y.size(), value); };
    const Dataset training = fanning(1500, 0, random);
    const QuantileHeads heads(training.x(), training.y, constant(training, 0), constant(training, 1), 0.1);
    const auto band = [&](const Dataset& rows) {
      return heads.predict(rows.x(), constant(rows, 0), constant(rows, 1));
    };
    const Dataset test = fanning(1000, 0, random), far = fanning(1000, 1.5, random);
    const Band test_band = band(test), far_band = band(far);
    Tally overall, where_noisy, plain;
    for (int trial = 0; trial < 40; ++trial) {
      const Dataset held = fanning(199, 0, random);
      const Band ends = band(held);
      const SplitConformal calibration(held.y, {.lower = ends.lower, .upper = ends.upper}, Score::quantile);
      const auto redrawn = [&](const Dataset& rows) {
        return drawn(1000, [&](Index i) { return (0.2 + std::abs(rows.inputs[i])) * random.normal(); });
      };
      overall.add(covered(redrawn(test),
                          calibration.intervals({.lower = test_band.lower, .upper = test_band.upper})));
      where_noisy.add(
          covered(redrawn(far), calibration.intervals({.lower = far_band.lower, .upper = far_band.upper})));
      plain.add(covered(
          far.y, SplitConformal(held.y, {constant(held, 0)}, Score::absolute).intervals({constant(far, 0)})));
    }
    CHECK_MEAN(overall, 0.9);
    CHECK(where_noisy.mean() > 0.85);
    CHECK(plain.mean() < 0.75);
  }

  TEST_CASE("CV+ bounds what a split of so few rows cannot") {
    Random random(4);
    const std::vector<Index> folds{0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3};
    Tally coverage;
    for (int trial = 0; trial < 2000; ++trial) {
      const Numbers y = drawn(12, [&](Index) { return random.normal(); });
      Numbers means(4, std::reduce(y.begin(), y.end()) / 9);
      for (Index i = 0; i < 12; ++i) means[folds[i]] -= y[i] / 9;
      std::vector<Predicted> by_fold;
      for (const double& mean : means) by_fold.push_back({{&mean, 1}});
      const CrossConformal cross(
          y, {.mean = drawn(12, [&](Index i) { return means[folds[i]]; }), .groups = {folds}},
          Score::absolute);
      const Intervals found = cross.intervals(by_fold);
      REQUIRE(found.warning.empty());
      coverage.add(covered({random.normal()}, found));
    }
    CHECK(coverage.mean() > 0.9);
    CHECK(coverage.mean() < 0.95);
    CHECK(std::isinf(SplitConformal(Numbers(6), {Numbers(6)}, Score::absolute).quantile(0.1)));
  }

  TEST_CASE("given and learnt weights restore coverage after a shift") {
    Random random(5);
    const DensityRatio learnt(fanning(1500, 0, random).x(), fanning(1500, 1, random).x());
    const auto exact = [](const Dataset& rows) {
      return drawn(rows.rows(), [&](Index i) { return std::exp(rows.inputs[i]); });
    };
    const Numbers zeros(300);
    Tally plain, given, estimated;
    for (int trial = 0; trial < 150; ++trial) {
      const Dataset held = fanning(300, 0, random), test = fanning(300, 1, random);
      const auto coverage = [&](const Numbers& old_weights, const Numbers& new_weights) {
        return covered(test.y,
                       SplitConformal(held.y, {.mean = zeros, .weights = old_weights}, Score::absolute)
                           .intervals({.mean = zeros, .weights = new_weights}));
      };
      plain.add(coverage({}, {}));
      given.add(coverage(exact(held), exact(test)));
      estimated.add(coverage(learnt.weights(held.x()), learnt.weights(test.x())));
    }
    CHECK(plain.mean() < 0.83);
    CHECK(given.mean() > 0.9 - given.margin());
    CHECK(given.mean() < 0.92);
    CHECK_NEAR(estimated.mean(), given.mean(), 0.02);
    CHECK_NEAR(effective_sample_size(Numbers{1, 1, 2, 0}), 16.0 / 6, 1e-12);
  }

  TEST_CASE("online calibration misses alpha in the long run, whatever the drift") {
    Random random(6);
    constexpr Index steps = 6000;
    const Numbers start = normals(200), zeros(steps);
    const Predicted first{std::span(zeros).first(200)};
    for (const int pattern : {0, 1, 2}) {
      const Numbers y = drawn(steps, [&](Index t) {
        const auto time = static_cast<double>(t);
        return random.normal() * (pattern == 0   ? 1 + time / 500
                                  : pattern == 1 ? (t / 700 % 2 == 0 ? 6 : 0.3)
                                                 : std::exp(time / 100));
      });
      CHECK(covered(y, SplitConformal(start, first, Score::absolute).intervals({zeros})) < 0.7);
      for (const Index delay : {1, 24}) {
        // Gibbs and Candès bound the gap by (1 − α + step · delay) / (step · steps).
        OnlineConformal aci(start, first, {Online::aci, 0.1, Score::absolute, 0.02});
        CHECK_NEAR(covered(y, aci.run(y, {zeros}, delay)), 0.9,
                   (0.9 + 0.02 * static_cast<double>(delay)) / (0.02 * steps));
        OnlineConformal pid(start, first, {Online::pid, 0.1, Score::absolute});
        const IntervalMetrics m = measure(y, pid.run(y, {zeros}, delay), 0.1);
        CHECK_NEAR(
            m.coverage, 0.9,
            pattern == 2 ? (3.15 * std::sqrt(steps + 100) + static_cast<double>(delay)) / steps : 0.01);
        CHECK(m.unbounded <
              (pattern == 2 ? 0.5 : 0.01));  // only so can it follow errors that keep multiplying
      }
    }
  }

  TEST_CASE("false discoveries are held to their rate, which a fixed cut-off does not do") {
    Random random(7);
    Tally false_share, found, naive;
    for (int trial = 0; trial < 200; ++trial) {
      const Numbers usual = drawn(999, [&](Index) { return std::abs(random.normal()); });
      const Numbers scores =
          drawn(300, [&](Index i) { return std::abs(random.normal() + (i < 30 ? 4 : 0)); });
      const Anomalies a = find_anomalies(usual, scores);
      const auto share = [&](const auto& flagged) {
        double all = 0, wrong = 0;
        for (Index i = 0; i < 300; ++i) {
          all += flagged(i) ? 1 : 0;
          wrong += flagged(i) && i >= 30 ? 1 : 0;
        }
        return wrong / std::max(1.0, all);
      };
      false_share.add(share([&](Index i) { return a.flagged[i] == 1; }));
      naive.add(share([&](Index i) { return a.p_values[i] <= 0.1; }));
      found.add(std::reduce(a.flagged.begin(), a.flagged.begin() + 30, 0.0) / 30);
    }
    CHECK(false_share.mean() < 0.09 + false_share.margin());
    CHECK(found.mean() > 0.85);
    CHECK(naive.mean() > 0.4);
  }

  TEST_CASE("the martingale's false alarms keep to their rate only if each row joins the pool") {
    Random random(8);
    Tally online, fixed;
    for (std::uint64_t trial = 0; trial < 150; ++trial) {
      const auto draw = [&](Index) { return std::round(2 * random.normal()); };  // with many ties
      const Numbers usual = drawn(30, draw), scores = drawn(700, draw);
      online.add(find_anomalies(usual, scores, {.false_alarm_rate = 0.05, .seed = trial}).change ? 1 : 0);
      fixed.add(std::ranges::max(log_martingale(ScorePools(usual).p_values(scores, {}, 0.5))) >=
                        std::log10(20)
                    ? 1
                    : 0);
    }
    CHECK(online.mean() <= 0.05);
    CHECK(fixed.mean() > 0.3);
    const Numbers shifted = drawn(3300, [&](Index i) { return random.normal() + (i < 3000 ? 0 : 1); });
    const Index change = find_anomalies(normals(300, 9), shifted).change.value_or(0);
    CHECK(change > 3000);
    CHECK(change < 3100);
  }

  TEST_CASE("ordinal sets cover even with wrong probabilities") {
    Random random(9);
    const Numbers classes{1, 2, 3, 5, 8};
    const auto rows = [&](Index count) {
      Dataset data{.inputs = drawn(5 * count, [&](Index) { return random.uniform() / 2.5; }), .columns = 5};
      data.y = drawn(count, [&](Index i) {
        const auto likeliest = std::ranges::max_element(std::span(data.inputs).subspan(5 * i, 5)) -
                               std::span(data.inputs).subspan(5 * i).begin();
        return classes[random.uniform() < 0.6 ? likeliest : random.below(5)];
      });
      return data;
    };
    Tally coverage;
    for (int trial = 0; trial < 500; ++trial) {
      const Dataset held = rows(49), test = rows(50);
      const Intervals sets = OrdinalConformal(held.y, classes, held.x()).sets(test.x(), 0.1);
      coverage.add(covered(test.y, sets));
    }
    CHECK_MEAN(coverage, 0.9);
    // The likely class beyond a gap is left out, or else the gap is filled.
    const Numbers two_peaks{0.5, 0.3, 0.01, 0.19, 0};
    const auto last_class = [&](double least) {
      return OrdinalConformal({classes, Numbers(9, -least)}).sets(row_major(two_peaks, 5), 0.1).upper[0];
    };
    CHECK((last_class(0.1) == 2 && last_class(0.01) == 5));
  }

  TEST_CASE("measured coverage falls within the range of chance 9 times in 10") {
    Random random(10);
    const Interval range = likely_coverage(59, 200, 0.1);
    Tally low, high;
    for (int trial = 0; trial < 2000; ++trial) {
      const double q = ConformalQuantiles(drawn(59, [&](Index) { return random.uniform(); })).at(0.1);
      const double coverage =
          static_cast<double>(std::ranges::count_if(drawn(200, [&](Index) { return random.uniform(); }),
                                                    [&](double s) { return s <= q; })) /
          200;
      low.add(coverage < range.lower - 1e-9 ? 1 : 0);
      high.add(coverage > range.upper + 1e-9 ? 1 : 0);
    }
    CHECK_NEAR(low.mean(), 0.04, 0.02);
    CHECK_NEAR(high.mean(), 0.04, 0.02);
  }
}

}  // namespace
}  // namespace tapegp::testing
