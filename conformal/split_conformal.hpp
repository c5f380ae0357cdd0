// Split conformal prediction on plain arrays, so it serves any model's predictions.
#pragma once

#include <memory>

#include <tapegp/conformal/range_rule.hpp>
#include <tapegp/conformal/score_pools.hpp>

namespace tapegp {

enum class Score : std::uint8_t {
  normalized,  ///< |y − mean| / sd, for mean ± q · sd
  absolute,    ///< |y − mean|, for mean ± q
  interval,    ///< max(l − y, y − u) on the Gaussian interval [l, u], for [l − q, u + q]
  quantile,    ///< the same on predicted quantiles: conformalized quantile regression
};
constexpr std::array<std::string_view, 4> score_names{"normalized", "absolute", "interval", "quantile"};

constexpr std::string_view name_of(Score score) { return score_names.at(static_cast<std::size_t>(score)); }

/// Any model's output for some rows.
struct Predicted {
  std::span<const double> mean;
  std::span<const double> sd;            ///< not needed for the absolute score
  std::span<const double> lower, upper;  ///< in place of those, for the quantile score
  Groups groups;                         ///< for coverage within each group
  std::span<const double> weights;       ///< as in Strata
  std::span<const Index> kinds;          ///< likewise
  Index stand_ins = 0;
  /// A QuantileCurve for each row, if they are not normal. The normalized score is then the size of a
  /// target's normal score, so that intervals follow the skew.
  std::span<const double> curves;
  /// Of calibration rows. A target outside it scores infinity, and where those take half of α it is lifted.
  TargetRange range;

  [[nodiscard]] Strata strata() const { return {groups, weights, kinds, stand_ins}; }
};

/// mean ± z(1 − α/2) · sd: the intervals that a Gaussian model believes in. They carry no guarantee.
Intervals gaussian_intervals(std::span<const double> mean, std::span<const double> sd, double alpha);

/// Any number of threads may use it.
class SplitConformal {
 public:
  /// All that calibration keeps. For the quantile score, the band's middle and half-width stand for the mean
  /// and sd.
  struct Errors {
    Score score = Score::normalized;
    std::vector<double> values;  ///< y − mean; with curves, the normal score times the sd
    std::vector<double> sd;
    std::vector<Index> groups;
    std::vector<double> weights;
    bool has_signs = false;  ///< with their sizes alone, it answers for both sides only
    std::vector<Index> kinds;
    Index stand_ins = 0;
    std::vector<double> targets;        ///< kept only if many of them share values
    std::vector<double> means, curves;  ///< kept with those, if the rows had curves
    TargetRange range;
    RangeSides sides;  ///< empty if every target is within

    [[nodiscard]] Strata strata() const { return {{groups}, weights, kinds, stand_ins}; }
  };

  explicit SplitConformal(Errors errors);
  /// From targets and predictions of rows that training never saw.
  SplitConformal(std::span<const double> y, const Predicted& rows, Score score = Score::normalized);
  SplitConformal(std::span<const double> y, std::span<const double> mean, std::span<const double> sd,
                 Score score = Score::normalized)
      : SplitConformal(y, Predicted{mean, sd}, score) {}

  /// Each holds its target with probability at least 1 − α, if that row is exchangeable with the calibration
  /// rows of its group, once they are weighted.
  [[nodiscard]] Intervals intervals(const Predicted& queries, const PredictOptions& options = {}) const;
  [[nodiscard]] Intervals intervals(std::span<const double> mean, std::span<const double> sd,
                                    double alpha) const {
    return intervals({mean, sd}, {.alpha = alpha});
  }
  /// Small where a target is unusually far from its prediction. α is for the interval score's band.
  [[nodiscard]] std::vector<double> p_values(std::span<const double> y, const Predicted& rows,
                                             double alpha = 0.1) const;
  /// Of a calibration with no groups or weights.
  [[nodiscard]] double quantile(double alpha) const;
  [[nodiscard]] Index rows() const { return std::ssize(errors().values) - errors().stand_ins; }
  [[nodiscard]] const Errors& errors() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Each row's score. α is for the interval score's band.
std::vector<double> scores_of(std::span<const double> y, const Predicted& rows, Score score,
                              double alpha = 0.1);

}  // namespace tapegp
