// The prior over kernels on time: a level, a trend, short swings, seasons, and the effects of inputs.
#pragma once

#include <span>
#include <vector>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

/// What a series of that many rows can show. Lengths are in rows.
struct TimeScales {
  /// The seasons must rise.
  TimeScales(std::span<const double> all_seasons, Index rows);
  auto operator<=>(const TimeScales&) const = default;

  std::vector<double> seasons;
  double shortest_unit, longest_unit;  ///< of the time in which a level or a slope changes
};

/// Draws from that prior, called members. In units of the noise, each is
///   k(s, t) = Σⱼ varianceⱼ · exp(−rateⱼ |s − t|) · φⱼ(s) φⱼ(t)
/// where a feature φ is 1, a season's cosine or sine, or an input. The inputs' terms come last.
class Structure {
 public:
  Structure(const TimeScales& scales, Index rows, Index inputs, Index horizon);

  [[nodiscard]] Index members() const { return members_; }
  [[nodiscard]] Index terms() const { return std::ssize(waves_) + inputs_; }
  [[nodiscard]] Index terms_of_time() const { return std::ssize(waves_); }
  [[nodiscard]] double feature(Index term, Index row) const;
  /// Member after member.
  [[nodiscard]] std::span<const double> variances() const { return variances_; }
  [[nodiscard]] std::span<const double> rates() const { return rates_; }

 private:
  struct Wave {
    double frequency = 0;  ///< in cycles a row
    bool is_sine = false;
  };
  struct Season {
    double length;
    std::vector<double> harmonics;  ///< of each of its terms
  };
  class Draws;

  void add_season(std::span<const double> lengths, Index which);
  void add_member(Draws& draws, const TimeScales& scales);

  std::vector<Wave> waves_;
  std::vector<Season> seasons_;
  Index inputs_;
  Index members_ = 0;
  std::vector<double> variances_, rates_;
};

}  // namespace tapegp
