// Conformal prediction for any score: a pool of weighted scores for each group.
#pragma once

#include <algorithm>
#include <map>

#include <tapegp/conformal/intervals.hpp>
#include <tapegp/conformal/strata.hpp>

namespace tapegp {

/// What sets some rows apart from others. Each is optional, but queries need what the calibration rows had.
struct Strata {
  Groups groups;
  /// How much likelier each row's inputs are among new rows than among calibration rows, on any one scale.
  std::span<const double> weights;
  /// Each row's kind, as `familiarity` has them. Each is covered by itself, within its group. One with too
  /// few scores takes the most of three: the quantile of all its group's, that of its kind's in all groups,
  /// and an estimate from its own.
  std::span<const Index> kinds;
  /// How many of the last calibration rows only stand in for their kind, and are not among "all" of a
  /// group's.
  Index stand_ins = 0;
};

/// The strata of some of the rows, with the values that they view.
struct ChosenStrata {
  /// `chosen` is ascending, out of that many rows.
  ChosenStrata(const Strata& all, Index rows, std::span<const Index> chosen);
  [[nodiscard]] Strata view() const { return {{groups}, weights, kinds, stand_ins}; }

  std::vector<Index> groups, kinds;
  std::vector<double> weights;
  Index stand_ins = 0;
};

/// For a method whose scores depend on the query. It takes their groups and weights.
struct StrataOfBoth {
  Strata calibration, queries;
};

/// The calibration rows that a query is compared with, for a p-value or a probability: those of its group and
/// kind; if they are too few, those of its kind; and else all of its group's.
class ComparableRows {
 public:
  ComparableRows(Index rows, const Strata& strata);

  /// The same list for queries that are compared alike.
  [[nodiscard]] const std::vector<Index>& of(const Strata& queries, Index query) const;

 private:
  std::map<std::pair<Index, Index>, std::vector<Index>>
      rows_;  ///< by group and kind, either of which may be any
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

  void pool_by_kind(std::span<const double> scores, const Strata& strata);
  [[nodiscard]] const ConformalQuantiles& pool_of_kind(Index group, Index kind) const;
  [[nodiscard]] Cutoffs quantiles_by_kind(double alpha, Index queries, const Strata& strata,
                                          std::string& warning) const;

  bool grouped_, weighted_;
  std::map<std::pair<Index, Index>, ConformalQuantiles> by_kind_;  ///< by group and kind
  std::vector<ConformalQuantiles> pools_;  ///< by group; then an empty one, for those unseen
};

}  // namespace tapegp
