#include <cmath>
#include <numeric>
#include <optional>

#include <tapegp/models/likelihoods/latent_start.hpp>

namespace tapegp {
namespace {

/// Where a monotonic function crosses that value, by bisection.
std::optional<double> solution(const std::function<double(double)>& function, double value) {
  constexpr double farthest = 1e15;
  constexpr int halvings = 30;  // it is only a start
  double low = -1, high = 1;
  while ((function(low) < value) == (function(high) < value)) {
    if (high > farthest) return {};
    low *= 2;
    high *= 2;
  }
  const bool rises = function(low) < value;
  for (int step = 0; step < halvings; ++step) {
    const double middle = std::midpoint(low, high);
    ((function(middle) < value) == rises ? low : high) = middle;
  }
  return high;
}

}  // namespace

Scaler latent_start(const Likelihood& likelihood, const Parameters& parameters, Index features,
                    Scaler targets) {
  const auto mean_of_y = [&](double f) {
    Tape tape(parameters, Tape::Mode::prediction);
    return likelihood.given(tape.constant(0, {1, features}), tape.constant(f)).mean.item();
  };
  const std::optional<double> centre = solution(mean_of_y, targets.centre);
  if (!centre) return {};
  const std::optional<double> an_sd_above = solution(mean_of_y, targets.centre + targets.scale);
  return {*centre, an_sd_above ? std::abs(*an_sd_above - *centre) : 1};
}

}  // namespace tapegp
