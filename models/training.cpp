#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/training.hpp>

namespace tapegp {
namespace {

/// Watches the loss for when to slow down and when to stop.
class Schedule {
 public:
  explicit Schedule(const TrainingOptions& options) : options_(options) {}

  /// Halved at each plateau, and brought down to 0 over the second half of the epochs.
  [[nodiscard]] double learning_rate(int epochs_done) const {
    const double left = 1 - static_cast<double>(epochs_done) / options_.epochs;
    return options_.learning_rate * slowdown_ * std::min(1.0, 2 * left);
  }

  /// Judges the mean of the last few losses: under dropout or mini-batches one lucky epoch would set a record
  /// that real progress takes long to beat.
  void observe(std::span<const double> losses) {
    const auto recent = losses.last(std::min<std::size_t>(window, losses.size()));
    const double loss = std::reduce(recent.begin(), recent.end()) / static_cast<double>(recent.size());
    stale_ = loss < best_ - options_.tolerance ? 0 : stale_ + 1;
    if (stale_ == 0) best_ = loss;
    if (stale_ > 0 && stale_ % window == 0) slowdown_ = std::max(slowdown_ / 2, most_slowdown);
  }

  [[nodiscard]] bool stalled() const { return options_.patience > 0 && stale_ >= options_.patience; }

 private:
  static constexpr int window = 5;
  static constexpr double most_slowdown = 1.0 / 64;

  const TrainingOptions& options_;
  double best_ = std::numeric_limits<double>::infinity();
  int stale_ = 0;
  double slowdown_ = 1;
};

/// Runs epochs. All that changes from step to step is on the device, and one read ends each epoch.
class Trainer {
 public:
  Trainer(Parameters& parameters, const Objective& objective, const TrainingOptions& options,
          std::uint64_t seed)
      : parameters_(parameters),
        objective_(objective),
        backend_(parameters.backend()),
        optimiser_(parameters, options.optimiser, options.learning_rate),
        tape_(parameters, Tape::Mode::training, seed),
        seed_(seed),
        arena_(backend_),
        batch_size_(rows_per_step(objective.rows, options.batch_size.value_or(0))),
        jitter_(objective.jitter),
        status_(arena_.allocate({2}, parameters.dtype())),
        position_(arena_.zeros({}, DType::i64)) {}

  /// Returns the epoch's mean loss. If a factorisation fails, runs the epoch again with more jitter.
  double epoch(double learning_rate) {
    optimiser_.set_learning_rate(learning_rate);
    optimiser_.save();

    for (;;) {
      backend_.map(status_, Formula::copy, {0.0});
      for_each_batch([&](Index size) { run_step(size); });
      backend_.map({loss(), true}, Formula::multiply, {parameters_.values(), 0.0});  // NaN if a parameter is
      backend_.map(status_.row_range(1, 1), Formula::copy, {tape_.failure()});
      const std::vector<double> status = read(backend_, status_);
      const bool failed = status[1] != 0;
      if (!failed && std::isfinite(status[0])) return status[0];

      const std::string culprit = first_bad_gradient();
      require<NumericalError>(culprit.empty(),
                              "the gradient of '{}' is not finite; lower the learning rate, or look in the "
                              "objective or kernel for an op with no slope, such as sqrt at 0",
                              culprit);
      require<NumericalError>(failed,
                              "the loss is not finite; lower the learning rate, or check the objective");
      jitter_ = raised_jitter(jitter_, tape_.dtype());
      replays_.clear();  // they hold the old jitter
    }
  }

  void report(TrainingSummary& summary) const {
    summary.batch_size = batch_size_;
    summary.jitter = jitter_;
    summary.replay_refusal = refusal_;
    summary.replayed =
        !replays_.empty() && std::ranges::all_of(replays_, [](const auto& r) { return bool(r.second); });
  }

 private:
  [[nodiscard]] Tensor loss() const { return status_.row_range(0, 1); }

  template <class Work>
  void for_each_batch(const Work& work) {
    for (Index first = 0; first < objective_.rows; first += batch_size_)
      work(std::min(batch_size_, objective_.rows - first));
  }

  void undo_epoch() {
    optimiser_.restore();
    tape_.restart(steps_);
  }

  /// A bad gradient spoils the next factorisation, and the other way round. To tell which came first, this
  /// goes through the epoch again a step at a time, then undoes it. Empty if no gradient is to blame.
  std::string first_bad_gradient() {
    undo_epoch();
    std::string culprit;
    for_each_batch([&](Index size) {
      step(size);
      if (!culprit.empty() || tape_.failed()) return;
      for (const auto& [name, parameter] : parameters_.entries()) {
        if (!std::ranges::all_of(parameters_.get_gradient(parameter),
                                 [](double g) { return std::isfinite(g); }))
          culprit = name;
      }
    });
    undo_epoch();
    return culprit;
  }

  void run_step(Index size) {
    ++steps_;
    const auto known = replays_.find(size);
    if (known != replays_.end()) return known->second ? known->second() : step(size);
    step(size);  // this also makes every allocation that a recording will need
    std::function<void()>& replay = replays_[size];
    try {
      if (objective_.replayable) replay = backend_.capture([&] { step(size); });
    } catch (const DeviceError& error) {
      refusal_ = error.what();  // if the cause is a real fault, the next step meets it again
    }
  }

  void step(Index size) {
    tape_.rewind();
    Batch batch{.tape = tape_, .jitter = jitter_};
    if (size < objective_.rows) {
      batch.rows = {tape_.arena().allocate({size}, DType::i64), objective_.rows};
      backend_.shuffled_rows(batch.rows->indices, objective_.rows, seed_, position_);
      backend_.increment(position_, size);
    }
    const Var batch_loss = objective_.loss(batch);
    const auto share_of = [&](Index rows) { return static_cast<double>(size) / static_cast<double>(rows); };
    tape_.backward(batch_loss *
                   share_of(batch_size_));  // a short last batch pulls less, so that rows count alike
    optimiser_.update();
    backend_.map({loss(), true}, Formula::multiply, {batch_loss.value(), share_of(objective_.rows)});
  }

  const Parameters& parameters_;
  const Objective& objective_;
  Backend& backend_;
  Optimiser optimiser_;
  Tape tape_;
  std::uint64_t seed_;
  Arena arena_;
  Index batch_size_;
  double jitter_;
  Tensor status_;    ///< the running loss, and the tape's failure flag
  Tensor position_;  ///< how many rows the batches have taken
  Index steps_ = 0;
  std::string refusal_;
  std::map<Index, std::function<void()>> replays_;  ///< by batch size; empty where steps run op by op
};

}  // namespace

std::string_view name_of(StopReason reason) {
  constexpr std::array<std::string_view, 4> names{"epoch limit", "no improvement", "a loss above its start",
                                                  "cancelled"};
  return names.at(static_cast<std::size_t>(reason));
}

void validate(const TrainingOptions& options) {
  require<OptionError>(options.epochs >= 0, "epochs is {}; it cannot be negative", options.epochs);
  require<OptionError>(options.patience >= 0, "patience is {}; give 1 or more, or 0 never to stop early",
                       options.patience);
  require<OptionError>(options.tolerance >= 0, "tolerance is {}; it cannot be negative", options.tolerance);
  require<OptionError>(options.batch_size.value_or(0) >= 0,
                       "the batch size is {}; give 1 or more, or 0 for all rows",
                       options.batch_size.value_or(0));
}

TrainingSummary minimise(Parameters& parameters, const Objective& objective, const TrainingOptions& options,
                         std::uint64_t seed) {
  validate(options);
  require(objective.loss && objective.rows > 0, "an objective needs a loss, and at least one row");
  Trainer trainer(parameters, objective, options, seed);
  TrainingSummary summary;
  Schedule schedule(options);
  while (summary.epochs() < options.epochs && summary.stop_reason == StopReason::epoch_limit) {
    const double loss = summary.losses.emplace_back(trainer.epoch(schedule.learning_rate(summary.epochs())));
    schedule.observe(summary.losses);
    if (schedule.stalled())
      summary.stop_reason = loss > summary.losses[0] ? StopReason::got_worse : StopReason::no_improvement;
    if (options.progress && !options.progress({summary.epochs(), options.epochs, loss}))
      summary.stop_reason = StopReason::cancelled;
  }
  trainer.report(summary);
  return summary;
}

double raised_jitter(double jitter, DType dtype) {
  constexpr double most = 0.1;
  const double raised = std::max(10 * jitter, small_jitter(dtype) / 100);
  require<NumericalError>(
      raised <= 1.5 * most,
      "a covariance matrix is not positive definite, even with {:.0e} added to its diagonal; "
      "check the kernel, or lower the learning rate{}",
      jitter, dtype == DType::f32 ? ", or use f64" : "");
  return raised;
}

}  // namespace tapegp
