// An op with its own adjoint: log cosh x, in a form that cannot overflow, whose slope is just tanh x.
#include <iostream>
#include <numbers>

#include <tapegp/tapegp.hpp>

using namespace tapegp;

namespace {

// It uses only the backend's calls, so it runs on any device. log cosh x = softplus(2x) − x − log 2.
Var log_cosh(Var x) {
  Tape& tape = x.tape();
  const Tensor y = tape.map(x.shape(), Formula::multiply, {x.value(), 2.0});
  tape.backend().map(y, Formula::softplus, {y});
  tape.backend().map(y, Formula::subtract, {y, x.value()});
  tape.backend().map(y, Formula::subtract, {y, std::numbers::ln2});
  return tape.record(y, {x}, [x, &tape](const Tensor& gradient) {
    x.add_gradient(Formula::multiply, {gradient, tape.map(x.shape(), Formula::tanh, {x.value()})});
  });
}

}  // namespace

int main() {
  Parameters parameters;
  const Parameter x = parameters.add("x", {3}, std::vector<double>{-0.5, 2, 1000});
  const auto loss = [&](Tape& tape) { return sum(log_cosh(tape(x))); };
  std::cout << "The gradient check " << (check_gradient(parameters, loss).passed ? "passed\n" : "failed\n");
  Tape tape(parameters);
  std::cout << "The sum is " << loss(tape).item() << '\n';
}
