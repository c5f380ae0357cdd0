#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include <tapegp/autodiff/ops.hpp>
#include <tapegp/training/checkpoint.hpp>
#include <tapegp/training/optimiser.hpp>

namespace tapegp {

/// What an objective is given for one step.
struct Batch {
  Tape& tape;
  std::optional<RowIndices> rows;  ///< none: every row, in order
  double jitter = 0;               ///< to add to the diagonal of what is factorised

  /// The batch's rows of a tensor that holds every row.
  [[nodiscard]] Var take(const Tensor& data) const {
    return rows ? gather(tape.constant(data), *rows) : tape.constant(data);
  }
};

/// Given a step size from 0 to 1, on a tape whose gradients are done: new values for some parameters.
using NaturalStep = std::function<std::vector<std::pair<Parameter, Var>>(Var size)>;

struct Objective {
  std::function<Var(const Batch&)> loss;  ///< per row: its scale does not depend on the batch's size
  Index rows = 1;                         ///< that batches are drawn from
  double jitter = 0;                      ///< to start with; it is raised if a factorisation fails
  /// A promise that `loss` makes the same ops each time and moves nothing to or from the host, so that a GPU
  /// may record it once and replay it.
  bool replayable = false;
  NaturalStep natural_step;  ///< optional
  Ranks ranks;  ///< whose losses are averaged, each weighing as its rows do. They share each batch
};

struct Progress {
  int epoch;  ///< how many are done
  int epochs;
  double loss;
  double seconds_per_epoch = 0;

  /// At most, as it may stop early. A fit can have several such stages.
  [[nodiscard]] double seconds_left() const { return seconds_per_epoch * (epochs - epoch); }
};

/// `natural` is Adam, with the objective's natural-gradient step for the parameters that it covers. For
/// `lbfgs`, an epoch is one evaluation, and its loss is the best yet.
enum class Method : std::uint8_t { adam, sgd, lbfgs, natural };
constexpr std::array<std::string_view, 4> method_names{"adam", "sgd", "lbfgs", "natural"};

constexpr std::string_view name_of(Method method) {
  return method_names.at(static_cast<std::size_t>(method));
}

struct TrainingOptions {
  int epochs = 200;
  int patience = 10;        ///< stop after this many epochs in a row without improvement; 0: never
  double tolerance = 1e-6;  ///< an improvement is a fall by more than this in the last 5 epochs' mean loss
  /// Rows a step; 0: all of them. Unset, each model chooses, and `minimise` takes all.
  std::optional<Index> batch_size;
  std::optional<Method> method;  ///< unset, each model chooses, and `minimise` takes Adam
  double learning_rate = 0.01;
  std::function<bool(const Progress&)> progress;  ///< called after each epoch; return false to stop
  std::optional<Index> steps_per_epoch;           ///< unset, an epoch is one pass over the rows
  std::shared_ptr<Checkpoint> checkpoint;         ///< optional
};

/// `got_worse` is no improvement, with the last loss above the first: the learning rate is probably too high.
enum class StopReason : std::uint8_t { epoch_limit, converged, no_improvement, got_worse, cancelled };
std::string_view name_of(StopReason reason);

struct TrainingSummary {
  Method method = Method::adam;
  StopReason stop_reason = StopReason::epoch_limit;
  std::vector<double> losses;  ///< the mean loss per row of each epoch
  Index batch_size = 0;        ///< rows a step, or a block
  Index blocks = 0;            ///< a step, if it trained on blocks
  double jitter = 0;           ///< in use at the end
  bool replayed = false;       ///< whether the device replayed recorded steps, or ran each op by op
  std::string replay_refusal;  ///< why the device would not record a step, if it would not

  [[nodiscard]] int epochs() const { return static_cast<int>(losses.size()); }
};

constexpr Index rows_per_step(Index rows, Index batch_size) {
  return batch_size == 0 || batch_size > rows ? rows : batch_size;
}

/// Throws OptionError for a value out of range.
void validate(const TrainingOptions& options);

/// The one training loop. The seed fixes the batches and the tape's random numbers.
TrainingSummary minimise(Parameters& parameters, const Objective& objective,
                         const TrainingOptions& options = {}, std::uint64_t seed = 0);

/// A jitter that is negligible beside a variance of 1, yet well above the dtype's rounding.
constexpr double small_jitter(DType dtype) { return dtype == DType::f32 ? 1e-4 : 1e-6; }
/// The jitter to try after a factorisation has failed. Throws NumericalError if there is no sense in more.
double raised_jitter(double jitter, DType dtype);

}  // namespace tapegp
