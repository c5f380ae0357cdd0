#pragma once

#include <tapegp/data/expansion.hpp>
#include <tapegp/models/corrections/committee.hpp>
#include <tapegp/tasks/fit/calibrated_model.hpp>
#include <tapegp/tasks/fit/scored_rows.hpp>

namespace tapegp {

/// The calibration rows' scores, with what turns a prediction into an interval by them.
class Scoring {
 public:
  virtual ~Scoring() = default;

  /// One result for each request. `p` has the sds that scores are taken in.
  [[nodiscard]] virtual std::vector<Intervals> intervals(MatrixView x, const Prediction& p,
                                                         const Strata& strata,
                                                         std::span<const PredictOptions> requests,
                                                         int threads) const = 0;
  /// Of each calibration row and stand-in.
  [[nodiscard]] virtual Strata strata() const = 0;
  [[nodiscard]] virtual Index rows() const = 0;
  virtual void save(Archive archive) const = 0;

  /// Whether many targets share values, which only these scores allow for in a probability.
  [[nodiscard]] virtual bool has_tied_targets() const { return false; }
  [[nodiscard]] virtual bool has_flat_heads() const { return false; }
  [[nodiscard]] virtual Index rows_of_unknown_classes() const { return 0; }
  /// The held-out rows that the usual promise rests on.
  [[nodiscard]] virtual std::vector<Index> promising_rows() const { return index_range(0, rows()); }
};

/// Gives the strata of the rows that it is shown.
using Stratify = std::function<Strata(const ScoredRows&)>;

/// Of errors, or if the prediction is of classes or of several outputs, of those. A score that learns takes
/// its own rows out of `scored`.
std::shared_ptr<const Scoring> score_rows(ScoredRows& scored, const Expansion& expansion,
                                          const Stratify& stratify, const CalibrationOptions& options,
                                          const CommitteeOptions& learning);
std::shared_ptr<const Scoring> load_scoring(Archive archive, const CommitteeOptions& where);

}  // namespace tapegp
