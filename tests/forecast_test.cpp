// Forecasts: what they may know, what they cover, and which series they take.
#include <numeric>
#include <ranges>

#include <tapegp/conformal/rolling_origins.hpp>

#include "support.hpp"

namespace tapegp::testing {
namespace {

/// A lag model that depends a little on every input, so that a leak would show.
Candidate tell_tale(
    std::vector<Dataset>* seen = nullptr) {  // NOLINT(*-non-const-parameter): the model fills it
  return {"tell-tale", [seen](const Dataset& rows, std::uint64_t) {
            if (seen != nullptr) seen->push_back(rows);
            return [](MatrixView x) {
              Prediction p{Numbers(x.rows), Numbers(x.rows, 1)};
              for (Index i = 0; i < x.rows; ++i) {
                for (Index j = 0; j < x.cols; ++j) p.mean[i] += 1e-3 * x(i, j);
              }
              return p;
            };
          }};
}

double rising_season(Index t) { return 100 + 2 * static_cast<double>(t) + 10 * static_cast<double>(t % 4); }

Series quarters(Index rows, std::uint64_t seed = 1) {
  Series series{.y = normals(rows, seed), .seasons = {4}};
  for (Index t = 0; t < rows; ++t) series.y[t] += rising_season(t);
  return series;
}

Future future_of(const Series& series, ForecastOptions options) {
  options.device = device();
  return forecast({&series, 1}, options).series[0].future;
}

TEST_SUITE("forecasts") {
  TEST_CASE("the future keeps the trend and the season, in any unit") {
    Series series = quarters(40);
    const Future future = future_of(series, {.horizon = 8});
    for (Index step = 0; step < 8; ++step) {
      CHECK_NEAR(future.mean[step], rising_season(40 + step), 3);
      CHECK((future.lower[step] < rising_season(40 + step) && rising_season(40 + step) < future.upper[step]));
      CHECK(future.upper[step] - future.lower[step] < 15);
    }
    for (double& y : series.y) y *= 1e100;
    CHECK_NEAR(future_of(series, {.horizon = 8}).upper[7] / 1e100, future.upper[7], 1e-3);
  }

  TEST_CASE("nothing from the future reaches a backtest") {
    constexpr Index rows = 120, changed = 95;
    const Numbers x = normals(2 * rows, 3);
    Numbers y = normals(rows);
    y[20] = y[80] = std::nan("");
    Numbers other_x = x, other_y = y;
    for (Index row = changed; row < rows; ++row) other_y[row] += 5, other_x[2 * row] += 50;
    other_x[2 * (rows - 1) + 1] = 1000;  // known in advance, but only of the last row
    std::vector<Dataset> seen;
    for (const std::optional<Candidate>& model :
         {std::optional<Candidate>(), std::optional(tell_tale(&seen))}) {
      const ForecastOptions options{.horizon = 3, .known = {1}, .model = model, .device = device()};
      const std::vector<Forecast> first = forecast(row_major(x, 2), y, options),
                                  second = forecast(row_major(other_x, 2), other_y, options);
      for (const auto& [a, b] : std::views::zip(first, second)) {
        const Index alike = std::ranges::mismatch(a.upper, b.upper).in1 - a.upper.begin();
        CHECK(a.first_row + alike == changed + a.step);
      }
    }
    CHECK((seen.size() == 2 && seen[0].inputs == seen[1].inputs && seen[0].y == seen[1].y));
  }

  TEST_CASE("a backtest is the forecast that its rows would have given") {
    const Series all = quarters(50);
    const Forecast past = forecast({}, all.y, {.horizon = 2, .seasons = {4}, .device = device()})[1];
    CHECK_NEAR(past.mean[41 - past.first_row], future_of(quarters(40), {.horizon = 2}).mean[1], 1e-6);
  }

  TEST_CASE("a series has the same mean in a batch as alone, and a short one fails no other") {
    std::vector<Series> batch{quarters(30), quarters(45, 2), quarters(3), quarters(8, 3), quarters(30, 4)};
    batch[4].y[7] = std::nan("");
    const Forecasts found = forecast(batch, {.horizon = 3, .device = device()});
    for (const Index i : {0, 1, 3, 4})
      CHECK(error(found.series[i].future.mean, future_of(batch[i], {.horizon = 3}).mean) < 1e-7);
    const Future& too_short = found.series[2].future;
    CHECK((too_short.mean[0] == batch[2].y[2] && too_short.upper[0] == HUGE_VAL));
    CHECK(too_short.flags[0] == "too few values");
    CHECK_FAILS(InputError, "needs 8 values", future_of(quarters(7), {}));
  }

  TEST_CASE("counts stay whole and possible, and a constant stays constant") {
    const Future counts = future_of({.y = {9, 7, 8, 5, 4, 5, 2, 3, 1, 0, 1, 0}}, {.horizon = 6});
    for (Index step = 0; step < 6; ++step) {
      CHECK((counts.lower[step] == 0 && counts.mean[step] >= 0));
      CHECK((counts.upper[step] >= 1 && counts.upper[step] == std::floor(counts.upper[step])));
    }
    const Future flat = future_of({.y = Numbers(20, 2.5)}, {});
    CHECK((flat.mean == Numbers{2.5} && flat.flags[0] == "no change so far"));
  }

  TEST_CASE("the means of rare sales add up to about their total") {
    Series sales{.y = Numbers(200)};
    Random random(3);
    for (double& y : sales.y) y = random.uniform() < 0.2 ? 1 : 0;
    const Future future = future_of(sales, {.horizon = 10});
    CHECK_NEAR(std::reduce(future.mean.begin(), future.mean.end()), 2, 0.8);
  }

  TEST_CASE("the backtests are of the model that made the future") {
    Series echo{.y = normals(60)};
    echo.inputs = echo.y;  // which no row gives for the future
    const Forecasts found = forecast({&echo, 1}, {.known = {0}, .device = device()});
    CHECK(found.series[0].future.flags[0] == lacks_known_inputs);
    CHECK(measure(found, 0.1)[0].mean_absolute_error > 0.5);
  }

  TEST_CASE("an input that is known in advance counts, and a step without it is flagged") {
    Series sales{.y = normals(61)};
    Random random(2);
    for (double& y : sales.y) y += 20 * sales.inputs.emplace_back(random.below(2));
    sales.y.back() = std::nan("");
    sales.inputs.back() = 1;
    const Future future = future_of(sales, {.horizon = 2, .known = {0}});
    CHECK_NEAR(future.mean[0], 20, 1.5);
    CHECK(future.flags == std::vector<std::string>{"", std::string(lacks_known_inputs)});
  }

  TEST_CASE("pooled backtests put right a model that is far too sure, from errors that have come due") {
    constexpr Index series = 400, origins = 4;
    const Numbers errors = normals(series * origins);
    std::vector<Issued> issued;
    for (Index i = 0; i < series * origins; ++i) {
      const Index one = i / origins;
      const auto made = static_cast<double>(i % origins), size = static_cast<double>(1 + one);
      issued.push_back({one, made, made + 2, 0, {-size / 10, size / 10}, 1, size * errors[i]});
    }
    const RollingIntervals ends = calibrate_on_origins(issued, {.step = 2});
    Tally covered;
    for (Index i = 0; i < series * origins; ++i) {
      REQUIRE((ends.is_calibrated[i] == 1) == (i % origins >= 2));
      if (i % origins >= 2) covered.add(ends.lower[i] <= issued[i].y && issued[i].y <= ends.upper[i] ? 1 : 0);
    }
    CHECK_MEAN(covered, 0.9);
  }

  TEST_CASE("a lag model that is asked for needs rows to train on") {
    CHECK_FAILS(InputError, "too few rows", future_of(quarters(20), {.model = tell_tale()}));
  }
}

// These are too long for an emulated GPU.
TEST_SUITE("default model") {
  TEST_CASE("the futures of many short random walks with heavy tails are covered") {
    constexpr Index count = 600, rows = 24, horizon = 3;
    Random random(1);
    std::vector<Series> walks(count);
    Numbers last;
    for (Series& walk : walks) {
      double y = 0;
      for (Index t = 0; t < rows + horizon; ++t) {
        y += random.normal() * std::exp(random.normal() / 2);
        if (t < rows) walk.y.push_back(y);
      }
      last.push_back(y);
    }
    const Forecasts found = forecast(walks, {.horizon = horizon, .device = device()});
    Tally covered;
    for (const auto& [one, y] : std::views::zip(found.series, last))
      covered.add(one.future.lower.back() <= y && y <= one.future.upper.back() ? 1 : 0);
    CHECK_MEAN(covered, 0.9);
    CHECK(found.sources.back() == IntervalSource::backtests);
  }

  TEST_CASE("the lag model is kept where it sees what the structural model cannot, and only there") {
    Series chaos{.y = {0.3}};
    while (chaos.rows() < 2000) chaos.y.push_back(3.9 * chaos.y.back() * (1 - chaos.y.back()));
    const Forecasts found = forecast({&chaos, 1}, {.backtest = true, .device = device()});
    const ForecastMetrics m = measure(found, 0.1)[0];
    CHECK(found.lag_use == LagUse::used);
    CHECK(m.mean_absolute_error < m.naive_error / 5);
    const Series noise{.y = normals(2000)};
    CHECK(forecast({&noise, 1}, {.backtest = true, .device = device()}).lag_use == LagUse::lost);
  }
}

}  // namespace
}  // namespace tapegp::testing
