#include <algorithm>
#include <cmath>

#include <tapegp/models/series/member_evidence.hpp>

namespace tapegp {

double FadingSums::forgetting(const TimeScales& scales) {
  // The memory is ten of the longest season, but enough to weigh members by, and short enough to adapt.
  constexpr double cycles = 10, fewest_rows = 40, most_rows = 400;
  const double cycle = scales.seasons.empty() ? scales.longest_unit : scales.seasons.back();
  return 1 - 1 / std::clamp(cycles * cycle, fewest_rows, most_rows);
}

MemberWeights weigh_members(std::span<const double> squares, std::span<const double> log_sds, double rows) {
  constexpr double tiny = 1e-200;   // for a constant series
  constexpr double hopeless = -15;  // a weight this far below the best, in its logarithm, is not worth an exp
  MemberWeights found{std::vector<double>(squares.size()), std::vector<double>(squares.size())};
  const double per_row = 1 / std::max(rows, tiny);
  for (std::size_t member = 0; member < squares.size(); ++member) {
    const double noise = found.noises[member] = squares[member] * per_row;
    found.weights[member] = -evidence_temperature * (rows / 2 * std::log(noise + tiny) + log_sds[member]);
  }
  const double best = std::ranges::max(found.weights);
  double total = 0;
  for (double& weight : found.weights)
    total += weight = weight - best < hopeless ? 0 : std::exp(weight - best);
  for (double& weight : found.weights) weight *= 1 / total;
  found.evidence = best + std::log(total);
  return found;
}

}  // namespace tapegp
