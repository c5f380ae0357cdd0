#include <numeric>

#include <tapegp/conformal/promise.hpp>

namespace tapegp {

Promise Promise::of(Index rows, const Strata& strata, Weights weights) {
  Promise made{.rows = rows, .units = rows, .has_groups = !strata.groups.codes.empty()};
  const bool shifted = weights == Weights::shift && !strata.weights.empty();
  if (shifted) made.effective_sample_size = tapegp::effective_sample_size(strata.weights.first(rows));
  std::map<Index, std::vector<double>> by_group;
  for (Index i = 0; i < rows; ++i)
    by_group[made.has_groups ? strata.groups.codes[i] : 0].push_back(
        strata.weights.empty() ? 1 : strata.weights[i]);
  by_group.erase(no_group);
  for (const auto& [code, group] : by_group) {
    const double size =
        shifted ? tapegp::effective_sample_size(group) : std::reduce(group.begin(), group.end());
    made.units = std::min<Index>(made.units, std::llround(size));
  }
  return made;
}

double guarantee_of_cross_conformal(Index units, double alpha) {
  return std::max(0.0, 1 - 2 * alpha - std::sqrt(2 / static_cast<double>(units)));
}

}  // namespace tapegp
