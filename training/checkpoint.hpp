#pragma once

#include <chrono>
#include <functional>
#include <map>

#include <tapegp/engine/ranks.hpp>

namespace tapegp {

/// What one fit has done so far, so that it can be run again without training again. Each stage is known by
/// a hash of all that led to it, so other rows or options start afresh. `checkpoint_file` makes one.
class Checkpoint {
 public:
  using Stages = std::map<std::string, std::vector<double>>;

  /// One that keeps nothing: for the ranks after the first, as all need one if any has.
  Checkpoint() : writes_(false) {}
  /// `write` is called at most once in that many seconds.
  Checkpoint(Stages earlier, double seconds, std::function<void(const Stages&)> write)
      : earlier_(std::move(earlier)), seconds_(seconds), write_(std::move(write)) {}

  /// Whether any stage has gone on from an earlier run's.
  [[nodiscard]] bool resumed() const { return resumed_; }

  /// Before giving it to `minimise` with a loss of your own, tell it all that the loss depends on but the
  /// parameters.
  void depend_on(std::string_view text);
  void depend_on(MatrixView numbers);

  // For the library's own use.

  [[nodiscard]] bool knows_problem() const { return hash_ != 0; }
  /// Starts the next stage, and returns what the first rank has of it, if anything.
  std::vector<double> begin(const Ranks& ranks);
  /// Keeps the stage's state, if it has ended or it is time to write.
  void offer(const std::function<std::vector<double>()>& state, bool ended);

 private:
  Stages earlier_, present_;
  double seconds_ = 0;
  std::function<void(const Stages&)> write_;
  std::chrono::steady_clock::time_point written_ = std::chrono::steady_clock::now();
  std::size_t hash_ = 0;
  std::string stage_;
  bool writes_ = true;
  bool resumed_ = false;
};

}  // namespace tapegp
