// How well each member has forecast a series so far, one step ahead.
#pragma once

#include <tapegp/engine/matrix.hpp>
#include <tapegp/models/series/structure.hpp>

namespace tapegp {

/// At one origin.
struct MemberWeights {
  std::vector<double> weights;  ///< of each member, which add up to 1
  std::vector<double> noises;   ///< each member's variance of the noise
  double evidence = 0;          ///< the logarithm of the sum of their tempered likelihoods
};

/// A running sum for each member, in which old rows slowly fade, as real series change their ways.
class FadingSums {
 public:
  FadingSums(const TimeScales& scales, Index members) : forgetting_(forgetting(scales)), sums_(members) {}

  /// How much a row counts beside the next.
  static double forgetting(const TimeScales& scales);

  /// Takes the next row's term(member).
  template <class Term>
  void add(const Term& term) {
    for (Index member = 0; member < std::ssize(sums_); ++member)
      sums_[member] = forgetting_ * sums_[member] + term(member);
  }
  [[nodiscard]] const std::vector<double>& sums() const { return sums_; }

 private:
  double forgetting_;
  std::vector<double> sums_;
};

/// The power of the likelihood. No member is the truth, so the full one would trust the best too much.
constexpr double evidence_temperature = 0.5;

/// By each member's likelihood, with the size of the noise integrated out. It takes the sums over that many
/// rows of the squared innovations, and of the logarithms of their sds.
MemberWeights weigh_members(std::span<const double> squares, std::span<const double> log_sds, double rows);

}  // namespace tapegp
