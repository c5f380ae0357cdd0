#include <algorithm>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/inducing.hpp>
#include <tapegp/models/regressor.hpp>
#include <tapegp/models/scaler.hpp>

namespace tapegp {
namespace {

/// The features of some random rows, column by column.
std::vector<double> sample_features(const Parameters& parameters, const Mlp& features, const Tensor& x,
                                    Index count, Random& random) {
  std::vector<Index> rows = random.permutation(x.rows());
  rows.resize(count);
  Tape tape(parameters, Tape::Mode::prediction);
  return features(gather(tape.constant(x), row_indices(tape.arena(), rows))).read();
}

double spread_of(MatrixView points) {
  double spread = 0;
  for (Index j = 0; j < points.cols; ++j) spread = std::hypot(spread, Scaler::of(points, j).scale);
  return spread > 0 ? spread : 1;
}

}  // namespace

Regressor::Regressor(MatrixView x, std::span<const double> y, const ModelOptions& options)
    : parameters_(open_backend(options.device, options.threads), options.dtype),
      arena_(parameters_.backend()),
      // Inducing points carry no noise, so their covariance always needs some jitter.
      least_jitter_(is_exact(options.model) ? 0 : small_jitter(options.dtype)) {
  require_labelled_rows(x, y, "training");
  require<OptionError>(options.inducing > 0, "inducing is {}; it must be at least 1", options.inducing);
  require<OptionError>(options.kernel != nullptr, "the kernel is empty; give one, such as rbf()");
  x_ = arena_.copy_of(columns_of(x), {x.rows, x.cols}, options.dtype);
  y_ = arena_.copy_of(y, {x.rows}, options.dtype);

  Random random(options.seed, Random::Purpose::initialisation);
  features_ = std::make_unique<Mlp>(parameters_, x.cols,
                                    is_neural(options.model) ? options.mlp : MlpOptions{{}}, random);
  const Index sampled = std::min(x.rows, std::max<Index>(1024, 8 * std::min(x.rows, options.inducing)));
  const std::vector<double> sample = sample_features(parameters_, *features_, x_, sampled, random);
  const MatrixView z = column_major(sample, std::ssize(sample) / sampled);

  // A fresh network's features are bunched together, and spread out within its first steps.
  const double spread = spread_of(z) * (is_neural(options.model) ? 3 : 1);
  prior_ = std::make_unique<Prior>(parameters_, options.kernel(parameters_, {z.cols, spread}), options.noise,
                                   std::min(small_jitter(options.dtype), options.noise / 2));
  if (is_exact(options.model)) {
    inference_ = std::make_unique<ExactInference>();
  } else {
    const std::vector<double> points = choose_inducing_points(z, options.inducing, random);
    inference_ = std::make_unique<VariationalInference>(parameters_, row_major(points, z.cols));
  }
}

Objective Regressor::objective() const {
  const auto loss = [this](const Batch& batch) {
    const Var z = (*features_)(batch.take(x_));
    return inference_->loss(*prior_, z, batch.take(y_), x_.rows(), batch.jitter);
  };
  return {.loss = loss, .rows = x_.rows(), .jitter = least_jitter_, .replayable = true};
}

Posterior Regressor::posterior(Tape& tape, double jitter) const {
  const auto rows = [&] { return std::pair((*features_)(tape.constant(x_)), tape.constant(y_)); };
  return inference_->posterior(*prior_, tape, rows, jitter);
}

Marginals Regressor::predict(const Posterior& posterior, Var x) const {
  return marginals(*prior_, posterior, (*features_)(x));
}

}  // namespace tapegp
