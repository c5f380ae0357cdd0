// What a calibration is asked, and what it gives.
#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <string_view>

#include <tapegp/conformal/quantile.hpp>

namespace tapegp {

enum class Sides : std::uint8_t {
  both,   ///< the two ends miss α together
  each,   ///< each end misses α / 2
  lower,  ///< a lower bound alone
  upper,
};
constexpr std::array<std::string_view, 4> sides_names{"both", "each", "lower", "upper"};

/// Which classes a set holds.
enum class SetMethod : std::uint8_t {
  smallest,  ///< those above one probability, which gives the fewest on average. A set can be empty
  adaptive,  ///< the likeliest, until they add up to one probability, so that doubtful rows are covered more
             ///< evenly
  by_class,  ///< each above a probability of its own, so that each class is covered by itself
};
constexpr std::array<std::string_view, 3> set_method_names{"smallest", "adaptive", "by-class"};

/// What the promise is for, where there are several outputs.
enum class Cover : std::uint8_t { together, each };
constexpr std::array<std::string_view, 2> cover_names{"together", "each"};

struct PredictOptions {
  double alpha = 0.1;  ///< the share of targets that may fall outside their interval
  int threads = 0;     ///< as in ModelOptions
  Sides sides = Sides::both;
  std::vector<double> quantiles;   ///< levels of the predictive distribution
  std::vector<double> thresholds;  ///< for the probability of a target above each
  std::optional<SetMethod> sets;   ///< of classes. Unset: smallest
  std::optional<Cover> outputs;    ///< unset: together
};

/// Throws OptionError for a value out of range.
void validate(const PredictOptions& options);

struct Intervals {
  std::vector<double> lower;
  std::vector<double> upper;
  std::string warning;                           ///< why some are unbounded or short of scores, if any are
  std::vector<std::vector<double>> quantiles;    ///< a column for each level
  std::vector<std::vector<double>> exceedances;  ///< a column for each threshold
  // In place of the ends:
  std::vector<std::uint8_t> sets;  ///< of labels: row after row, 1 for each class that is in the set
  std::vector<Intervals> by_output;
};

/// Each row's group, as a number from 0.
struct Groups {
  std::span<const Index> codes;
  std::span<const std::string> names;  ///< by code, for messages; optional

  [[nodiscard]] std::string name_of(Index code) const {
    return code >= 0 && code < std::ssize(names) ? names[code] : std::to_string(code);
  }
};
/// The code of a calibration row that belongs to no group, and so is not used.
constexpr Index no_group = -1;
constexpr Index most_groups = 1'000'000;

/// Moves both ends out by `margin`, which may be negative or infinite.
inline Interval moved_out(Interval interval, double margin) {
  // A target that ties with the quantile must be covered, though its score and these ends are each rounded.
  const double size = std::abs(interval.lower) + std::abs(interval.upper) + std::abs(margin);
  const double reach = margin + 4 * std::numeric_limits<double>::epsilon() * size;
  return {interval.lower - reach, interval.upper + reach};
}

/// Ends that have crossed meet in the middle.
inline Interval uncrossed(Interval ends) {
  const double middle = ends.lower / 2 + ends.upper / 2;
  return ends.lower <= ends.upper ? ends : Interval{middle, middle};
}

inline Interval widen(Interval interval, double margin) { return uncrossed(moved_out(interval, margin)); }

}  // namespace tapegp
