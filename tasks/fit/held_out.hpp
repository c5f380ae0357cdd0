#pragma once

#include <tapegp/data/expansion.hpp>
#include <tapegp/data/partition.hpp>
#include <tapegp/models/corrections/density_ratio.hpp>
#include <tapegp/tasks/fit/scoring.hpp>

namespace tapegp {

/// Some rows' strata, with the values that a Strata views.
struct RowStrata {
  [[nodiscard]] Strata view() const { return {division.groups(), weights, kinds}; }
  [[nodiscard]] RowStrata take(std::span<const Index> chosen) const;

  Division division;  ///< group × bin × region
  std::vector<double> weights;
  std::vector<Index> kinds;
  std::vector<Index> regions;
};

/// Split conformal prediction around a model: a score, and what gives a row its stratum and weight. Any of
/// those combine.
struct HeldOut {
  /// Only a shift is learnt from `training`. It, the regions and any quantile heads see inputs through
  /// `expansion`.
  static HeldOut calibrate(ScoredRows scored, Familiarity familiarity, bool is_random,
                           const CalibrationOptions& options, const CommitteeOptions& learning,
                           const Expansion& expansion = {}, MatrixView training = {},
                           std::shared_ptr<const Partition> regions = {});
  static HeldOut load(Archive archive, Index columns, const CommitteeOptions& where);
  void save(Archive archive) const;

  /// It also puts any recalled means in the prediction.
  [[nodiscard]] RowStrata strata_of(Prediction& prediction, MatrixView x, const Groups& groups,
                                    int threads) const;
  /// One result for each request.
  [[nodiscard]] std::vector<CalibratedPrediction> around(const Prediction& prediction, MatrixView x,
                                                         const RowStrata& strata,
                                                         std::span<const PredictOptions> requests,
                                                         int threads) const;
  [[nodiscard]] Promise promise() const;

  std::shared_ptr<const Scoring> scoring;
  Expansion expansion;
  bool has_groups = false;
  std::optional<Bins> bins;
  std::shared_ptr<const Partition> regions;
  Familiarity familiarity;
  std::shared_ptr<const DensityRatio> shift;

  Index subjects = 0;      ///< that the calibration rows are of, if they were named
  bool is_random = false;  ///< whether the calibration rows were drawn from the training rows' table
  std::optional<Index> units_of_rarest_kind;
};

}  // namespace tapegp
