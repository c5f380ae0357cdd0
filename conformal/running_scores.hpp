// Scores that come and go, each in O(log n).
#pragma once

#include <memory>
#include <span>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

class RunningScores {
 public:
  explicit RunningScores(std::span<const double> scores);
  RunningScores(const RunningScores&) = delete;
  RunningScores& operator=(const RunningScores&) = delete;
  ~RunningScores();

  void insert(double score);
  /// One of those that have this value.
  void erase(double score);
  [[nodiscard]] Index size() const;
  /// Counted from 1.
  [[nodiscard]] double at_rank(Index rank) const;
  /// As ConformalQuantiles gives it.
  [[nodiscard]] double p_value(double score, double tie_share) const;

 private:
  struct Tree;
  std::unique_ptr<Tree> tree_;
};

}  // namespace tapegp
