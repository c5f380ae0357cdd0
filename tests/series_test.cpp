// Calendars, seasons, and the structural GP's algebra.
#include <Eigen/Dense>

#include <tapegp/data/calendar.hpp>
#include <tapegp/models/series/block_cholesky.hpp>

#include "support.hpp"

namespace tapegp::testing {
namespace {

Calendar calendar_of(const Numbers& days, Index further) { return {days, Spacing::of(days, true), further}; }

/// One member's covariance of the first rows, with its noise.
Eigen::MatrixXd dense_covariance(const Structure& structure, Index member, Index rows) {
  Eigen::MatrixXd k = Eigen::MatrixXd::Identity(rows, rows);
  for (Index term = 0; term < structure.terms(); ++term) {
    const Index entry = member * structure.terms() + term;
    for (Index s = 0; s < rows; ++s) {
      for (Index t = 0; t < rows; ++t)
        k(s, t) += structure.variances()[entry] * structure.feature(term, s) * structure.feature(term, t) *
                   std::exp(-structure.rates()[entry] * static_cast<double>(std::abs(s - t)));
    }
  }
  return k;
}

TEST_SUITE("series") {
  TEST_CASE("conditioning block by block gives the dense GP's forecasts, with gaps") {
    constexpr Index rows = 8, blocks = 3, horizon = 3, known = rows * blocks, reach = rows + horizon;
    const Structure structure(TimeScales(Numbers{4}, known), known, 0, horizon);
    Numbers y = normals(known), observed(known, 1);
    for (const Index gap : {2, 8, 15}) y[gap] = observed[gap] = 0;

    const Parameters none(backend());
    Tape tape(none, Tape::Mode::prediction);
    BlockCholesky gp(tape, structure, rows, horizon, 1);
    for (Index first = 0; first < known; first += rows) {
      if (first > 0) gp.finish_block();
      Numbers features;
      for (Index i = 0; i < reach * structure.terms(); ++i)
        features.push_back(structure.feature(i / reach, first + i % reach));
      const auto own = [&](const Numbers& all) {
        return tape.constant(column_major(std::span(all).subspan(first, rows), 1));
      };
      gp.condition(tape.constant(column_major(features, structure.terms())), own(observed), own(y));
    }
    const BlockCholesky::Outlook outlook = gp.outlook();
    const Numbers means = (outlook.mean + matmul(outlook.loadings, gp.innovations())).read();
    const Numbers variances = block(outlook.variances, 0, rows - 1, reach, 1).read();

    const std::vector<Index> seen = places_where(known, [&](Index row) { return observed[row] == 1; });
    for (Index member = 0; member < structure.members(); member += 17) {
      const Eigen::MatrixXd k = dense_covariance(structure, member, known + horizon);
      const Eigen::LLT<Eigen::MatrixXd> factor(k(seen, seen));
      for (Index step = 0; step < horizon; ++step) {
        const Eigen::VectorXd across = k(seen, known + step), weights = factor.solve(across);
        const double variance = k(known + step, known + step) - weights.dot(across);
        CHECK_NEAR(means[member * reach + rows + step],
                   weights.dot(Eigen::Map<Eigen::VectorXd>(y.data(), known)(seen)), 1e-5);
        CHECK_NEAR(variances[member * reach + rows + step] / variance, 1, 1e-5);
      }
    }
  }

  TEST_CASE("month ends go on as month ends, and missing months get rows") {
    const Numbers days{days_since_1970(2023, 9, 30), days_since_1970(2023, 10, 31),
                       days_since_1970(2023, 11, 30), days_since_1970(2024, 1, 31)};
    const Calendar calendar = calendar_of(days, 2);
    CHECK(calendar.rows == std::vector<Index>{0, 1, 2, 4});
    CHECK(calendar.seasons == Numbers{12});
    CHECK(date_text(calendar.times.at(3), false) == "2023-12-31");
    CHECK(date_text(calendar.times.at(5), false) == "2024-02-29");
    CHECK(date_text(calendar.times.at(6), false) == "2024-03-31");
  }

  TEST_CASE("days that are always closed get no rows, and hours have three seasons") {
    const double monday = days_since_1970(2024, 1, 1);
    Numbers weekdays, hours;
    for (int i = 0; i < 28; ++i) {
      if (i % 7 < 5) weekdays.push_back(monday + i);
      hours.push_back(monday + i / 24.0);
    }
    const Calendar trading = calendar_of(weekdays, 1);
    CHECK(trading.seasons.front() == 5);
    CHECK(date_text(trading.times.back(), false) == "2024-01-29");
    CHECK(error(calendar_of(hours, 1).seasons, Numbers{24, 168, 24 * 365.2425}) < 1e-9);
  }

  TEST_CASE("any rising times give a calendar through them, or an error") {
    Random random(1);
    Index accepted = 0;
    for (int trial = 0; trial < 2000; ++trial) {
      const double step = std::array{1.0 / 1440, 1.0 / 24, 1.0, 7.0, 30.4, 91.3, 365.0}.at(random.below(7));
      const double jitter = std::array{0.0, 0.1, 0.9}.at(random.below(3));
      Numbers times{static_cast<double>(random.below(40'000) - 20'000)};
      for (Index left = 1 + random.below(30); left > 0; --left)
        times.push_back(times.back() +
                        step * (1 + jitter * random.uniform() + (random.below(8) == 0 ? 2 : 0)));
      try {
        const Calendar calendar = calendar_of(times, 5);
        REQUIRE(picked(calendar.times, calendar.rows) == times);
        REQUIRE(std::ssize(calendar.times) == calendar.rows.back() + 6);
        REQUIRE(std::ranges::adjacent_find(calendar.times, std::greater_equal()) == calendar.times.end());
        ++accepted;
      } catch (const InputError& failure) {
        REQUIRE(std::string_view(failure.what()).starts_with("the times are"));
      }
    }
    CHECK(accepted > 1200);
  }

  TEST_CASE("a season is found under a trend, and none in noise") {
    Numbers y = normals(300);
    CHECK(find_seasons(y).empty());
    for (Index t = 0; t < 300; ++t) y[t] += static_cast<double>(t % 9 + t);
    CHECK(find_seasons(y) == Numbers{9});
  }

  TEST_CASE("a slip of the finger is an outlier, but a second peak or a lasting jump is believed") {
    Numbers y = normals(60);
    y[30] = y[50] = 1000;
    CHECK(gross_outliers(y) == std::vector<Index>{30});
    std::fill(y.begin() + 30, y.end(), 1000);
    CHECK(gross_outliers(y) == std::vector<Index>{30});
  }
}

}  // namespace
}  // namespace tapegp::testing
