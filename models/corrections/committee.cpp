#include <algorithm>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/corrections/committee.hpp>
#include <tapegp/training/minimise.hpp>

namespace tapegp {
namespace {

constexpr Index committee_size = 4;

Mlp networks_for(Parameters& parameters, Index features, Index outputs, std::uint64_t seed) {
  Random random(seed, Random::Purpose::initialisation);
  return {parameters, features,    {.widths = {32, 32, outputs}, .dropout = 0},
          random,     "committee", committee_size};
}

// Far from the training rows, neither the features nor the result may run away.
Var corrections(const Mlp& networks, Var features) { return 4 * tanh(networks(asinh(features)) / 4); }

/// Evenly spaced rows, as so small a network has no use for more.
MatrixView thinned(MatrixView rows) {
  const Index step = ceil_div(rows.rows, 50'000);
  return {rows.data, ceil_div(rows.rows, step), rows.cols, step * rows.row_stride, rows.col_stride};
}

}  // namespace

Committee::Committee(Record record, Index outputs, const CommitteeOptions& options)
    : record_(std::move(record)),
      outputs_(outputs),
      device_(options.device),
      parameters_(open_backend(options.device, options.threads)),
      networks_(networks_for(parameters_, std::ssize(record_.features), outputs, options.seed)) {
  if (!record_.weights.empty()) write(parameters_.backend(), parameters_.values(), record_.weights);
}

double Committee::learn(MatrixView features, MatrixView targets, const Misfit& misfit, std::uint64_t seed,
                        Index least_steps) {
  if (features.rows < 10 * committee_size) return 0;
  features = thinned(features);
  const Index n = features.rows;
  for (Index j = 0; j < features.cols; ++j) record_.features.at(j) = Scaler::of(features, j);
  std::vector<double> blind(n * committee_size);
  for (Index place = 0; const Index row : Random(seed).permutation(n))
    blind[place++ % committee_size * n + row] = 1;

  Backend& backend = parameters_.backend();
  Parameters parameters(backend, DType::f32);  // enough for training, and twice as fast
  const Mlp networks = networks_for(parameters, features.cols, outputs_, seed);
  Arena arena(backend);
  const Tensor x = arena.copy_of(standardise(features, record_.features), {n, features.cols}, DType::f32);
  const Tensor y = arena.copy_of(columns_of(thinned(targets)), {n, targets.cols}, DType::f32);
  const Tensor unseen = arena.copy_of(blind, {n, 1, committee_size}, DType::f32);
  const auto misfits = [&](const Batch& batch) {
    return misfit(corrections(networks, batch.take(x)), batch.take(y));
  };
  const auto loss = [&](const Batch& batch) { return mean((1 - batch.take(unseen)) * misfits(batch)); };

  Tape judge(parameters, Tape::Mode::prediction);
  const double uncorrected = mean(misfit(judge.constant(0, {n, outputs_}), judge.constant(y))).item();
  double gain = 1 / static_cast<double>(n);
  int best_epoch = 0;
  const Index batch = std::clamp<Index>(n / 4, 64, 256);
  const auto keep_best = [&](const Progress& progress) {
    judge.rewind();
    const double found =
        uncorrected - committee_size * mean(judge.constant(unseen) * misfits({judge})).item();
    if (found > gain)
      std::tie(gain, best_epoch, record_.weights) =
          std::tuple(found, progress.epoch, read(backend, parameters.values()));
    return progress.epoch < 2 * best_epoch + 10 || progress.epoch * ceil_div(n, batch) < least_steps;
  };

  const int epochs = static_cast<int>(std::min<Index>(250, ceil_div(2000 * batch, n)));
  minimise(
      parameters, {.loss = loss, .rows = n, .replayable = true},
      {.epochs = epochs, .patience = 0, .batch_size = batch, .learning_rate = 0.005, .progress = keep_best},
      seed);
  if (record_.weights.empty()) return 0;
  write(backend, parameters_.values(), record_.weights);
  return gain;
}

std::vector<double> Committee::outputs(Index rows, Index columns, const Features& features,
                                       int threads) const {
  require(columns == std::ssize(record_.features), "the inputs are {} {} than those that were learnt from",
          std::abs(columns - std::ssize(record_.features)),
          columns > std::ssize(record_.features) ? "more" : "fewer");
  std::vector<double> out(rows * outputs_);
  if (record_.weights.empty()) return out;
  open_backend(device_, threads)
      .for_each_chunk(
          rows, 8 * (3 * columns + 80 * committee_size), 0, [&](Backend& lane, Index first, Index count) {
            Tape tape(parameters_, lane, Tape::Mode::prediction);
            const Var x = tape.constant(column_major(
                standardise(column_major(features(first, count), columns), record_.features), columns));
            const std::vector<double> each = corrections(networks_, x).read();
            for (Index column = 0; column < committee_size * outputs_; ++column) {
              for (Index i = 0; i < count; ++i)
                out[column % outputs_ * rows + first + i] += each[column * count + i] / committee_size;
            }
          });
  return out;
}

Committee::Features prediction_features(MatrixView x, std::span<const double> mean,
                                        std::span<const double> sd) {
  require(std::ssize(mean) == x.rows && std::ssize(sd) == x.rows,
          "there are {} rows, but {} means and {} standard deviations", x.rows, mean.size(), sd.size());
  return [=](Index first, Index count) {
    std::vector<double> columns = columns_of(x.row_range(first, count));
    columns.insert(columns.end(), mean.begin() + first, mean.begin() + first + count);
    for (const double value : sd.subspan(first, count)) columns.push_back(std::log(value));
    require_finite(column_major(columns, x.cols + 2), "inputs, mean and log sd");
    return columns;
  };
}

}  // namespace tapegp
