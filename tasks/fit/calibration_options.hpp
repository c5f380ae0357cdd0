#pragma once

#include <optional>

#include <tapegp/conformal/split_conformal.hpp>
#include <tapegp/engine/matrix.hpp>

namespace tapegp {

/// `full` is for exact GPs and the normalized score. `cross` is CV+.
enum class Conformal : std::uint8_t { split, full, cross };
constexpr std::array<std::string_view, 3> conformal_names{"split", "full", "cv+"};

constexpr std::string_view name_of(Conformal method) {
  return conformal_names.at(static_cast<std::size_t>(method));
}

struct CalibrationOptions {
  double share = 0.25;  ///< of the rows, held out from training at random
  Score score = Score::normalized;
  /// Unset it is `split`, except that on a random split the default model makes the most of its calibration
  /// rows: it trains on those beyond a few thousand, and takes `full` where it can.
  std::optional<Conformal> method;
  Index folds = 10;    ///< of CV+
  double alpha = 0.1;  ///< that quantile heads and regions are made for; any other is valid, but may be wider
  Index bins = 0;      ///< for coverage within each of this many bins of the prediction
  /// Whether to cover each region of the inputs by itself. Unset: for the default model, above 250,000
  /// training rows.
  std::optional<bool> regions;
  MatrixView shifted;  ///< inputs like those of the queries to come, if those differ from the training rows'
};

}  // namespace tapegp
