// Split conformal prediction on plain arrays, so it serves any model's means and standard deviations.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tapegp/conformal/quantile.hpp>

namespace tapegp {

enum class Score : std::uint8_t {
  normalized,  ///< |y − mean| / sd, for mean ± q · sd
  absolute,    ///< |y − mean|, for mean ± q
  interval,    ///< max(l − y, y − u) on the Gaussian interval [l, u], for [l − q, u + q]
};
constexpr std::array<std::string_view, 3> score_names{"normalized", "absolute", "interval"};

constexpr std::string_view name_of(Score score) { return score_names.at(static_cast<std::size_t>(score)); }

struct Intervals {
  std::vector<double> lower;
  std::vector<double> upper;
  std::string warning;  ///< why the intervals are unbounded, if they are
};

/// mean ± z(1 − α/2) · sd: the intervals that a Gaussian model believes in. They carry no guarantee.
Intervals gaussian_intervals(std::span<const double> mean, std::span<const double> sd, double alpha);

class SplitConformal {
 public:
  /// All that calibration keeps.
  struct Errors {
    Score score = Score::normalized;
    std::vector<double> sizes;  ///< |y − mean|
    std::vector<double> sd;
  };

  explicit SplitConformal(Errors errors);
  /// From targets and predictions of rows that training never saw. The absolute score needs no `sd`.
  SplitConformal(std::span<const double> y, std::span<const double> mean, std::span<const double> sd,
                 Score score = Score::normalized);

  /// Each holds its target with probability at least 1 − α, if that row is exchangeable with the calibration
  /// rows.
  [[nodiscard]] Intervals intervals(std::span<const double> mean, std::span<const double> sd,
                                    double alpha) const;
  [[nodiscard]] double quantile(double alpha) const;
  [[nodiscard]] Index rows() const { return std::ssize(errors_.sizes); }
  [[nodiscard]] const Errors& errors() const { return errors_; }

 private:
  [[nodiscard]] ConformalQuantiles score_rows(double z) const;

  Errors errors_;
  std::optional<ConformalQuantiles> quantiles_;  ///< none for the interval score, which depends on α
};

}  // namespace tapegp
