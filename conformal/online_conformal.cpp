#include <numbers>

#include <tapegp/conformal/online_conformal.hpp>
#include <tapegp/conformal/running_scores.hpp>
#include <tapegp/conformal/score_scale.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

constexpr double no_bound = std::numeric_limits<double>::infinity();

}  // namespace

OnlineConformal::OnlineConformal(const State& state)
    : state_{state.options, {}, state.steps, state.misses, state.offset},
      step_(state.options.step.value_or(state.options.method == Online::aci ? 0.005 : 0.05)),
      window_(state.options.window.value_or(state.options.method == Online::aci ? 0 : 1000)),
      z_(normal_half_width(state.options.alpha)),
      sorted_(nullptr, [](RunningScores* scores) { delete scores; }) {
  require<OptionError>(step_ >= 0 && step_ <= 1, "the step is {}; it must lie from 0 to 1", step_);
  require<OptionError>(window_ >= 0, "the window is {}; it cannot be negative", window_);
  const std::string shortfall = calibration_shortfall(window_, state.options.alpha);
  require<OptionError>(window_ == 0 || shortfall.empty(), "the window is too short: {}", shortfall);
  require(!state.scores.empty(), "online calibration needs some rows to start from");
  require(state.misses >= 0 && state.misses <= state.steps && state.steps < Index{1} << 53 &&
              std::isfinite(state.offset),
          "its counts are unsound");
  const std::span all(state.scores);
  const std::span kept = window_ > 0 && window_ < std::ssize(all) ? all.last(window_) : all;
  arrivals_.assign(kept.begin(), kept.end());
  sorted_.reset(new RunningScores(kept));
}

OnlineConformal::State OnlineConformal::state() const {
  State whole = state_;
  whole.options.step = step_;
  whole.options.window = window_;
  whole.scores.assign(arrivals_.begin(), arrivals_.end());
  return whole;
}

double OnlineConformal::excess_misses() const {
  return static_cast<double>(state_.misses) - state_.options.alpha * static_cast<double>(state_.steps);
}

double OnlineConformal::level() const { return state_.options.alpha - step_ * excess_misses(); }

double OnlineConformal::usual_quantile() const {
  return sorted_->at_rank(std::min(conformal_rank(sorted_->size(), state_.options.alpha), sorted_->size()));
}

// Steps are in this unit, so that they suit any score. Scores on a band can be near 0 or below it.
double OnlineConformal::spread() const {
  const double least = sorted_->at_rank(1);
  const double usual = usual_quantile() - std::min(least, 0.0);
  return usual > 0 ? usual : sorted_->at_rank(sorted_->size()) - least;
}

bool OnlineConformal::is_short() const {
  return conformal_rank(sorted_->size(), state_.options.alpha) > sorted_->size();
}

double OnlineConformal::quantile() const {
  if (is_short()) return no_bound;
  if (state_.options.method == Online::aci) {
    if (level() <= 0 || level() >= 1) return level() <= 0 ? no_bound : -no_bound;
    const Index rank = conformal_rank(sorted_->size(), level());
    return rank <= sorted_->size() ? sorted_->at_rank(rank) : no_bound;
  }
  // The integrator saturates, which bounds the excess of misses for any scores.
  const double angle = excess_misses() / (2 * std::sqrt(static_cast<double>(state_.steps + 100)));
  if (std::abs(angle) >= std::numbers::pi / 2) return std::copysign(no_bound, angle);
  return usual_quantile() + state_.offset + spread() * std::tan(angle);
}

Interval OnlineConformal::predict(double mean, double sd) const {
  require(std::isfinite(mean) && std::isfinite(sd) && (sd > 0 || state_.options.score != Score::normalized),
          "a prediction has the mean {} and the sd {}; both must be finite, and the sd above 0", mean, sd);
  const double q = quantile();
  return q == -no_bound ? Interval{mean, mean}
                        : uncrossed(ScoreScale(state_.options.score, z_, sd).ends(mean, q));
}

void OnlineConformal::update(double y, double mean, double sd, Interval given) {
  const double score = ScoreScale(state_.options.score, z_, sd).score(y - mean);
  require(std::isfinite(score), "the target {}, with the mean {} and the sd {}, has no finite score", y, mean,
          sd);
  const bool missed = y < given.lower || y > given.upper;
  // Steering on would only wind up: a point can be no narrower, and too few scores give no bound.
  const bool is_point =
      given.upper - given.lower <= 64 * std::numeric_limits<double>::epsilon() * std::abs(mean);
  if (missed || !(is_point || is_short())) {
    ++state_.steps;
    state_.misses += missed ? 1 : 0;
    if (state_.options.method == Online::pid)
      state_.offset += step_ * spread() * ((missed ? 1 : 0) - state_.options.alpha);
  }
  if (window_ == 0) return;
  arrivals_.push_back(score);
  sorted_->insert(score);
  if (std::ssize(arrivals_) <= window_) return;
  sorted_->erase(arrivals_.front());
  arrivals_.pop_front();
}

Intervals OnlineConformal::run(std::span<const double> y, const Predicted& rows, Index delay) {
  require<OptionError>(delay > 0, "the delay is {}; it must be at least 1", delay);
  require<OptionError>(rows.groups.codes.empty() && rows.weights.empty(),
                       "online calibration takes no groups or weights");
  const Bands bands(rows, state_.options.score);
  require(std::ssize(y) == bands.rows(), "there are {} targets but {} predictions", y.size(), bands.rows());

  Intervals out{std::vector<double>(y.size()), std::vector<double>(y.size())};
  const auto reveal = [&](Index row) {
    if (row >= 0 && !std::isnan(y[row]))
      update(y[row], bands.centre(row), bands.spread(row), {out.lower[row], out.upper[row]});
  };
  for (Index row = 0; row < bands.rows(); ++row) {
    reveal(row - delay);
    const Interval interval = predict(bands.centre(row), bands.spread(row));
    out.lower[row] = interval.lower;
    out.upper[row] = interval.upper;
    if (std::isinf(interval.upper) && out.warning.empty())
      out.warning =
          is_short()
              ? calibration_shortfall(sorted_->size(), state_.options.alpha)
              : "some intervals are unbounded, after more misses than the known scores can make up for";
  }
  for (Index row = std::max<Index>(0, bands.rows() - delay); row < bands.rows(); ++row) reveal(row);
  return out;
}

}  // namespace tapegp
