#pragma once

#include <variant>

#include <tapegp/conformal/calibration_options.hpp>
#include <tapegp/conformal/density_ratio.hpp>
#include <tapegp/conformal/full_conformal.hpp>
#include <tapegp/conformal/ordinal_conformal.hpp>
#include <tapegp/conformal/promise.hpp>
#include <tapegp/conformal/quantile_heads.hpp>
#include <tapegp/conformal/scored_rows.hpp>
#include <tapegp/models/partition.hpp>

namespace tapegp {

/// Split conformal prediction around a model, with whatever turns a row's inputs into its band, group, kind
/// and weight.
struct HeldOut {
  /// Only a shift is learnt from `training`. Any regions become the groups.
  static HeldOut calibrate(ScoredRows scored, Familiarity familiarity, MatrixView training,
                           const CalibrationOptions& options, const CommitteeOptions& learning,
                           std::shared_ptr<const Partition> regions = {});

  /// One result for each request.
  [[nodiscard]] std::vector<CalibratedPrediction> around(Prediction prediction, MatrixView x,
                                                         const Groups& groups,
                                                         std::span<const PredictOptions> requests,
                                                         int threads) const;
  [[nodiscard]] Index rows() const;
  /// Of each calibration row and stand-in.
  [[nodiscard]] Strata strata() const;
  [[nodiscard]] Promise promise() const;
  /// Whether many calibration targets share values, which only these scores allow for in a probability.
  [[nodiscard]] bool has_tied_targets() const;

  std::variant<SplitConformal, OrdinalConformal> conformal;
  std::optional<Bins> bins;
  std::shared_ptr<const QuantileHeads> heads;
  std::shared_ptr<const DensityRatio> shift;
  std::shared_ptr<const Partition> regions;
  Familiarity familiarity;
  Index subjects = 0;      ///< that the calibration rows are of, if they were named
  bool is_random = false;  ///< whether the calibration rows were drawn from the training rows' table
};

}  // namespace tapegp
