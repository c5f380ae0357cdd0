// A feature network written in tape ops: a learnt projection onto one direction. It trains with the GP.
#include <iostream>

#include <tapegp/tapegp.hpp>

using namespace tapegp;

struct Projection : Features {
  Projection(Parameters& parameters, Index inputs)
      : direction(parameters.add("direction", {inputs}, std::vector<double>(inputs, 0.3))) {}

  Var operator()(Var x) const override { return matmul(x, x.tape()(direction)); }

  Parameter direction;
};

int main() {
  constexpr Index columns = 6;
  std::vector<double> x, y;
  Random random(1);
  for (int row = 0; row < 200; ++row) {
    for (Index column = 0; column < columns; ++column) x.push_back(random.normal());
    y.push_back(std::tanh(x[row * columns] + 2 * x[row * columns + 1]) + 0.05 * random.normal());
  }
  const FeaturesRecipe projection = [](Parameters& parameters, Index inputs, Random&) {
    return std::make_unique<Projection>(parameters, inputs);
  };
  const Model model = train(row_major(x, columns), y,
                            {.model = ModelKind::gp,
                             .standardise = {.inputs = false},
                             .training = {.method = Method::lbfgs},
                             .features = projection});
  const std::vector<double> direction = model.parameters().get("direction");
  std::cout << "The second input weighs " << direction[1] / direction[0] << " times the first\n";
}
