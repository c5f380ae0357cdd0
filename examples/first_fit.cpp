// Fits a noisy sine, and asks for a 90% interval.
#include <iostream>

#include <tapegp/tapegp.hpp>

int main() {
  tapegp::Random random(1);
  std::vector<double> x(400);
  std::vector<double> y;
  for (double& value : x) y.push_back(std::sin(value = 6 * random.uniform()) + 0.1 * random.normal());

  const auto model = tapegp::fit(tapegp::row_major(x, 1), y);  // splits, standardises, trains, calibrates
  const std::vector<double> query{1.0};
  const auto p = model.predict(tapegp::row_major(query, 1), {.alpha = 0.1});
  std::cout << "y(1) is near " << p.mean[0] << ", in [" << p.lower[0] << ", " << p.upper[0] << "]\n";
}
