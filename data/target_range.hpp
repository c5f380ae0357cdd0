#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

/// What a target can be.
struct TargetRange {
  static constexpr double none = std::numeric_limits<double>::infinity();

  enum class Side : std::uint8_t { within, below, above, between_steps };

  /// The limits that some targets show: 0 if none passes it, and any value that they pile up against.
  static TargetRange of(std::span<const double> y);

  /// The nearest value within the limits.
  [[nodiscard]] double clamped(double value) const { return std::clamp(value, lowest, highest); }
  /// The nearest value that it can be. No possible target leaves an interval whose ends are moved so.
  [[nodiscard]] double nearest(double value) const {
    return clamped(is_whole ? std::round(value) + 0.0 : value);
  }
  /// A value that rounds to a whole target, from a uniform draw. It is near enough to add little variance.
  [[nodiscard]] static double spread(double whole, double uniform) { return whole + (uniform - 0.5) / 2; }
  /// What a value must exceed to be rounded to one above the threshold.
  [[nodiscard]] double before_rounding(double threshold) const {
    return is_whole ? std::floor(threshold) + 0.5 : threshold;
  }
  [[nodiscard]] Side side_of(double y) const {
    if (is_whole && y != std::round(y)) return Side::between_steps;
    return y < lowest ? Side::below : y > highest ? Side::above : Side::within;
  }

  double lowest = -none;
  double highest = none;
  bool is_whole = false;  ///< whether ends and quantiles are rounded to whole numbers
};

/// Throws OptionError unless the limits are in order.
void validate(const TargetRange& range);
/// The same, and InputError at a target outside it. NaN is no target, and `row_numbers` are optional.
void require_within(const TargetRange& range, std::span<const double> y, std::span<const Index> row_numbers);

}  // namespace tapegp
