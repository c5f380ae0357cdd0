#pragma once

#include <functional>
#include <string>
#include <vector>

#include <tapegp/autodiff/tape.hpp>

namespace tapegp {

struct GradientCheckOptions {
  double step = 1e-6;  ///< of the central differences, relative to a value's size if that is above 1
  double tolerance = 1e-6;
};

struct GradientCheck {
  bool passed = true;
  /// The largest difference beyond rounding, relative to the entry or, if that is more, to a tenth of the
  /// largest entry.
  double worst_error = 0;
  std::string worst_entry;       ///< such as "noise[0]"
  std::vector<double> analytic;  ///< parameter after parameter, in the order in which they were added
  std::vector<double> numeric;
};

/// Compares the tape's gradient of `objective` with central differences. Every evaluation sees the same
/// random numbers. The parameters must be f64, and end as they began.
GradientCheck check_gradient(Parameters& parameters, const std::function<Var(Tape&)>& objective,
                             const GradientCheckOptions& options = {});

}  // namespace tapegp
