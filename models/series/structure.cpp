#include <boost/math/special_functions/erf.hpp>
#include <boost/random/sobol.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include <tapegp/models/series/structure.hpp>

namespace tapegp {
namespace {

/// Of a positive number, by the mean and sd of its logarithm.
struct LogNormal {
  double mean;
  double sd;
};

/// Times are in a member's own unit, which lies between the shortest season and the longest: a year, for
/// monthly and quarterly rows. Variances are relative to one another, as their common size is integrated out.
struct StructuralPrior {
  LogNormal noise{0, 1.9};
  LogNormal level{-0.5, 2.4};        ///< the variance that its random walk gains in a unit of time
  LogNormal slope{-1.5, 2.4};        ///< of a slope that fades
  LogNormal slope_length{0.4, 0.8};  ///< in which it fades
  LogNormal drift{-1.5, 2.4};        ///< of a slope that lasts
  double drift_length = 200;
  LogNormal swing{-1, 2.4};           ///< of departures that die away
  LogNormal swing_length{-0.7, 0.8};  ///< in a unit of their own, which can be as short as a row
  LogNormal season{1.5, 3.6};
  LogNormal season_drift{-2.2, 2.4};  ///< the variance that its shape gains in a unit of time, or in a cycle
  double shape_length = 20;           ///< the least time for which that shape is remembered
  double smoothness = 1;              ///< the power by which the variance of its harmonics falls
  double smoothness_sd = 0.8;
  LogNormal effect{0, 2.4};  ///< of a standardised input
};

constexpr Index terms_of_trend = 5;
constexpr double fastest_rate = 2;  // a block's decays must stay far from underflow

}  // namespace

/// A Sobol sequence, which covers the prior far more evenly than random draws would.
class Structure::Draws {
 public:
  Draws(Index members, Index seasons)
      : sequence_(of_trend + of_each_season * seasons),
        point_(sequence_.dimension()),
        half_cell_(0.25 / static_cast<double>(members)) {}

  void next_member() {
    for (double& value : point_) value = std::ldexp(static_cast<double>(sequence_()), -64) + half_cell_;
    used_ = 0;
  }
  double uniform() { return point_.at(used_++); }
  double normal() { return std::numbers::sqrt2 * boost::math::erf_inv(2 * uniform() - 1); }
  double operator()(LogNormal prior) { return std::exp(prior.mean + prior.sd * normal()); }

 private:
  static constexpr Index of_trend = 10, of_each_season = 3;
  boost::random::sobol sequence_;
  std::vector<double> point_;
  double half_cell_;
  std::size_t used_ = 0;
};

TimeScales::TimeScales(std::span<const double> all_seasons, Index rows) {
  constexpr double always_shown = 60;  // shorter seasons cost little, and let short series share a structure
  constexpr double most_seasons_in_a_unit = 50;
  // With no season to tell, few rows are probably years, and many are probably days or less.
  constexpr Index most_years = 100;
  constexpr double most_rows_in_a_unit = 20;
  const double longest_shown = std::max(always_shown, static_cast<double>(rows));
  seasons.assign(all_seasons.begin(), std::ranges::upper_bound(all_seasons, longest_shown));
  shortest_unit = seasons.empty() ? 1 : seasons.front();
  longest_unit = !all_seasons.empty() ? std::min(all_seasons.back(), most_seasons_in_a_unit * shortest_unit)
                 : rows > most_years  ? most_rows_in_a_unit
                                      : 1;
}

Structure::Structure(const TimeScales& scales, Index rows, Index inputs, Index horizon)
    : waves_(terms_of_trend), inputs_(inputs) {
  for (Index which = 0; which < std::ssize(scales.seasons); ++which) add_season(scales.seasons, which);

  // More members than the most gain nothing. Fewer hold the time and memory of the largest jobs level.
  const double fewest = 32, most = 256, most_products = 3e10, most_entries = 2e7;
  const auto width = static_cast<double>(terms());
  const double affordable = std::min(most_products / (static_cast<double>(rows) * width * width),
                                     most_entries / (static_cast<double>(horizon) * width));
  members_ = static_cast<Index>(std::bit_floor(static_cast<unsigned>(std::clamp(affordable, fewest, most))));

  Draws draws(members_, std::ssize(seasons_));
  for (Index member = 0; member < members_; ++member) add_member(draws, scales);
}

void Structure::add_season(std::span<const double> lengths, Index which) {
  // The shortest season can take any shape, up to a year of weeks. A week of days shapes each day to within a
  // few hours, and a year beside those is smooth.
  const double most_of_first = 26, most_for_each_day = 6, longest_week = 7, most_of_year = 20,
               most_of_third = 4;
  const double length = lengths[which];
  const double cycles = which == 0 ? 0 : length / lengths[which - 1];
  const double most = which == 0               ? most_of_first
                      : cycles <= longest_week ? most_for_each_day * cycles
                      : which == 1             ? most_of_year
                                               : most_of_third;
  Season& season = seasons_.emplace_back(Season{length});
  for (Index k = 1; static_cast<double>(k) <= std::min(most, length / 2); ++k) {
    const auto harmonic = static_cast<double>(k);
    if (which > 0 && std::fmod(harmonic, cycles) == 0) continue;  // the shorter season has it
    for (const bool is_sine : {false, true}) {
      if (is_sine && 2 * harmonic == length) continue;  // it is 0 in every row
      waves_.push_back({harmonic / length, is_sine});
      season.harmonics.push_back(harmonic);
    }
  }
}

void Structure::add_member(Draws& draws, const TimeScales& scales) {
  const StructuralPrior prior;
  draws.next_member();
  const double noise = draws(prior.noise);
  const auto add_term = [&](double variance, double rate) {
    variances_.push_back(variance / noise);
    rates_.push_back(std::min(rate, fastest_rate));
  };
  const double level = draws(prior.level), slope = draws(prior.slope), drift = draws(prior.drift);
  const double swing = draws(prior.swing), slope_length = draws(prior.slope_length);
  const double unit =
      scales.shortest_unit * std::pow(scales.longest_unit / scales.shortest_unit, draws.uniform());

  // The integral of a slope of variance v and length ℓ has the kernel −v ℓ τ − v ℓ² exp(−τ / ℓ), and a random
  // walk has −v τ / 2, each up to a constant. One very slow decay stands for all that is linear in τ.
  const double slowest = 10 * prior.drift_length;
  constexpr double vague = 1e4;
  add_term(vague * noise, 0);
  add_term((level / 2 + slope * slope_length + drift * prior.drift_length) * slowest, 1 / (slowest * unit));
  add_term(-slope * slope_length * slope_length, 1 / (slope_length * unit));
  add_term(-drift * prior.drift_length * prior.drift_length, 1 / (prior.drift_length * unit));
  add_term(swing, 1 / (draws(prior.swing_length) * std::pow(unit, draws.uniform())));

  for (const Season& season : seasons_) {
    const double lasting = draws(prior.season), gained = draws(prior.season_drift);
    const double smoothness = prior.smoothness + prior.smoothness_sd * draws.normal();
    const double variance = lasting + prior.shape_length * gained;
    double total = 0;
    for (const double harmonic : season.harmonics) total += std::pow(harmonic, -smoothness) / 2;
    for (const double harmonic : season.harmonics)
      add_term(variance * std::pow(harmonic, -smoothness) / total / (2 * harmonic == season.length ? 2 : 1),
               gained / variance / std::max(unit, season.length));
  }
  const double effect = draws(prior.effect);
  for (Index j = 0; j < inputs_; ++j) add_term(effect, 0);
}

double Structure::feature(Index term, Index row) const {
  const double angle = 2 * std::numbers::pi * waves_[term].frequency * static_cast<double>(row);
  return waves_[term].is_sine ? std::sin(angle) : std::cos(angle);
}

}  // namespace tapegp
