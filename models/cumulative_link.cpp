#include <numbers>
#include <numeric>

#include <tapegp/models/cumulative_link.hpp>

namespace tapegp {
namespace {

Var logistic_scale(Var variance) { return sqrt(3 * variance) / std::numbers::pi; }

}  // namespace

CumulativeLink::CumulativeLink(Parameters& parameters, std::span<const double> classes)
    : arena_(parameters.backend()),
      classes_(arena_.copy_of(classes, {1, std::ssize(classes)}, parameters.dtype())),
      first_cut_(std::midpoint(classes[0], classes[1])),  // it stays, as the mean can move instead
      least_gap_(classes[1] - classes[0]) {
  std::vector<double> gaps;
  for (std::size_t k = 2; k < classes.size(); ++k) {
    gaps.push_back((classes[k] - classes[k - 2]) / 2);
    least_gap_ = std::min(least_gap_, classes[k] - classes[k - 1]);
  }
  if (!gaps.empty()) gaps_ = parameters.add("ordinal.gaps", {std::ssize(gaps)}, gaps, {.positive = true});
  // On smooth integrands the trapezium rule converges as fast as Gauss–Hermite, and needs no table.
  std::vector<double> nodes, weights;
  for (int i = -15; i <= 15; ++i) {
    nodes.push_back(i / 3.0);
    weights.push_back(std::exp(-nodes.back() * nodes.back() / 2));
  }
  const double total = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= total;
  nodes_ = arena_.copy_of(nodes, {1, std::ssize(nodes)}, parameters.dtype());
  node_weights_ = arena_.copy_of(weights, {std::ssize(nodes)}, parameters.dtype());
}

std::pair<Var, Var> CumulativeLink::lower_and_upper_cuts(Tape& tape) const {
  constexpr double beyond_reach = 1e4;
  const Index count = classes_.cols() - 1;
  const Var first = tape.constant(first_cut_);
  const Var cuts =
      gaps_ ? matmul(lower(tape.constant(1, {count, count})), stacked(first, tape(*gaps_))) : first;
  return {stacked(tape.constant(-beyond_reach), cuts), stacked(cuts, tape.constant(beyond_reach))};
}

Var CumulativeLink::at_nodes(const Moments& f) const {
  return f.mean + sqrt(relu(f.variance) + 1e-12) * f.mean.tape().constant(nodes_);
}

// sigmoid(b) − sigmoid(a) = sigmoid(b) · sigmoid(−a) · (1 − exp(a − b)), whose logarithm does not cancel.
Var CumulativeLink::expected_log_likelihood(const Moments& f, Var noise, Var y) const {
  Tape& tape = y.tape();
  const Var one_hot = relu(1 - abs(y - tape.constant(classes_)) / (least_gap_ / 2));
  const auto [lower_cuts, upper_cuts] = lower_and_upper_cuts(tape);
  const Var below = matmul(one_hot, lower_cuts);
  const Var above = matmul(one_hot, upper_cuts);
  const Var s = logistic_scale(noise);
  const Var latent = at_nodes(f);
  return log1p(-exp((below - above) / s)) -
         matmul(softplus((latent - above) / s) + softplus((below - latent) / s),
                tape.constant(node_weights_));
}

Var CumulativeLink::probabilities(const Moments& f, Var noise) const {
  Tape& tape = noise.tape();
  const Var cuts = lower_and_upper_cuts(tape).second;
  const Var s = logistic_scale(noise);
  const Var latent = at_nodes(f);
  Var all;
  Var before = tape.constant(0);
  for (Index k = 0; k < cuts.rows(); ++k) {
    const Var up_to = matmul(sigmoid((block(cuts, k, 0, 1, 1) - latent) / s), tape.constant(node_weights_));
    all = all ? side_by_side(all, relu(up_to - before)) : up_to;
    before = up_to;
  }
  return all;
}

}  // namespace tapegp
