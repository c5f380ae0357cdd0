#include <algorithm>
#include <limits>

#include <tapegp/autodiff/gradient_check.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

double central_difference(Backend& backend, const Tensor& entry, double step,
                          const std::function<double()>& loss) {
  const std::vector<double> original = read(backend, entry);
  const auto loss_at = [&](double value) {
    write(backend, entry, {&value, 1});
    try {
      const double result = loss();
      write(backend, entry, original);
      return result;
    } catch (...) {
      write(backend, entry, original);
      throw;
    }
  };
  const double h = step * std::max(1.0, std::abs(original[0]));
  return (loss_at(original[0] + h) - loss_at(original[0] - h)) / (2 * h);
}

}  // namespace

GradientCheck check_gradient(Parameters& parameters, const std::function<Var(Tape&)>& objective,
                             const GradientCheckOptions& options) {
  require<OptionError>(parameters.dtype() == DType::f64, "a gradient check needs f64 parameters");
  require<OptionError>(options.step > 0 && options.tolerance > 0,
                       "a gradient check needs a step and a tolerance above 0");
  require(!parameters.entries().empty(), "there are no parameters to check");
  Tape tape(parameters);
  const auto evaluate = [&] {
    tape.restart();
    return objective(tape);
  };
  const Var loss = evaluate();
  // What rounding the loss does to a difference. It matters near an optimum, where every slope is small.
  const double rounding = 64 * std::numeric_limits<double>::epsilon() * std::abs(loss.item()) / options.step;
  tape.backward(loss);

  GradientCheck check;
  std::vector<std::string> names;
  double largest = std::numeric_limits<double>::min();
  for (const Parameters::Entry& entry : parameters.entries()) {
    const std::vector<double> gradient = parameters.get_gradient(entry.parameter);
    check.analytic.insert(check.analytic.end(), gradient.begin(), gradient.end());
    for (Index i = 0; i < entry.shape.size(); ++i) {
      names.push_back(fmt::format("{}[{}]", entry.name, i));
      const Tensor stored = parameters.values().row_range(entry.offset + i, 1);
      check.numeric.push_back(
          central_difference(tape.backend(), stored, options.step, [&] { return evaluate().item(); }));
      largest = std::max(largest, std::abs(check.numeric.back()));
    }
  }
  for (std::size_t i = 0; i < names.size() && !std::isnan(check.worst_error); ++i) {
    const double error = (std::abs(check.analytic[i] - check.numeric[i]) - rounding) /
                         std::max(std::abs(check.numeric[i]), largest / 10);
    if (error <= check.worst_error) continue;
    check.worst_error = error;
    check.worst_entry = names[i];
  }
  check.passed = check.worst_error <= options.tolerance;
  return check;
}

}  // namespace tapegp
