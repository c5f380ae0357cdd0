// Ridge regression, for quick looks at a table.
#pragma once

#include <tapegp/engine/matrix.hpp>

namespace tapegp {

struct LinearFit {
  /// Of centred values, on the first `fitted` rows. `ridge` is the penalty for each of those.
  LinearFit(MatrixView x, std::span<const double> y, Index fitted, double ridge);

  std::vector<double> slopes;  ///< all 0 if they cannot be found
  std::vector<double> errors;  ///< of every row
};

}  // namespace tapegp
