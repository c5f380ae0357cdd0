// Runs an objective's steps, for any training method.
#pragma once

#include <map>

#include <tapegp/training/minimise.hpp>

namespace tapegp {

/// All that changes from step to step is on the device, and one read ends each epoch.
class Stepper {
 public:
  /// `update` follows each gradient. It must be replayable. The batch size is of all ranks together.
  Stepper(Parameters& parameters, const Objective& objective, Index batch_size,
          std::optional<Index> steps_per_epoch, std::uint64_t seed, std::function<void(Tape&)> update);

  struct Outcome {
    double loss;  ///< the mean; not finite if a parameter is not
    bool factorisation_failed;

    [[nodiscard]] bool sound() const { return !factorisation_failed && std::isfinite(loss); }
  };
  Outcome epoch();
  /// Clears a failure, and goes back to the first random numbers.
  void restart() { tape_.restart(); }

  /// After an unsound epoch: raises the jitter if that may help, or else throws, naming the cause. `undo`
  /// must put the parameters back to where the epoch began.
  void recover(Outcome outcome, const std::function<void()>& undo);
  void report(TrainingSummary& summary) const;

  /// Where it has got to: the same on every rank.
  struct Place {
    Index steps = 0;
    Index batches = 0;  ///< also counts those of a recovery
    double jitter = 0;
  };
  [[nodiscard]] Place place() const { return place_; }
  void go_to(const Place& place);

 private:
  [[nodiscard]] Tensor loss() const { return status_.row_range(0, 1); }
  /// Returns how many rows they had.
  Index for_each_batch(const std::function<void(Index size)>& work);
  [[nodiscard]] Index size_of_batch(Index batch) const;
  void replay_or_step(Index size);
  void step(Index size);

  const Parameters& parameters_;
  const Objective& objective_;
  std::function<void(Tape&)> update_;
  Backend& backend_;
  Tape tape_;
  std::uint64_t seed_;
  Arena arena_;
  Index whole_batch_;
  double weight_;  ///< this rank's share of the rows
  Index batch_size_;
  Index steps_per_epoch_;
  Place place_;
  Tensor status_;    ///< the running loss, and the tape's failure flag
  Tensor position_;  ///< how many rows the batches have taken

  std::vector<std::byte> staging_;
  std::string refusal_;
  std::map<Index, std::function<void()>> replays_;  ///< by batch size; empty where steps run op by op
};

/// L-BFGS, on an objective taken whole. After each evaluation, `go_on` sees the best loss yet. Returns
/// why it stopped, unless `go_on` stopped it. Evaluations are added to `journal`, and those already there are
/// not made again.
std::optional<StopReason> run_lbfgs(Parameters& parameters, Stepper& stepper, double tolerance,
                                    std::vector<double>& journal,
                                    const std::function<bool(double loss)>& go_on);

}  // namespace tapegp
