#include <algorithm>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/stepper.hpp>

namespace tapegp {

Stepper::Stepper(Parameters& parameters, const Objective& objective, Index batch_size, std::uint64_t seed,
                 std::function<void(Tape&)> update)
    : parameters_(parameters),
      objective_(objective),
      update_(std::move(update)),
      backend_(parameters.backend()),
      tape_(parameters, Tape::Mode::training, seed),
      seed_(seed),
      arena_(backend_),
      batch_size_(batch_size),
      jitter_(objective.jitter),
      status_(arena_.allocate({2}, parameters.dtype())),
      position_(arena_.zeros({}, DType::i64)) {}

Stepper::Outcome Stepper::epoch() {
  backend_.map(status_, Formula::copy, {0.0});
  for_each_batch([&](Index size) { replay_or_step(size); });
  backend_.map({loss(), true}, Formula::multiply, {parameters_.values(), 0.0});  // NaN if a parameter is
  backend_.map(status_.row_range(1, 1), Formula::copy, {tape_.failure()});
  const std::vector<double> status = read(backend_, status_);
  return {status[0], status[1] != 0};
}

// A bad gradient spoils the next factorisation, and the other way round. To tell which came first, this goes
// through the epoch again a step at a time.
void Stepper::recover(Outcome outcome, const std::function<void()>& undo) {
  undo();
  tape_.restart(steps_);
  std::string culprit;
  for_each_batch([&](Index size) {
    step(size);
    if (!culprit.empty() || tape_.failed()) return;
    for (const Parameters::Entry& entry : parameters_.entries()) {
      if (!std::ranges::all_of(parameters_.get_gradient(entry.parameter),
                               [](double g) { return std::isfinite(g); }))
        culprit = entry.name;
    }
  });
  undo();
  tape_.restart(steps_);
  require<NumericalError>(culprit.empty(),
                          "the gradient of '{}' is not finite; lower the learning rate, or look in the "
                          "objective or kernel for an op with no slope, such as sqrt at 0",
                          culprit);
  require<NumericalError>(outcome.factorisation_failed,
                          "the loss is not finite; lower the learning rate, or check the objective");
  jitter_ = raised_jitter(jitter_, tape_.dtype());
  replays_.clear();  // they hold the old jitter
}

void Stepper::report(TrainingSummary& summary) const {
  summary.batch_size = batch_size_;
  summary.jitter = jitter_;
  summary.replay_refusal = refusal_;
  summary.replayed =
      !replays_.empty() && std::ranges::all_of(replays_, [](const auto& r) { return bool(r.second); });
}

void Stepper::for_each_batch(const std::function<void(Index size)>& work) const {
  for (Index first = 0; first < objective_.rows; first += batch_size_)
    work(std::min(batch_size_, objective_.rows - first));
}

void Stepper::replay_or_step(Index size) {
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

void Stepper::step(Index size) {
  tape_.rewind();
  Batch batch{.tape = tape_, .jitter = jitter_};
  if (size < objective_.rows) {
    batch.rows = {tape_.arena().allocate({size}, DType::i64), objective_.rows};
    backend_.shuffled_rows(batch.rows->indices, objective_.rows, seed_, position_);
    backend_.increment(position_, size);
  }
  const Var batch_loss = objective_.loss(batch);
  const auto share_of = [&](Index rows) { return static_cast<double>(size) / static_cast<double>(rows); };
  backend_.map({loss(), true}, Formula::multiply, {batch_loss.value(), share_of(objective_.rows)});
  tape_.backward(batch_loss *
                 share_of(batch_size_));  // a short last batch pulls less, so that rows count alike
  update_(tape_);
}

}  // namespace tapegp
