#include <algorithm>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/inducing.hpp>
#include <tapegp/models/regressor.hpp>

namespace tapegp {
namespace {

Scaler without_rescaling(double centre, const Scaler& found) {
  const double size = std::abs(found.centre - centre) + found.scale;
  require(size < Scaler::far / 1e6, "values as large as {:.0e} must be standardised", size);
  return {centre};
}

/// The features of some random rows, column by column.
std::vector<double> sample_features(const Parameters& parameters, const Mlp& features, const Tensor& x,
                                    Index count, Random& random) {
  std::vector<Index> rows = random.permutation(x.rows());
  rows.resize(count);
  Tape tape(parameters, Tape::Mode::prediction);
  return features(gather(tape.constant(x), row_indices(tape.arena(), rows))).read();
}

KernelInputs describe(MatrixView z, std::span<const Scaler> inputs, Scaler target,
                      const ModelOptions& options) {
  // Kept within a double's range. Beyond it the model still works, but its variances cannot be given in the
  // data's units.
  KernelInputs described{.variance_unit = std::clamp(target.scale * target.scale, 1e-290, 1e290)};
  for (Index j = 0; j < z.cols; ++j) {
    const double spread = Scaler::of(z, j).scale;
    if (is_neural(options.model) && !options.mlp.widths.empty()) {
      // A fresh network's features are bunched together, and spread out within its first steps.
      described.columns.push_back({3 * spread});
    } else {
      const Scaler column = inputs[j];
      described.columns.push_back({spread, column.centre, column.scale > 0 ? column.scale : 1,
                                   options.standardise.inputs ? 0 : -column.centre});
    }
  }
  return described;
}

}  // namespace

Regressor::Regressor(const Observations& rows, const ModelOptions& options)
    : parameters_(open_backend(options.device, options.threads), options.dtype),
      arena_(parameters_.backend()),
      // Inducing points carry no noise, so their covariance always needs some jitter.
      least_jitter_(is_exact(options.model) ? 0 : small_jitter(options.dtype)) {
  const MatrixView x = rows.x;
  require_labelled_rows(x, rows.y, "training");
  require<OptionError>(options.inducing > 0, "inducing is {}; it must be at least 1", options.inducing);
  for (Index j = 0; j < x.cols; ++j) {
    const Scaler found = Scaler::of(x, j);
    // Centred anyway, or large offsets would drown the differences.
    inputs_.push_back(options.standardise.inputs ? found : without_rescaling(found.centre, found));
  }
  const Scaler found = Scaler::of(row_major(rows.y, 1));
  target_ = options.standardise.target ? Scaler{found.centre, found.scale > 0 ? found.scale : 1}
                                       : without_rescaling(0, found);
  data_ = copy(arena_, rows);

  Random random(options.seed, Random::Purpose::initialisation);
  features_ = std::make_unique<Mlp>(parameters_, x.cols,
                                    is_neural(options.model) ? options.mlp : MlpOptions{{}}, random);
  const Index sampled = std::min(x.rows, std::max<Index>(1024, 8 * std::min(x.rows, options.inducing)));
  const std::vector<double> sample = sample_features(parameters_, *features_, data_.x, sampled, random);
  const MatrixView z = column_major(sample, std::ssize(sample) / sampled);
  const KernelInputs inputs = describe(z, inputs_, target_, options);

  prior_ = std::make_unique<Prior>(parameters_, options.kernel, options.mean, inputs, target_);
  if (is_exact(options.model)) {
    inference_ = std::make_unique<ExactInference>();
  } else {
    const std::vector<double> points = choose_inducing_points(z, options.inducing, random);
    inference_ = std::make_unique<VariationalInference>(parameters_, row_major(points, z.cols), inputs);
  }
  for (const auto& [name, setting] : options.parameters) parameters_.change(parameters_.find(name), setting);
}

Objective Regressor::objective() const {
  const Index count = data_.x.rows();
  const auto loss = [this, count](const Batch& batch) {
    return inference_->loss(*prior_, rows_of(data_, batch), count, batch.jitter);
  };
  return {.loss = loss,
          .rows = count,
          .jitter = least_jitter_,
          .replayable = true,
          .natural_step = inference_->natural_step(count)};
}

Var Regressor::inputs(Tape& tape, MatrixView x) const {
  return tape.constant(tape.arena().copy_of(standardise(x, inputs_), {x.rows, x.cols}, tape.dtype()));
}

Rows Regressor::rows(Tape& tape, const Observations& observations) const {
  require_labelled_rows(observations.x, observations.y, "added");
  return rows_of(copy(tape.arena(), observations), {tape});
}

Regressor::Data Regressor::copy(Arena& arena, const Observations& observations) const {
  const auto& [x, y, noise] = observations;
  const DType dtype = parameters_.dtype();
  Data data{arena.copy_of(standardise(x, inputs_), {x.rows, x.cols}, dtype),
            arena.copy_of(standardise(row_major(y, 1), {&target_, 1}), {x.rows}, dtype)};
  if (noise.empty()) return data;
  require(noise.size() == y.size(), "there are {} targets, but {} noise variances", y.size(), noise.size());
  std::vector<double> scaled;
  for (const double variance : noise) {
    require(variance >= 0 && std::isfinite(variance),
            "the noise variance of row {} is {}; it must be finite, and not negative", scaled.size() + 1,
            variance);
    scaled.push_back(variance / target_.scale / target_.scale);
  }
  data.known_noise = arena.copy_of(scaled, {x.rows}, dtype);
  return data;
}

Rows Regressor::rows_of(const Data& data, const Batch& batch) const {
  return {features(batch.take(data.x)), batch.take(data.y),
          data.known_noise ? batch.take(data.known_noise) : Var()};
}

}  // namespace tapegp
