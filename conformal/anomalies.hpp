// Which rows are unusual, and whether the data have changed.
#pragma once

#include <optional>

#include <tapegp/conformal/split_conformal.hpp>
#include <tapegp/data/scaler.hpp>
#include <tapegp/engine/matrix.hpp>

namespace tapegp {

class NeighbourIndex;

/// Scores inputs by their mean distance, standardised, to the nearest training rows.
class Novelty {
 public:
  explicit Novelty(MatrixView training, Index neighbours = 10);

  [[nodiscard]] std::vector<double> scores(MatrixView x, int threads = 0) const;

 private:
  [[nodiscard]] std::vector<double> points(MatrixView x) const;

  std::vector<Scaler> scalers_;
  Index neighbours_;
  std::shared_ptr<const NeighbourIndex> index_;
};

/// 1 for each p-value that the Benjamini–Hochberg procedure rejects at that false discovery rate.
std::vector<std::uint8_t> discoveries(std::span<const double> p_values, double rate);

/// Each score's p-value among all before it, with ties broken at random. While the scores are exchangeable,
/// these are independent and uniform.
std::vector<double> online_p_values(std::span<const double> earlier, std::span<const double> scores,
                                    std::uint64_t seed = 42);

/// log₁₀ of a gambler's capital after each p-value, from 1 at the start: the mean of simple jumpers (Vovk and
/// others, 2021), one for each rate. A bet pays 1 + bet · (p − ½); by default all are on small p-values, so
/// calibration rows that are harder than new ones raise no alarm. Under exchangeability it ever reaches c
/// with probability at most 1 / c.
std::vector<double> log_martingale(std::span<const double> p_values,
                                   const std::vector<double>& jump_rates = {1e-4, 1e-3, 1e-2, 1e-1, 1},
                                   const std::vector<double>& bets = {-1, -0.5, 0});

struct AnomalyOptions {
  double false_discovery_rate = 0.1;
  double false_alarm_rate = 0.01;  ///< the chance of ever reporting a change where there is none
  std::uint64_t seed = 42;
};

struct Anomalies {
  std::vector<double> p_values;
  std::vector<std::uint8_t> flagged;
  std::vector<double> log_martingale;
  /// 1 for a row that is flagged for lying far beyond every calibration score, though its p-value is not low
  /// enough.
  std::vector<std::uint8_t> far_beyond;
  std::optional<Index> change;  ///< the first row, from 0, by which the rows had stopped resembling the old
  std::string warning;          ///< if there are too few calibration rows to flag a row by itself
};

/// What sets rows apart, where they are not all exchangeable. Each part is optional.
struct AnomalyStrata {
  Strata calibration, queries;  ///< their kinds, with any weights and stand-ins
  /// 1 for a query that goes together with an earlier one, as a new subject's later rows do. It is no further
  /// evidence of a change.
  std::span<const std::uint8_t> follows_another;
};

/// From any scores that grow with how unusual a row is: those of usual rows that training never saw, and
/// those of the new rows, in their order.
Anomalies find_anomalies(std::span<const double> calibration, std::span<const double> scores,
                         const AnomalyOptions& options = {}, const AnomalyStrata& strata = {});

}  // namespace tapegp
