#pragma once

#include <variant>

#include <tapegp/conformal/calibration_options.hpp>
#include <tapegp/conformal/density_ratio.hpp>
#include <tapegp/conformal/full_conformal.hpp>
#include <tapegp/conformal/ordinal_conformal.hpp>
#include <tapegp/conformal/quantile_heads.hpp>
#include <tapegp/models/partition.hpp>

namespace tapegp {

/// Split conformal prediction around a model, with whatever turns a row's inputs into its band, group and
/// weight.
struct HeldOut {
  /// `prediction` is of the calibration rows. Only a shift is learnt from `training`. Any regions become the
  /// groups.
  static HeldOut calibrate(const Dataset& rows, const Prediction& prediction, MatrixView training,
                           const CalibrationOptions& options, const CommitteeOptions& learning,
                           std::shared_ptr<const Partition> regions = {});

  /// One result for each request.
  [[nodiscard]] std::vector<CalibratedPrediction> around(const Prediction& prediction, MatrixView x,
                                                         const Groups& groups,
                                                         std::span<const PredictOptions> requests,
                                                         int threads) const;
  [[nodiscard]] Index rows() const;
  /// Of each calibration row, if they have them.
  [[nodiscard]] Strata strata() const;

  std::variant<SplitConformal, OrdinalConformal> conformal;
  std::optional<Bins> bins;
  std::shared_ptr<const QuantileHeads> heads;
  std::shared_ptr<const DensityRatio> shift;
  std::shared_ptr<const Partition> regions;
};

}  // namespace tapegp
