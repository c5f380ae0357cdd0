#include <algorithm>
#include <numeric>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/model.hpp>
#include <tapegp/models/scaler.hpp>

namespace tapegp {
namespace {

/// A step of the exact GP costs rows³, and on large sets many small steps learn more than a few whole ones.
Index batch_size(Index rows, const ModelOptions& options) {
  constexpr Index most_rows_for_whole_steps = 1024;
  const bool whole = is_exact(options.model) && rows <= most_rows_for_whole_steps;
  return rows_per_step(rows, options.training.batch_size.value_or(whole ? 0 : 256));
}

/// About how many numbers the features of one row take on a tape.
Index feature_numbers(Index columns, const ModelOptions& options) {
  const std::vector<Index>& widths = options.mlp.widths;
  return 2 * columns + (is_neural(options.model) ? 2 * std::reduce(widths.begin(), widths.end()) : 0);
}

Scaler without_rescaling(double centre, const Scaler& found) {
  const double size = std::abs(found.centre - centre) + found.scale;
  require(size < Scaler::far / 1e6, "values as large as {:.0e} must be standardised", size);
  return {centre};
}

std::vector<Scaler> input_scalers(MatrixView x, bool rescale) {
  std::vector<Scaler> scalers;
  for (Index j = 0; j < x.cols; ++j) {
    const Scaler found = Scaler::of(x, j);
    scalers.push_back(
        rescale ? found
                : without_rescaling(found.centre, found));  // centred anyway, or f32 would lose large offsets
  }
  return scalers;
}

Scaler target_scaler(std::span<const double> y, bool rescale) {
  const Scaler found = Scaler::of(row_major(y, 1));
  return rescale ? Scaler{found.centre, found.scale > 0 ? found.scale : 1} : without_rescaling(0, found);
}

}  // namespace

struct Model::State {
  State(MatrixView x, std::span<const double> y, const ModelOptions& options)
      : inputs(input_scalers(x, options.standardise_inputs)),
        target(target_scaler(y, options.standardise_target)),
        regressor(column_major(standardise(x, inputs), x.cols), standardise(row_major(y, 1), {&target, 1}),
                  options),
        conditioning(regressor.parameters(), Tape::Mode::prediction),
        summary{.model = options.model, .device = options.device, .rows = x.rows, .columns = x.cols} {
    for (Index j = 0; j < x.cols; ++j) {
      if (inputs[j].scale == 0) summary.unused_columns.push_back(j);
    }
    TrainingOptions training = options.training;
    training.batch_size = batch_size(x.rows, options);
    summary.training = minimise(regressor.parameters(), regressor.objective(), training, options.seed);
    condition();
    row_bytes = (feature_numbers(x.cols, options) + (root ? 2 : 1) * anchors.rows()) * size_of(options.dtype);
  }

  void condition() {
    summary.jitter = summary.training.jitter;
    Posterior posterior = regressor.posterior(conditioning, summary.jitter);
    while (conditioning.failed()) {
      summary.jitter = raised_jitter(summary.jitter, conditioning.dtype());
      conditioning.restart();
      posterior = regressor.posterior(conditioning, summary.jitter);
    }
    anchors = posterior.anchors.value();
    factor = posterior.factor.matrix.value();
    weights = posterior.weights.value();
    if (posterior.root.matrix) root = posterior.root.matrix.value();
    // An exact GP's jitter is noise like any other.
    noise = regressor.prior().noise(conditioning).item() + (root ? 0 : summary.jitter);
    summary.noise_sd = target.scale * std::sqrt(noise);
  }

  /// The latent means, then the latent variances.
  [[nodiscard]] std::vector<double> predict(Backend& backend, MatrixView x) const {
    Tape tape(regressor.parameters(), backend, Tape::Mode::prediction);
    const Posterior posterior{tape.constant(anchors), lower(tape.constant(factor)), tape.constant(weights),
                              lower(root ? tape.constant(root) : Var())};
    const Tensor queries = tape.arena().copy_of(standardise(x, inputs), {x.rows, x.cols}, tape.dtype());
    const Marginals f = regressor.predict(posterior, tape.constant(queries));
    const Tensor both = tape.arena().allocate({x.rows, 2}, tape.dtype());
    backend.map(both.col_range(0, 1), Formula::copy, {f.mean.value()});
    backend.map(both.col_range(1, 1), Formula::relu, {f.variance.value()});  // rounding can take it below 0
    return read(backend, both);
  }

  std::vector<Scaler> inputs;
  Scaler target;
  Regressor regressor;
  Tape conditioning;  ///< owns the posterior's tensors
  Tensor anchors, factor, weights, root;
  double noise = 0;
  Index row_bytes = 0;
  ModelSummary summary;
};

Prediction Model::predict(MatrixView x, int threads) const {
  const State& model = *state_;
  require(x.cols == model.summary.columns,
          "the model was trained on {} input columns, but the queries have {}", model.summary.columns,
          x.cols);
  require_finite(x, "queries");
  Prediction out;
  for (auto* column : {&out.mean, &out.sd, &out.latent_sd}) column->resize(x.rows);
  const auto predict_chunk = [&](Backend& lane, Index first, Index count) {
    const std::vector<double> f = model.predict(lane, x.row_range(first, count));
    for (Index i = 0; i < count; ++i) {
      const Index row = first + i;
      out.mean[row] = model.target.restore(f[i]);
      out.sd[row] = model.target.scale * std::sqrt(f[count + i] + model.noise);
      out.latent_sd[row] = model.target.scale * std::sqrt(f[count + i]);
      require<NumericalError>(std::isfinite(out.mean[row]) && std::isfinite(out.sd[row]),
                              "the prediction for query row {} is not finite; check the kernel, or use f64",
                              row + 1);
    }
  };
  open_backend(model.summary.device, threads)
      .for_each_chunk(x.rows, model.row_bytes, model.factor.bytes(), predict_chunk);
  return out;
}

const ModelSummary& Model::summary() const { return state_->summary; }
const Parameters& Model::parameters() const { return state_->regressor.parameters(); }

void require_trainable(Index rows, Index columns, const ModelOptions& options) {
  validate(options.training);
  const bool exact = is_exact(options.model);
  const auto n = static_cast<double>(rows);
  const auto batch = static_cast<double>(batch_size(rows, options));
  const auto m = static_cast<double>(std::min(rows, options.inducing));
  const auto features = static_cast<double>(feature_numbers(columns, options));
  const double data = n * static_cast<double>(columns + 2);
  const double numbers =
      data + 2 * batch * features + (exact ? n * (n + features) : 18 * m * m + 5 * batch * m);
  require_memory(
      open_backend(options.device, options.threads), numbers * static_cast<double>(size_of(options.dtype)),
      fmt::format("{} on {} rows", name_of(options.model), rows),
      exact ? "use ne-svgp or svgp, f32, or fewer rows" : "use fewer inducing points or a smaller batch");
}

Model train(MatrixView x, std::span<const double> y, const ModelOptions& options) {
  require_labelled_rows(x, y, "training");
  require_trainable(x.rows, x.cols, options);
  return Model(std::make_shared<const Model::State>(x, y, options));
}

}  // namespace tapegp
