// A kernel written in tape ops: the polynomial (offset + a·b)², which then joins sums and products like any
// other.
#include <iostream>

#include <tapegp/tapegp.hpp>

using namespace tapegp;

namespace {

class Quadratic : public Kernel {
 public:
  explicit Quadratic(Parameters& parameters)
      : offset_(parameters.add(parameters.unused_prefix("quadratic") + "offset", 1, {.positive = true})) {}

  [[nodiscard]] Var matrix(Var a, Var b) const override {
    return square(a.tape()(offset_) + matmul(a, transpose(b)));
  }
  [[nodiscard]] Var diagonal(Var a) const override {
    return square(a.tape()(offset_) + sum_of_squares(a, Per::row));
  }

 private:
  Parameter offset_;
};

}  // namespace

int main() {
  const KernelRecipe quadratic = [](Parameters& parameters, const KernelInputs&) {
    return std::make_unique<Quadratic>(parameters);
  };
  const ModelOptions options{.model = ModelKind::gp, .kernel = quadratic + matern32()};
  const std::vector<double> x{-3, -2, -1, 0, 1, 2, 3, 4};
  const std::vector<double> y{9.1, 3.9, 1.0, 0.1, 0.9, 4.1, 9.0, 15.9};

  Regressor untrained({row_major(x, 1), y}, options);
  const auto loss = [&](Tape& tape) { return untrained.objective().loss({tape}); };
  std::cout << "The gradient check "
            << (check_gradient(untrained.parameters(), loss).passed ? "passed\n" : "failed\n");

  const std::vector<double> query{10};
  std::cout << "y(10) is near " << train(row_major(x, 1), y, options).predict(row_major(query, 1)).mean[0]
            << '\n';
}
