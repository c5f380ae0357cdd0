#pragma once

#include <tapegp/models/corrections/committee.hpp>

namespace tapegp {

/// Weights for a shift in the inputs, from networks that learn to tell new rows from old. It needs no
/// targets.
class DensityRatio {
 public:
  DensityRatio(MatrixView old_rows, MatrixView new_rows, const CommitteeOptions& options = {});
  DensityRatio(const Committee::Record& record, const CommitteeOptions& options)
      : log_ratio_(record, 1, options) {}

  /// From e⁻¹⁶ to e¹⁶; all 1 if it could not tell the rows apart.
  [[nodiscard]] std::vector<double> weights(MatrixView x, int threads = 0) const;
  [[nodiscard]] const Committee::Record& record() const { return log_ratio_.record(); }

 private:
  Committee log_ratio_;
};

}  // namespace tapegp
