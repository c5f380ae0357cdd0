#pragma once

#include <functional>
#include <memory>

#include <tapegp/data/quantile_curve.hpp>
#include <tapegp/engine/ranks.hpp>

namespace tapegp {

/// The form of predictive distributions that are not normal, apart from their means and sds. So it stays
/// right when a prediction is shifted or rescaled.
class PredictiveShape {
 public:
  virtual ~PredictiveShape() = default;
  /// For each query, the chance of a target at most that many sds above its mean.
  [[nodiscard]] virtual std::vector<double> distribution(std::span<const double> standard) const = 0;
};

/// The predictive distribution of each query, in the target's units. It is what the model believes, and has
/// no guarantee.
struct Prediction {
  /// With that many of each number, all 0.
  static Prediction of_size(Index queries);

  /// From each query's quantiles at the knots of a QuantileCurve, query after query. The mean and sd are
  /// those of values that stop at the range's limits. So that no wide tail can blow up, quantiles are reined
  /// in beyond a size of `largest`, or if it is more, three times the median's.
  static Prediction of_quantiles(std::vector<double> quantiles, const TargetRange& range = {},
                                 double largest = HUGE_VAL);

  /// Of classes with no order, numbered from 0. The mean is the likeliest class, and the sds are 0.
  static Prediction of_labels(std::vector<double> probabilities, Index classes);
  /// Its own mean and sds are the first output's.
  static Prediction of_outputs(std::vector<Prediction> outputs);

  /// What a calibration needs of the chosen queries.
  [[nodiscard]] Prediction take(std::span<const Index> chosen) const;
  /// Likewise, of more queries. Their model may not have met the same classes.
  void append(const Prediction& more);

  /// Each query's quantiles at those normal scores, query after query, whatever its range.
  [[nodiscard]] std::vector<double> quantiles_at(std::span<const double> scores) const;
  /// For each query, the chance of a target at or below its value.
  [[nodiscard]] std::vector<double> distribution(std::span<const double> y) const;
  /// Each query's, at a level between 0 and 1.
  [[nodiscard]] std::vector<double> quantile(double level) const;

  [[nodiscard]] Prediction shifted(std::span<const double> offsets) &&;
  /// Each sd times its factor. `latent_sd` stays.
  [[nodiscard]] Prediction rescaled(std::span<const double> factors) &&;

  /// Sets one query's mean. If it has a curve, its quantiles stay where they are.
  void move_mean(Index query, double to);
  /// Makes one query's distribution normal.
  void straighten(Index query);

  std::vector<double> mean;
  std::vector<double> sd;             ///< of a new observation: noise included
  std::vector<double> latent_sd;      ///< of the underlying function
  std::vector<std::uint8_t> far;      ///< 1 where an input lies far outside those of the training rows
  std::vector<double> classes;        ///< of an ordinal target, ascending; or the numbers of labels
  std::vector<double> probabilities;  ///< of each class, query after query
  std::shared_ptr<const PredictiveShape> shape;  ///< none: it is normal, or over the classes, or has curves
  std::vector<double> curves;                    ///< if there are any, a QuantileCurve for each query
  TargetRange range;
  bool has_labels = false;          ///< whether its classes have no order
  std::vector<Prediction> outputs;  ///< each one's, if there are several
};

/// A trained model of any kind: it fills `mean` and `sd`.
using Predictor = std::function<Prediction(MatrixView)>;

/// The means, sds of both kinds, curves and probabilities of every rank.
Prediction gathered(Prediction own, const Ranks& ranks);

}  // namespace tapegp
