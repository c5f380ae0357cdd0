#include <numeric>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/conditioned.hpp>

namespace tapegp {
namespace {

Var targets_and_noise(const Prior& prior, const Rows& rows, double jitter) {
  return side_by_side(rows.y, 0 * rows.y + prior.noise(rows) + jitter);
}

void report_classes(Var probabilities, Index first, Prediction& out) {
  const std::vector<double> found = transpose(probabilities).read();
  const Index classes = std::ssize(out.classes);
  std::ranges::copy(found, out.probabilities.begin() + first * classes);
  for (Index i = 0; i < probabilities.rows(); ++i) {
    const auto p = found.begin() + i * classes;
    const double mean = std::inner_product(p, p + classes, out.classes.begin(), 0.0);
    double sd = 0;
    for (Index k = 0; k < classes; ++k) sd = std::hypot(sd, std::sqrt(p[k]) * (out.classes[k] - mean));
    out.mean[first + i] = mean;
    out.sd[first + i] = sd;
  }
}

}  // namespace

Index numbers_per_row(Index columns, const ModelOptions& options) {
  const std::vector<Index>& widths = options.mlp.widths;
  return (options.warp ? 7 : 2) * columns +
         (is_neural(options.model) ? 2 * std::reduce(widths.begin(), widths.end()) : 0);
}

Prediction sized_prediction(Index rows) {
  return {std::vector<double>(rows), std::vector<double>(rows), std::vector<double>(rows)};
}

Prediction gathered(Prediction own, const Ranks& ranks) {
  return {.mean = ranks.gather(own.mean),
          .sd = ranks.gather(own.sd),
          .classes = std::move(own.classes),
          .probabilities = ranks.gather(own.probabilities)};
}

Conditioned::Conditioned(std::shared_ptr<const Regressor> trained, ModelSummary known, int threads)
    : regressor(std::move(trained)),
      summary(std::move(known)),
      conditioning_threads(threads),
      conditioning_(open_tape(threads)),
      numbers_per_query_(numbers_per_row(std::ssize(regressor->input_scalers()), regressor->options())) {}

void Conditioned::summarise() {
  summary.model = regressor->options().model;
  summary.columns = std::ssize(regressor->input_scalers());
  summary.inducing = regressor->options().inducing;
  summary.unused_columns.clear();
  for (Index j = 0; j < summary.columns; ++j) {
    if (regressor->input_scalers()[j].scale == 0) summary.unused_columns.push_back(j);
  }
  const Var centre = regressor->features(conditioning_.constant(0, {1, summary.columns}));
  summary.noise_sd = regressor->target_scaler().scale * std::sqrt(noise(centre).item());
}

Var Conditioned::noise(Var z) const {
  const Var learnt = regressor->prior().noise(z);
  return is_sparse(regressor->options().model) || summary.jitter == 0 ? learnt : learnt + summary.jitter;
}

void Conditioned::for_each_chunk(Index rows, int threads, Index passes, const Work& work) const {
  const Index row_bytes = passes * numbers_per_query_ * size_of(conditioning_.dtype());
  open_backend(summary.device, threads)
      .for_each_chunk(rows, row_bytes, shared_bytes_, [&](Backend& lane, Index first, Index count) {
        Tape tape(regressor->parameters(), lane, Tape::Mode::prediction);
        work(tape, first, count);
      });
}

Prediction Conditioned::predict(MatrixView x, int threads) const {
  Prediction out = sized_prediction(x.rows);
  out.classes = regressor->classes();
  out.probabilities.resize(x.rows * out.classes.size());
  for_each_query_chunk(x.rows, threads, [&](Tape& tape, Index first, Index count) {
    const Var z = regressor->features(regressor->inputs(tape, x.row_range(first, count)));
    const Moments f = moments(z);
    report(f, noise(z), first, out);
    if (const auto& link = regressor->prior().link())
      report_classes(link->probabilities(f, noise(z)), first, out);
  });
  return out;
}

void Conditioned::report(const Moments& f, Var noise, Index first, Prediction& out) const {
  const Scaler target = regressor->target_scaler();
  // Rounding can take a variance below 0. As one tensor, all come back in one transfer.
  const Var all = stacked(stacked(f.mean, relu(f.variance)), noise);
  const std::vector<double> values = read(all.tape().backend(), all.value());
  const Index rows = f.mean.rows();
  const Index noise_stride = noise.rows() == rows ? 1 : 0;
  for (Index i = 0, row = first; i < rows; ++i, ++row) {
    out.mean[row] = target.restore(values[i]);
    out.sd[row] = target.scale * std::sqrt(values[rows + i] + values[2 * rows + i * noise_stride]);
    out.latent_sd[row] = target.scale * std::sqrt(values[rows + i]);
    require<NumericalError>(std::isfinite(out.mean[row]) && std::isfinite(out.sd[row]),
                            "the prediction for query row {} is not finite; check the kernel, or use f64",
                            row + 1);
  }
}

GlobalPosterior::GlobalPosterior(std::shared_ptr<const Regressor> trained, ModelSummary known, int threads)
    : Conditioned(std::move(trained), std::move(known), threads) {
  settle([&](double jitter) {
    const auto all_rows = [&] {
      const Rows all = regressor->training_rows(conditioning_);
      observed_ = targets_and_noise(regressor->prior(), all, jitter).value();
      return all;
    };
    return regressor->inference().posterior(regressor->prior(), conditioning_, all_rows, jitter);
  });
}

GlobalPosterior::GlobalPosterior(const GlobalPosterior& earlier, std::shared_ptr<const StandardRows> rows,
                                 int threads)
    : Conditioned(earlier.regressor, earlier.summary, threads), added(earlier.added) {
  added.push_back(std::move(rows));
  settle([&](double jitter) {
    const Rows further = regressor->rows(conditioning_, *added.back());
    observed_ = stacked(conditioning_.constant(earlier.observed_),
                        targets_and_noise(regressor->prior(), further, jitter))
                    .value();
    return extended(regressor->prior(), earlier.posterior(conditioning_), further, jitter);
  });
}

void GlobalPosterior::settle(const std::function<Posterior(double jitter)>& make) {
  Posterior found = make(summary.jitter);
  while (conditioning_.failed()) {
    summary.jitter = raised_jitter(summary.jitter, conditioning_.dtype());
    conditioning_.restart();
    found = make(summary.jitter);
  }
  anchors_ = found.anchors.value();
  factor_ = found.factor.matrix.value();
  weights_ = found.weights.value();
  if (found.root.matrix) root_ = found.root.matrix.value();
  if (!root_) summary.rows = anchors_.rows();
  numbers_per_query_ += (root_ ? 2 : 1) * anchors_.rows() + 150 * std::ssize(regressor->classes());
  shared_bytes_ = factor_.bytes();
  summarise();
}

Posterior GlobalPosterior::posterior(Tape& tape) const {
  return {tape.constant(anchors_), lower(tape.constant(factor_)), tape.constant(weights_),
          lower(root_ ? tape.constant(root_) : Var())};
}

// With P = K⁻¹ and α = P r, a row has variance 1 / Pᵢᵢ and mean yᵢ − αᵢ / Pᵢᵢ (Rasmussen and
// Williams, 5.4.2).
Prediction GlobalPosterior::leave_out_last(Index count, int threads) const {
  Tape tape = open_tape(threads);
  const Posterior last = last_rows(tape, count);
  const Var variance = 1 / inverse_diagonal(last.factor);
  const Var y = tape.constant(observed_.block(summary.rows - count, 0, count, 1));
  const Var noise = tape.constant(observed_.block(summary.rows - count, 1, count, 1));
  Prediction out = sized_prediction(count);
  report({y - solve(last.factor.t(), last.weights) * variance, variance - noise}, noise, 0, out);
  return out;
}

Posterior GlobalPosterior::last_rows(Tape& tape, Index count) const {
  const Index first = summary.rows - count;
  return {.factor = lower(tape.constant(factor_.block(first, first, count, count))),
          .weights = tape.constant(weights_.row_range(first, count))};
}

}  // namespace tapegp
