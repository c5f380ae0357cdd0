#pragma once

#include <span>
#include <vector>

#include <tapegp/data/target_range.hpp>
#include <tapegp/engine/random.hpp>

namespace tapegp {

/// The shape of a distribution: its quantiles, in sds from its mean, where a normal's are evenly spaced. It
/// runs straight between and beyond them, so it maps normal scores to standardised targets, and back.
class QuantileCurve {
 public:
  static constexpr Index knots = 17;
  /// So that the ends of a 90% interval are knots. The outermost are at 0.05% and 99.95%.
  static constexpr double step = 1.6448536269514722 / 4;
  static constexpr Index middle = knots / 2;
  static constexpr double score_of_knot(Index knot) { return step * static_cast<double>(knot - middle); }

  /// A normal's, which are the knots' scores.
  static std::vector<double> straight();

  /// The weight of each knot in an expectation, by the trapezium rule, which is all but exact for smooth
  /// curves.
  static std::vector<double> masses();

  /// That of one row, among curves that stand row after row. With none it is a normal's, which is straight.
  QuantileCurve(std::span<const double> curves, Index row)
      : values_(curves.empty() ? curves : curves.subspan(row * knots, knots)) {}

  [[nodiscard]] bool is_straight() const { return values_.empty(); }
  [[nodiscard]] double at(double score) const;
  [[nodiscard]] double score_of(double standardised) const;
  /// The normal score of an observed target. A whole number, or one on a limit, stands for all the values
  /// that are taken to it, and gets a random score among theirs. So the two tails stay alike, ties or none.
  [[nodiscard]] double score_of_target(double y, double mean, double sd, const TargetRange& range,
                                       Random& random) const;

 private:
  std::span<const double> values_;
};

/// Throws InputError unless there are none, or one for each row, finite and rising.
void require_curves(std::span<const double> curves, Index rows);

}  // namespace tapegp
