// Puts a model of your own in the study's table, beside one of tapegp's.
#include <iostream>
#include <numeric>

#include <tapegp/tapegp.hpp>

using namespace tapegp;

namespace {

Predictor train_constant(const Dataset& rows, std::uint64_t /*seed*/) {
  const double mean = std::reduce(rows.y.begin(), rows.y.end()) / static_cast<double>(rows.rows());
  return [mean](MatrixView x) { return Prediction{std::vector(x.rows, mean), std::vector(x.rows, 1.0)}; };
}

}  // namespace

int main() {
  Random random(1);
  Dataset data{.columns = 1};
  for (int i = 0; i < 300; ++i)
    data.y.push_back(std::sin(data.inputs.emplace_back(2 * random.normal())) + 0.1 * random.normal());

  const Candidate ours = candidate({.model = ModelKind::svgp, .inducing = 16});
  std::cout << format_table(run_study(data.x(), data.y, {ours, {"constant", train_constant}}));
}
