// A Student-t likelihood, which shrugs off wild targets. The KL term, quadrature and calibration come with
// it.
#include <iostream>
#include <numbers>

#include <tapegp/tapegp.hpp>

using namespace tapegp;

struct StudentT : Likelihood {
  static constexpr double nu = 4;
  explicit StudentT(Parameters& p) : Likelihood(p), scale(p.add("scale", 0.3, {.positive = true})) {}

  [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
    const Var s = f.tape()(scale);
    const double constant =
        std::lgamma((nu + 1) / 2) - std::lgamma(nu / 2) - std::log(nu * std::numbers::pi) / 2;
    return constant - log(s) - (nu + 1) / 2 * log1p(square((rows.y - f) / s) / nu);
  }
  [[nodiscard]] Moments given(Var /*z*/, Var f) const override {
    return {f, square(f.tape()(scale)) * (nu / (nu - 2))};
  }

  Parameter scale;
};

int main() {
  std::vector<double> x, y;
  Random random(1);
  for (int row = 0; row < 1000; ++row) {
    x.push_back(3 * random.uniform());
    y.push_back(std::sin(x.back()) + 0.1 * random.normal() + (row % 20 == 0 ? 8 : 0));
  }
  const LikelihoodRecipe student_t = [](Parameters& p, const auto&) { return std::make_unique<StudentT>(p); };
  const CalibratedModel model = fit(row_major(x, 1), y, {.model = ModelKind::svgp, .likelihood = student_t});
  const CalibratedPrediction p = model.predict(row_major(std::vector{std::numbers::pi / 2}, 1));
  std::cout << "y(π/2) is " << p.mean[0] << ", in [" << p.lower[0] << ", " << p.upper[0] << "]\n";
}
