// Conformal sets of classes that have no order, from any model's probabilities.
#pragma once

#include <tapegp/conformal/score_pools.hpp>
#include <tapegp/engine/matrix.hpp>

namespace tapegp {

/// Why even a set of every known class cannot keep the promise, or nothing if it can.
std::string shortfall_of_classes(Index unknown, Index rows, double alpha);

class ClassConformal {
 public:
  /// All that calibration keeps.
  struct Scores {
    Index classes = 0;
    std::vector<Index> labels;     ///< each row's class, or −1
    std::vector<double> doubts;    ///< 1 − its probability (Sadinle, Lei and Wasserman, 2019)
    std::vector<double> likelier;  ///< the summed probability of the classes that are likelier than it
                                   ///< (Romano, Sesia and Candès, 2020)
    std::vector<Index> groups;
    std::vector<double> weights;
    std::vector<Index> kinds;
    Index stand_ins = 0;

    [[nodiscard]] Strata strata() const { return {{groups}, weights, kinds, stand_ins}; }
  };

  explicit ClassConformal(Scores scores);
  /// `probabilities` has a column for each class, and `y` is the number of each row's. One that is below 0
  /// has no column, and counts as a miss.
  ClassConformal(std::span<const double> y, MatrixView probabilities, const Strata& strata = {});

  /// It fills `sets`. `names` are for the warning.
  [[nodiscard]] Intervals sets(MatrixView probabilities, const PredictOptions& options = {},
                               const Strata& strata = {}, std::span<const std::string> names = {}) const;

  [[nodiscard]] Index rows() const { return std::ssize(scores_.labels) - scores_.stand_ins; }
  [[nodiscard]] Index rows_of_unknown_classes() const;
  [[nodiscard]] const Scores& scores() const { return scores_; }

 private:
  [[nodiscard]] Intervals sets_by_class(MatrixView probabilities, double alpha, const Strata& strata,
                                        std::span<const std::string> names) const;

  Scores scores_;
  ScorePools of_doubts_, of_likelier_;
  std::map<Index, ScorePools> by_class_;  ///< of those that have held-out rows
};

}  // namespace tapegp
