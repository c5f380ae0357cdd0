// Writes an objective on the tape, checks its gradient, and trains it: a robust straight line.
#include <iostream>

#include <tapegp/tapegp.hpp>

using namespace tapegp;

int main() {
  const std::vector<double> x{0, 1, 2, 3, 4, 5};
  const std::vector<double> y{1, 3, 5, 40, 9, 11};
  Parameters parameters;
  const Parameter slope = parameters.add("slope", 0);
  const Parameter intercept = parameters.add("intercept", 0);
  const auto loss = [&](Tape& tape) {
    const Var line = tape(slope) * tape.constant(row_major(x, 1)) + tape(intercept);
    return mean(log(1 + square(tape.constant(row_major(y, 1)) - line)));
  };

  std::cout << "The gradient check " << (check_gradient(parameters, loss).passed ? "passed\n" : "failed\n");
  minimise(parameters, {[&](const Batch& batch) { return loss(batch.tape); }}, {.learning_rate = 0.1});
  std::cout << "slope " << parameters.get(slope)[0] << ", intercept " << parameters.get(intercept)[0] << '\n';
}
