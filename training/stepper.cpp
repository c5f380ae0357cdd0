#include <algorithm>

#include <tapegp/engine/interruption.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/training/stepper.hpp>

namespace tapegp {

Stepper::Stepper(Parameters& parameters, const Objective& objective, Index batch_size,
                 std::optional<Index> steps_per_epoch, std::uint64_t seed, std::function<void(Tape&)> update)
    : parameters_(parameters),
      objective_(objective),
      update_(std::move(update)),
      backend_(parameters.backend()),
      tape_(parameters, Tape::Mode::training, seed),
      seed_(seed),
      arena_(backend_),
      whole_batch_(batch_size),
      weight_(static_cast<double>(objective.rows) /
              static_cast<double>(objective.ranks.total(objective.rows))),
      batch_size_(
          std::clamp<Index>(std::llround(weight_ * static_cast<double>(batch_size)), 1, objective.rows)),
      steps_per_epoch_(steps_per_epoch.value_or(ceil_div(objective.ranks.total(objective.rows), batch_size))),
      place_{.jitter = objective.jitter},

      status_(arena_.allocate({2}, parameters.dtype())),
      position_(arena_.zeros({}, DType::i64)) {}

Stepper::Outcome Stepper::epoch() {
  backend_.map(status_, Formula::copy, {0.0});
  const Index rows = for_each_batch([&](Index size) { replay_or_step(size); });
  backend_.map({loss(), true}, Formula::multiply, {parameters_.values(), 0.0});  // NaN if a parameter is
  backend_.map(status_.row_range(1, 1), Formula::copy, {tape_.failure()});
  std::vector<double> status = read(backend_, status_);
  status[0] *= weight_ * (static_cast<double>(objective_.rows) / static_cast<double>(rows));
  objective_.ranks.sum(status);
  return {status[0], status[1] != 0};
}

// A bad gradient spoils the next factorisation, and the other way round. To tell which came first, this goes
// through the epoch again a step at a time.
void Stepper::recover(Outcome outcome, const std::function<void()>& undo) {
  undo();
  tape_.restart(place_.steps);
  std::string culprit;
  for_each_batch([&](Index size) {
    step(size);
    if (objective_.ranks.any(tape_.failed()) || !culprit.empty()) return;
    for (const Parameters::Entry& entry : parameters_.entries()) {
      if (!std::ranges::all_of(parameters_.get_gradient(entry.parameter),
                               [](double g) { return std::isfinite(g); }))
        culprit = entry.name;
    }
  });
  undo();
  tape_.restart(place_.steps);
  require<NumericalError>(culprit.empty(),
                          "the gradient of '{}' is not finite; lower the learning rate, or look in the "
                          "objective or kernel for an op with no slope, such as sqrt at 0",
                          culprit);
  require<NumericalError>(outcome.factorisation_failed,
                          "the loss is not finite; lower the learning rate, or check the objective");
  place_.jitter = raised_jitter(place_.jitter, tape_.dtype());
  replays_.clear();  // they hold the old jitter
}

void Stepper::report(TrainingSummary& summary) const {
  summary.batch_size = whole_batch_;
  summary.jitter = place_.jitter;
  summary.replay_refusal = refusal_;
  summary.replayed =
      !replays_.empty() && std::ranges::all_of(replays_, [](const auto& r) { return bool(r.second); });
}

void Stepper::go_to(const Place& place) {
  const Index batches_per_pass = ceil_div(objective_.rows, batch_size_);
  const auto rows_before = [&](Index batch) {
    return batch / batches_per_pass * objective_.rows + batch % batches_per_pass * batch_size_;
  };
  backend_.increment(position_, rows_before(place.batches) - rows_before(place_.batches));
  if (place.jitter != place_.jitter) replays_.clear();
  place_ = place;
  tape_.restart(place.steps);
}

Index Stepper::size_of_batch(Index batch) const {
  return std::min(batch_size_,
                  objective_.rows - batch % ceil_div(objective_.rows, batch_size_) * batch_size_);
}

Index Stepper::for_each_batch(const std::function<void(Index size)>& work) {
  Index rows = 0;
  for (Index i = 0; i < steps_per_epoch_; ++i) {
    Interruption::poll();
    const Index size = size_of_batch(place_.batches++);
    work(size);
    rows += size;
  }
  return rows;
}

void Stepper::replay_or_step(Index size) {
  ++place_.steps;
  const auto known = replays_.find(size);
  if (known != replays_.end()) return known->second ? known->second() : step(size);
  step(size);  // this also makes every allocation that a recording will need
  std::function<void()>& replay = replays_[size];
  try {
    if (objective_.replayable && objective_.ranks.alone()) replay = backend_.capture([&] { step(size); });
  } catch (const DeviceError& error) {
    refusal_ = error.what();  // if the cause is a real fault, the next step meets it again
  }
}

void Stepper::step(Index size) {
  tape_.rewind();
  Batch batch{.tape = tape_, .jitter = place_.jitter};
  if (size < objective_.rows) {
    batch.rows = {tape_.arena().allocate({size}, DType::i64), objective_.rows};
    backend_.shuffled_rows(batch.rows->indices, objective_.rows, seed_, position_);
    backend_.increment(position_, size);
  }
  const Var batch_loss = objective_.loss(batch);
  const auto share_of = [&](Index rows) { return static_cast<double>(size) / static_cast<double>(rows); };
  backend_.map({loss(), true}, Formula::multiply, {batch_loss.value(), share_of(objective_.rows)});
  tape_.backward(
      batch_loss *
      (weight_ * share_of(batch_size_)));  // a short last batch pulls less, so that rows count alike
  objective_.ranks.sum(backend_, parameters_.gradients(), staging_);
  update_(tape_);
}

}  // namespace tapegp
