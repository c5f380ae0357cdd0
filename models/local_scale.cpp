// A small network gives the log of a Laplace scale for |y − mean| / sd. Several train as one batch, each
// blind to one fold of the rows, so that every row can judge when to stop.
#include <algorithm>
#include <numeric>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/local_scale.hpp>
#include <tapegp/models/training.hpp>

namespace tapegp {
namespace {

constexpr Index folds = 4;

Mlp networks_for(Parameters& parameters, Index features, std::uint64_t seed) {
  Random random(seed, Random::Purpose::initialisation);

  return {parameters, features, {.widths = {32, 32, 1}, .dropout = 0}, random, "scale", folds};
}

// Far from the training rows, neither the features nor the result may run away.
Var log_factors(const Mlp& networks, Var features) { return 4 * tanh(networks(asinh(features)) / 4); }

/// The inputs, the mean and log sd, column by column.
std::vector<double> features_of(MatrixView x, std::span<const double> mean, std::span<const double> sd) {
  require(std::ssize(mean) == x.rows && std::ssize(sd) == x.rows,
          "there are {} rows, but {} means and {} standard deviations", x.rows, mean.size(), sd.size());
  std::vector<double> columns = columns_of(x);
  columns.insert(columns.end(), mean.begin(), mean.end());
  for (const double value : sd) columns.push_back(std::log(value));
  require_finite(column_major(columns, x.cols + 2), "inputs, mean and log sd");
  return columns;
}

}  // namespace

LocalScale::LocalScale(Record record, const LocalScaleOptions& options)
    : record_(std::move(record)),
      device_(options.device),
      parameters_(open_backend(options.device, options.threads)),
      networks_(networks_for(parameters_, std::ssize(record_.features), options.seed)) {
  if (varies()) write(parameters_.backend(), parameters_.values(), record_.weights);
}

LocalScale::LocalScale(MatrixView x, std::span<const double> y, std::span<const double> mean,
                       std::span<const double> sd, const LocalScaleOptions& options)
    : LocalScale({std::vector<Scaler>(x.cols + 2)}, options) {
  require_labelled_rows(x, y, "scale");
  const Index n = x.rows;
  const std::vector<double> columns = features_of(x, mean, sd);
  const MatrixView all = column_major(columns, x.cols + 2);
  for (Index j = 0; j < all.cols; ++j) record_.features[j] = Scaler::of(all, j);

  std::vector<double> errors;
  for (Index i = 0; i < n; ++i) errors.push_back(std::abs(y[i] - mean[i]) / sd[i]);
  std::vector<double> sorted = errors;
  std::ranges::sort(sorted);
  const double cap = 3 * sorted[n * 9 / 10];  // an interval need not reach a gross outlier
  if (n < 10 * folds || cap == 0) return;
  for (double& error : errors) error = std::min(error, cap);
  const double typical = std::reduce(errors.begin(), errors.end()) / static_cast<double>(n);
  for (double& error : errors) error /= typical;
  std::vector<double> blind(n * folds);
  for (Index place = 0; const Index row : Random(options.seed).permutation(n))
    blind[place++ % folds * n + row] = 1;

  Backend& backend = parameters_.backend();
  Parameters parameters(backend, DType::f32);  // enough for training, and twice as fast
  const Mlp networks = networks_for(parameters, all.cols, options.seed);
  Arena arena(backend);
  const Tensor features = arena.copy_of(standardise(all, record_.features), {n, all.cols}, DType::f32);
  const Tensor error = arena.copy_of(errors, {n}, DType::f32);
  const Tensor unseen = arena.copy_of(blind, {n, 1, folds}, DType::f32);
  const auto misfit = [&](const Batch& batch) {
    const Var log_scale = log_factors(networks, batch.take(features));
    return log_scale + batch.take(error) * exp(-log_scale);
  };
  const auto loss = [&](const Batch& batch) {
    return tapegp::mean((1 - batch.take(unseen)) * misfit(batch));
  };

  double best = 1 - 1 / static_cast<double>(n);  // an even scale has a misfit of 1
  int best_epoch = 0;
  Tape judge(parameters, Tape::Mode::prediction);
  const auto keep_best = [&](const Progress& progress) {
    judge.rewind();
    const double found = folds * tapegp::mean(judge.constant(unseen) * misfit({judge})).item();
    if (found < best)
      std::tie(best, best_epoch, record_.weights) =
          std::tuple(found, progress.epoch, read(backend, parameters.values()));
    return progress.epoch < 2 * best_epoch + 10;
  };
  const Index batch = std::clamp<Index>(n / 4, 64, 256);
  const int epochs = static_cast<int>(std::min<Index>(250, ceil_div(2000 * batch, n)));
  minimise(
      parameters, {.loss = loss, .rows = n, .replayable = true},
      {.epochs = epochs, .patience = 0, .batch_size = batch, .learning_rate = 0.005, .progress = keep_best},
      options.seed);
  // Below 1: the estimate is noisy, and intervals that vary less are narrower on average. Less so, the more
  // it gains.
  record_.power = std::min(0.8, 0.5 + (1 - best));
  if (varies()) write(backend, parameters_.values(), record_.weights);
}

std::vector<double> LocalScale::factors(MatrixView x, std::span<const double> mean,
                                        std::span<const double> sd, int threads) const {
  require(x.cols + 2 == std::ssize(record_.features),
          "the scale was learnt on {} inputs, but these rows have {}", record_.features.size() - 2, x.cols);
  std::vector<double> out(x.rows, 1);
  if (!varies()) return out;
  open_backend(device_, threads)
      .for_each_chunk(x.rows, 8 * (3 * x.cols + 80 * folds), 0, [&](Backend& lane, Index first, Index count) {
        const std::vector<double> columns =
            features_of(x.row_range(first, count), mean.subspan(first, count), sd.subspan(first, count));
        Tape tape(parameters_, lane, Tape::Mode::prediction);
        const Var features = tape.constant(
            column_major(standardise(column_major(columns, x.cols + 2), record_.features), x.cols + 2));
        const std::vector<double> each = log_factors(networks_, features).read();
        for (Index i = 0; i < count; ++i) {
          double sum = 0;
          for (Index fold = 0; fold < folds; ++fold) sum += each[fold * count + i];
          out[first + i] = std::exp(record_.power * sum / folds);
        }
      });
  return out;
}

}  // namespace tapegp
