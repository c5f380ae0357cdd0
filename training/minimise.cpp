#include <algorithm>
#include <limits>
#include <numeric>

#include <tapegp/engine/require.hpp>
#include <tapegp/training/stepper.hpp>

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

/// One run of `minimise` in a checkpoint: four counts, the losses, and then the optimiser's snapshot or the
/// journal of L-BFGS.
struct Stage {
  static Stage begin(const Parameters& parameters, const Objective& objective, const TrainingOptions& o,
                     std::uint64_t seed) {
    if (!o.checkpoint) return {};
    require<OptionError>(
        o.checkpoint->knows_problem(),
        "a checkpoint cannot tell one loss from another; give your data to its depend_on first");
    for (const Parameters::Entry& entry : parameters.entries()) o.checkpoint->depend_on(entry.name);
    for (const Tensor& buffer :
         {parameters.values(), parameters.paces(), parameters.lower_bounds(), parameters.upper_bounds()})
      o.checkpoint->depend_on(row_major(read(parameters.backend(), buffer), 1));
    o.checkpoint->depend_on(fmt::format("{} {} {} {} {} {} {} {} {} {}", objective.rows, o.epochs, o.patience,
                                        o.tolerance, o.batch_size.value_or(0),
                                        name_of(o.method.value_or(Method::adam)), o.learning_rate,
                                        o.steps_per_epoch.value_or(0), seed, size_of(parameters.dtype())));
    const std::vector<double> all = o.checkpoint->begin(objective.ranks);
    if (all.empty()) return {};
    const auto count = [&](std::size_t i) {
      return all.size() >= 4 && all[i] >= 0 && all[i] < 1e15 ? static_cast<Index>(all[i]) : -1;
    };
    require(std::min({count(0), count(1), count(3)}) >= 0 && count(3) <= std::ssize(all) - 4,
            "the checkpoint is unsound; remove it");
    const auto rest = all.begin() + 4 + count(3);
    return {Stepper::Place{count(0), count(1), all[2]}, {all.begin() + 4, rest}, {rest, all.end()}};
  }

  static std::vector<double> packed(const Stepper::Place& place, std::span<const double> losses,
                                    std::span<const double> rest) {
    std::vector all{static_cast<double>(place.steps), static_cast<double>(place.batches), place.jitter,
                    static_cast<double>(losses.size())};
    for (const auto part : {losses, rest}) all.insert(all.end(), part.begin(), part.end());
    return all;
  }

  std::optional<Stepper::Place> place;
  std::vector<double> losses, rest;
};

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
  require<OptionError>(options.steps_per_epoch.value_or(1) > 0, "an epoch needs at least 1 step");
}

TrainingSummary minimise(Parameters& parameters, const Objective& objective, const TrainingOptions& options,
                         std::uint64_t seed) {
  validate(options);
  require(objective.loss && objective.rows > 0, "an objective needs a loss, and at least one row");
  TrainingSummary summary{.method = options.method.value_or(Method::adam)};
  const bool lbfgs = summary.method == Method::lbfgs;
  const NaturalStep natural_step = summary.method == Method::natural ? objective.natural_step : nullptr;
  const Index rows = objective.ranks.total(objective.rows);
  const Index batch_size = rows_per_step(rows, options.batch_size.value_or(0));
  require<OptionError>(!lbfgs || batch_size == rows,
                       "L-BFGS needs every row in each step; leave the batch size unset, or make it 0");
  require<OptionError>(natural_step || summary.method != Method::natural,
                       "this objective offers no natural-gradient step");

  Optimiser optimiser(parameters,
                      summary.method == Method::sgd ? Optimiser::Rule::sgd : Optimiser::Rule::adam,
                      options.learning_rate);
  Stepper stepper(parameters, objective, batch_size, lbfgs ? 1 : options.steps_per_epoch, seed,
                  [&](Tape& tape) {
                    if (!lbfgs) update(parameters, optimiser, natural_step, tape);
                  });
  Stage stage = Stage::begin(parameters, objective, options, seed);
  if (stage.place) stepper.go_to(*stage.place);
  Schedule schedule(options);
  const auto keep = [&](bool ended) {
    if (!options.checkpoint) return;
    options.checkpoint->offer(
        [&] {
          return Stage::packed(stepper.place(), summary.losses, lbfgs ? stage.rest : optimiser.snapshot());
        },
        ended);
  };
  const auto start = std::chrono::steady_clock::now();
  const auto go_on_after = [&](double loss) {
    summary.losses.push_back(loss);
    schedule.observe(summary.losses);
    if (schedule.stalled())
      summary.stop_reason = loss > summary.losses[0] ? StopReason::got_worse : StopReason::no_improvement;
    if (const Index fresh = summary.epochs() - std::ssize(stage.losses); fresh > 0) {
      keep(false);
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      const Progress progress{summary.epochs(), options.epochs, loss,
                              taken.count() / static_cast<double>(fresh)};
      if (objective.ranks.any(options.progress && !options.progress(progress)))
        summary.stop_reason = StopReason::cancelled;
    }
    return summary.epochs() < options.epochs && summary.stop_reason == StopReason::epoch_limit;
  };

  bool go_on = options.epochs > 0;
  if (go_on && lbfgs) {
    if (const auto reason = run_lbfgs(parameters, stepper, options.tolerance, stage.rest, go_on_after))
      summary.stop_reason = *reason;
  } else if (stage.place) {
    optimiser.restore(stage.rest);
    for (const double loss : stage.losses) go_on = go_on_after(loss);
  }
  while (go_on && !lbfgs) {
    optimiser.set_learning_rate(schedule.learning_rate(summary.epochs()));
    optimiser.save();
    Stepper::Outcome outcome = stepper.epoch();
    for (; !outcome.sound(); outcome = stepper.epoch())
      stepper.recover(outcome, [&] { optimiser.restore(); });
    go_on = go_on_after(outcome.loss);
  }
  if (summary.epochs() > std::ssize(stage.losses)) keep(true);
  stepper.report(summary);
  return summary;
}

double raised_jitter(double jitter, DType dtype) {
  constexpr double most = 0.1;
  const double raised = std::max(10 * jitter, small_jitter(dtype) / 100);
  require<NumericalError>(
      raised <= 1.5 * most,
      "a covariance matrix is not positive definite, even with {:.0e} added to its diagonal; "
      "check the kernel and the likelihood, or lower the learning rate{}",
      jitter, dtype == DType::f32 ? ", or use f64" : "");
  return raised;
}

}  // namespace tapegp
