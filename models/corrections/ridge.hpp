#pragma once

#include <tapegp/models/corrections/committee.hpp>
#include <tapegp/models/corrections/ramps.hpp>
#include <tapegp/models/prediction.hpp>

namespace tapegp {

/// A linear model, whose penalty is chosen by generalised cross-validation. With no signal it is a constant.
struct Ridge {
  /// `left_out` gets each row's prediction from all the others.
  static Ridge fit(MatrixView x, std::span<const double> y, const CommitteeOptions& where,
                   Prediction& left_out);

  /// It has one sd for all.
  [[nodiscard]] Prediction predict(MatrixView x) const;

  std::vector<Ramps> inputs;  ///< with no ramps: their scalers and extents
  Scaler target;
  std::vector<double> slopes;  ///< of the softened inputs, and last the intercept
  double sd = 1;
};

}  // namespace tapegp
