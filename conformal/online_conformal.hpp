// Calibration that follows a series as its targets arrive. Whatever the data do, it misses at most α in the
// long run.
#pragma once

#include <deque>
#include <optional>

#include <tapegp/conformal/split_conformal.hpp>

namespace tapegp {

enum class Online : std::uint8_t {
  aci,  ///< adaptive conformal inference (Gibbs and Candès, 2021), which steers the level
  pid,  ///< conformal PID control (Angelopoulos, Candès and Tibshirani, 2023), which steers the quantile
};
constexpr std::array<std::string_view, 2> online_names{"aci", "pid"};

struct OnlineOptions {
  Online method = Online::pid;
  double alpha = 0.1;
  Score score = Score::normalized;
  std::optional<double> step;  ///< how hard a miss steers. Unset: 0.005 for aci, and 0.05 for pid
  /// Quantiles are of this many latest scores; 0: of the first ones, for ever. Unset: 0 for aci, and 1,000
  /// for pid.
  std::optional<Index> window;
};

class RunningScores;

class OnlineConformal {
 public:
  /// All that it keeps.
  struct State {
    OnlineOptions options;
    std::vector<double> scores;  ///< oldest first
    Index steps = 0;
    Index misses = 0;
    double offset = 0;  ///< that pid has tracked
  };

  /// From the predictions so far, in time order, of rows that training never saw.
  OnlineConformal(std::span<const double> y, const Predicted& rows, const OnlineOptions& options = {})
      : OnlineConformal({options, scores_of(y, rows, options.score, options.alpha)}) {}
  explicit OnlineConformal(const State& state);

  /// For the next row. With the quantile score, give the band's middle and half-width.
  [[nodiscard]] Interval predict(double mean, double sd = 1) const;
  /// When a row's target is known: its prediction, and the interval that was given for it.
  void update(double y, double mean, double sd, Interval given);
  /// Both, for each row in turn. A target is known `delay` rows after its interval is due; NaN: never.
  Intervals run(std::span<const double> y, const Predicted& rows, Index delay = 1);

  /// The α that aci now takes the quantile at.
  [[nodiscard]] double level() const;
  [[nodiscard]] double quantile() const;
  [[nodiscard]] State state() const;
  [[nodiscard]] const OnlineOptions& options() const { return state_.options; }

 private:
  [[nodiscard]] bool is_short() const;  ///< of scores, for α
  [[nodiscard]] double excess_misses() const;
  [[nodiscard]] double usual_quantile() const;
  [[nodiscard]] double spread() const;

  State state_;  ///< but for the scores
  double step_;
  Index window_;
  double z_;
  std::deque<double> arrivals_;
  std::unique_ptr<RunningScores, void (*)(RunningScores*)> sorted_;
};

}  // namespace tapegp
