#include <algorithm>
#include <limits>
#include <numeric>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/stepper.hpp>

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
    if (stale_ % window != 0) return;
    // A loss that is on its way back from an overshoot is no plateau.
    if (stale_ > 0 && loss >= checked_ - options_.tolerance)
      slowdown_ = std::max(slowdown_ / 2, most_slowdown);
    checked_ = loss;
  }

  [[nodiscard]] bool stalled() const { return options_.patience > 0 && stale_ >= options_.patience; }

 private:
  static constexpr int window = 5;
  static constexpr double most_slowdown = 1.0 / 64;

  const TrainingOptions& options_;
  double best_ = std::numeric_limits<double>::infinity();
  double checked_ = 0;
  int stale_ = 0;
  double slowdown_ = 1;
};

/// Adam or SGD, with any natural-gradient step in their place for the parameters that it covers.
void update(Parameters& parameters, Optimiser& optimiser, const NaturalStep& natural_step, Tape& tape) {
  std::vector<std::pair<Parameter, Var>> stepped;
  if (natural_step) {  // at ten times Adam's rate; a step of 1 goes to the batch's own optimum
    stepped = natural_step(1 - relu(1 - 10 * tape.constant(optimiser.learning_rate())));
  }
  optimiser.update();
  for (const auto& [parameter, value] : stepped) {
    if (parameters.entry(parameter).frozen) continue;
    tape.backend().map(parameters.part_of(parameters.values(), parameter), Formula::copy, {value.value()});
  }
  if (natural_step) parameters.move_within_bounds();
}

}  // namespace

std::string_view name_of(StopReason reason) {
  constexpr std::array<std::string_view, 5> names{"epoch limit", "convergence", "no improvement",
                                                  "a loss above its start", "cancelled"};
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
  TrainingSummary summary{.method = options.method.value_or(Method::adam)};
  const bool lbfgs = summary.method == Method::lbfgs;
  const NaturalStep natural_step = summary.method == Method::natural ? objective.natural_step : nullptr;
  const Index batch_size = rows_per_step(objective.rows, options.batch_size.value_or(0));
  require<OptionError>(!lbfgs || batch_size == objective.rows,
                       "L-BFGS needs every row in each step; leave the batch size unset, or make it 0");
  require<OptionError>(natural_step || summary.method != Method::natural,
                       "this objective offers no natural-gradient step");

  Optimiser optimiser(parameters,
                      summary.method == Method::sgd ? Optimiser::Rule::sgd : Optimiser::Rule::adam,
                      options.learning_rate);
  Stepper stepper(parameters, objective, batch_size, seed, [&](Tape& tape) {
    if (!lbfgs) update(parameters, optimiser, natural_step, tape);
  });
  Schedule schedule(options);
  const auto go_on_after = [&](double loss) {
    summary.losses.push_back(loss);
    schedule.observe(summary.losses);
    if (schedule.stalled())
      summary.stop_reason = loss > summary.losses[0] ? StopReason::got_worse : StopReason::no_improvement;
    if (options.progress && !options.progress({summary.epochs(), options.epochs, loss}))
      summary.stop_reason = StopReason::cancelled;
    return summary.epochs() < options.epochs && summary.stop_reason == StopReason::epoch_limit;
  };

  for (bool go_on = options.epochs > 0 && !lbfgs; go_on;) {
    optimiser.set_learning_rate(schedule.learning_rate(summary.epochs()));
    optimiser.save();
    Stepper::Outcome outcome = stepper.epoch();
    for (; !outcome.sound(); outcome = stepper.epoch())
      stepper.recover(outcome, [&] { optimiser.restore(); });
    go_on = go_on_after(outcome.loss);
  }
  if (options.epochs > 0 && lbfgs) {
    if (const auto reason = run_lbfgs(parameters, stepper, options.tolerance, go_on_after))
      summary.stop_reason = *reason;
  }
  stepper.report(summary);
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
