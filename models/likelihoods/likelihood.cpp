#include <cmath>
#include <numeric>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/likelihoods/likelihood.hpp>

namespace tapegp {
namespace {

/// A result of another shape would broadcast unnoticed.
Var shaped_like(Var f, Var result, std::string_view what) {
  require<OptionError>(result.shape() == f.shape(),
                       "the likelihood's {} is {}, but needs an entry for each of f's: {}", what,
                       result.shape(), f.shape());
  return result;
}

}  // namespace

// On smooth integrands the trapezium rule converges as fast as Gauss–Hermite, and needs no table.
Likelihood::Likelihood(Parameters& parameters) : arena_(parameters.backend()) {
  constexpr int reach = 19;  // in nodes. Beyond its 6.3 sds lies a ten-billionth of the weight
  constexpr int nodes_in_each = 3;
  std::vector<double> nodes, weights;
  for (int i = -reach; i <= reach; ++i) {
    nodes.push_back(static_cast<double>(i) / nodes_in_each);
    weights.push_back(std::exp(-nodes.back() * nodes.back() / 2));
  }
  const double total = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= total;
  nodes_ = arena_.copy_of(nodes, {1, std::ssize(nodes)}, parameters.dtype());
  node_weights_ = arena_.copy_of(weights, {std::ssize(nodes)}, parameters.dtype());
}

Var Likelihood::expectation(const Moments& f, const std::function<Var(Var)>& g) const {
  Tape& tape = f.mean.tape();
  const Var at_nodes = f.mean + sd_of(f) * tape.constant(nodes_);
  const Var values = g(at_nodes);
  // What does not depend on f, such as a fixed variance, has fewer columns or rows.
  return matmul(values.shape() == at_nodes.shape() ? values : values + tape.constant(0, at_nodes.shape()),
                tape.constant(node_weights_));
}

Var Likelihood::expected_log_density(const Rows& rows, const Moments& f) const {
  return expectation(f,
                     [&](Var value) { return shaped_like(value, log_density(rows, value), "log density"); });
}

Moments Likelihood::predictive(Var z, const Moments& f) const {
  const Var mean =
      expectation(f, [&](Var value) { return shaped_like(value, given(z, value).mean, "mean"); });
  return {mean, expectation(f, [&](Var value) {
            const Moments y = given(z, value);
            return y.variance + square(y.mean - mean);
          })};
}

}  // namespace tapegp
