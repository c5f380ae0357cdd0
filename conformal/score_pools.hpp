// Conformal prediction for any score: a pool of weighted scores for each group.
#pragma once

#include <algorithm>

#include <tapegp/conformal/intervals.hpp>

namespace tapegp {

/// What sets some rows apart from others. Each is optional, but queries need what the calibration rows had.
struct Strata {
  Groups groups;
  /// How much likelier each row's inputs are among new rows than among calibration rows, on any one scale.
  std::span<const double> weights;
};

/// Each query's conformal quantile.
struct Cutoffs {
  double operator[](Index query) const {
    return values[groups.empty() ? query * stride
                                 : std::min(static_cast<std::size_t>(groups[query]), values.size() - 1)];
  }

  std::vector<double> values;  ///< one for all, or for each query, or for each group
  Index stride = 0;
  std::span<const Index> groups;
};

class ScorePools {
 public:
  explicit ScorePools(std::vector<double> scores, const Strata& strata = {});

  /// If any is infinite and `warning` is empty, that says why.
  [[nodiscard]] Cutoffs quantiles(double alpha, Index queries, const Strata& strata,
                                  std::string& warning) const;
  /// Replaces each query's score by its p-value.
  [[nodiscard]] std::vector<double> p_values(std::vector<double> scores, const Strata& strata = {},
                                             double tie_share = 1) const;

 private:
  void require_strata(Index rows, const Strata& strata) const;
  [[nodiscard]] std::size_t pool_of(const Strata& strata, Index row) const;
  [[nodiscard]] std::string why_unbounded(const Cutoffs& quantiles, Index queries, double alpha,
                                          const Strata& strata) const;

  bool grouped_, weighted_;
  std::vector<ConformalQuantiles> pools_;  ///< by group; then an empty one, for those unseen
};

/// Groups of about equal size, by a number such as the prediction.
struct Bins {
  static Bins of(std::span<const double> values, Index count);
  /// Also gives the codes of those rows, to calibrate by. A row that sets an edge is unlike the rest, so it
  /// gets `no_group`.
  static Bins of(std::span<const double> values, Index count, std::vector<Index>& codes);

  [[nodiscard]] std::vector<Index> codes(std::span<const double> values) const;
  [[nodiscard]] std::vector<std::string> names() const;

  std::vector<double> edges;  ///< ascending; each is the top of its bin
};

}  // namespace tapegp
