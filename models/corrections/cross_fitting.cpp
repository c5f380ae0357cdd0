#include <algorithm>

#include <tapegp/data/dataset.hpp>
#include <tapegp/models/corrections/cross_fitting.hpp>

namespace tapegp {
namespace {

/// Keeps a running mean of the weights, which is steadier than they are, as it was when its loss was least.
class BestAverage {
 public:
  BestAverage(Parameters& parameters, std::function<double()> loss)
      : values_(parameters.values()),
        tape_(parameters, Tape::Mode::prediction),
        loss_(std::move(loss)),
        average_(copy_of_values()),
        best_(copy_of_values()),
        latest_(copy_of_values()),
        least_(loss_()) {}

  void after(int epoch) {
    constexpr double most_memory = 0.7;
    const double memory = std::min(most_memory, 1 - 1.0 / epoch);
    const Arena::Scope temporaries(tape_.arena());
    copy(average_, (memory * tape_.constant(average_) + (1 - memory) * tape_.constant(values_)).value());
    copy(latest_, values_);
    copy(values_, average_);
    if (const double found = loss_(); found < least_) {
      std::tie(least_, best_epoch_) = std::pair(found, epoch);
      copy(best_, average_);
    }
    copy(values_, latest_);
  }

  void restore_best() { copy(values_, best_); }
  [[nodiscard]] double least() const { return least_; }
  [[nodiscard]] int best_epoch() const { return best_epoch_; }

 private:
  void copy(const Tensor& to, const Tensor& from) { tape_.backend().map(to, Formula::copy, {from}); }
  Tensor copy_of_values() { return tape_.map(values_.shape(), Formula::copy, {values_}); }

  Tensor values_;
  Tape tape_;
  std::function<double()> loss_;
  Tensor average_, best_, latest_;
  double least_;
  int best_epoch_ = 0;
};

/// Returns the late gain.
double minimise_until_it_overfits(Parameters& parameters, const Objective& objective,
                                  std::function<double()> held_loss, const NetworkTraining& training,
                                  std::uint64_t seed) {
  constexpr Index most_epochs = 50, fewest_steps_each = 20;
  constexpr double patience_ratio = 1.3, patience = 5;
  const Index steps_each = std::max(fewest_steps_each, training.steps / most_epochs);
  const int epochs = static_cast<int>(training.steps / steps_each);
  BestAverage kept(parameters, std::move(held_loss));
  double halfway = kept.least();
  const auto go_on = [&](const Progress& progress) {
    kept.after(progress.epoch);
    if (2 * progress.epoch <= epochs) halfway = kept.least();
    return (!training.progress || training.progress(progress)) &&
           progress.epoch < patience_ratio * kept.best_epoch() + patience;
  };
  minimise(parameters, objective,
           {.epochs = epochs,
            .patience = 0,
            .batch_size = training.batch_size,
            .learning_rate = training.learning_rate,
            .progress = go_on,
            .steps_per_epoch = steps_each},
           seed);
  kept.restore_best();
  return halfway > 0 ? 1 - kept.least() / halfway : 0;
}

}  // namespace

OutOfFold cross_fit(FoldNetworks& networks, const NetworkTask& task, const NetworkTraining& training,
                    std::uint64_t seed) {
  constexpr Index folds = FoldNetworks::folds;
  const MatrixView x = task.x;
  const std::span<const double> y = task.y, weights = task.weights;
  const Index n = x.rows;
  const Index first_held = n - training.held;
  const Index each = training.held / folds;
  Parameters& parameters = networks.parameters();

  std::vector<double> sees;
  for (Index fold = 0; fold < folds; ++fold) {
    sees.insert(sees.end(), weights.begin(), weights.end());
    std::fill_n(&sees[fold * n + first_held + fold * each], each, 0);
  }
  Tape lasting(parameters, Tape::Mode::prediction);
  const auto upload = [&](std::span<const double> values, Shape shape) {
    return lasting.arena().copy_of(values, shape, DType::f32);
  };
  const Index width = count_features(networks.form().ramps);
  // Row after row, so that a batch gathers each from one place.
  const Tensor features =
      upload(rows_of(column_major(ramp_features(x, networks.form().ramps), width)), {width, n}).t();
  const Tensor targets = upload(y, {n});
  const Tensor seen = upload(sees, {n, 1, folds});
  // Few features give little to choose among, and a full price would close them all before any has paid.
  constexpr double many_features = 200;
  const double gate_price = training.gate_price * std::min(1.0, static_cast<double>(width) / many_features) /
                            static_cast<double>(n);
  const auto loss = [&](const Batch& batch) {
    const Var predicted = task.head(networks(batch.take(features)));
    const Var total = mean(batch.take(seen) * task.loss(predicted, batch.take(targets))) +
                      gate_price * networks.open_gates(batch.tape);
    return training.weight_price == 0 ? total
                                      : total + training.weight_price / static_cast<double>(n) *
                                                    networks.squared_weights(batch.tape);
  };

  const RowIndices by_fold = row_indices(lasting.arena(), index_range(first_held, training.held), folds);
  const auto of_held = [&](const Tensor& all) { return gather(lasting.constant(all), by_fold).value(); };
  const Tensor held_features = of_held(features), held_targets = of_held(targets),
               held_weights = of_held(upload(weights, {n}));
  Tape judge(parameters, Tape::Mode::prediction);
  const auto out_of_fold = [&] {
    judge.rewind();
    return task.head(networks(judge.constant(held_features)));
  };
  const auto held_loss = [&] {
    const Var predicted = out_of_fold();
    return mean(judge.constant(held_weights) * task.loss(predicted, judge.constant(held_targets))).item();
  };
  const double late_gain = minimise_until_it_overfits(
      parameters, {.loss = loss, .rows = n, .replayable = true}, held_loss, training, seed);

  return {transpose(out_of_fold()).read(), late_gain};
}

}  // namespace tapegp
