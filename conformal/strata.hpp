#pragma once

#include <tapegp/conformal/intervals.hpp>

namespace tapegp {

/// One way to divide rows, such as by group, by bin or by region.
struct Division {
  std::vector<Index> codes;        ///< each row's, from 0, or `no_group`
  std::vector<std::string> names;  ///< by code; one for each, but in the first of those that are crossed

  [[nodiscard]] Groups groups() const { return {codes, names}; }
};

/// Each combination of their codes as one code, so that each is covered by itself. With one, that one.
Division crossed(std::vector<Division> divisions);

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
