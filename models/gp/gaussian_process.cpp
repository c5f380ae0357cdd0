#include <algorithm>
#include <numeric>

#include <tapegp/data/archive.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>

namespace tapegp {
namespace {

Var column_of(Var matrix, Index column) { return block(matrix, 0, column, matrix.rows(), 1); }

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

/// It asks the GP again, so a prediction costs no more unless its quantiles are wanted.
class LikelihoodShape final : public PredictiveShape {
 public:
  LikelihoodShape(std::shared_ptr<const GaussianProcess> gp, MatrixView x, const Prediction& p, int threads)
      : gp_(std::move(gp)), queries_(dataset_of(x, p.mean)), sd_(p.sd), threads_(threads) {}

  [[nodiscard]] std::vector<double> distribution(std::span<const double> standard) const override {
    require(standard.size() == sd_.size(), "the prediction was of {} queries, not {}", sd_.size(),
            standard.size());
    std::vector<double> y = queries_.y;
    for (std::size_t i = 0; i < y.size(); ++i) y[i] += sd_[i] * standard[i];
    return gp_->distribution(queries_.x(), y, threads_);
  }

 private:
  std::shared_ptr<const GaussianProcess> gp_;
  Dataset queries_;  ///< with their means
  std::vector<double> sd_;
  int threads_;
};

}  // namespace

// NOLINTBEGIN(misc-use-anonymous-namespace): Archive finds these by argument-dependent lookup
static auto stored_names(Method) { return method_names; }
static std::array<std::string_view, 5> stored_names(StopReason) {
  return {"epoch_limit", "converged", "no_improvement", "got_worse", "cancelled"};
}
static void fields(Archive& a, TrainingSummary& t) {
  a("method", t.method)("stop_reason", t.stop_reason)("losses", t.losses)("batch_size", t.batch_size);
  a("blocks", t.blocks)("jitter", t.jitter)("replayed", t.replayed)("replay_refusal", t.replay_refusal);
}
// NOLINTEND(misc-use-anonymous-namespace)

GaussianProcess::GaussianProcess(Conditioning trained)
    : regressor(std::move(trained.regressor)),
      summary(std::move(trained.summary)),
      conditioning_threads(trained.threads),
      conditioning_(open_tape(trained.threads)),
      numbers_per_query_(regressor->numbers_per_row()) {}

SharedComponent GaussianProcess::load(Archive archive, const Loading& loading) {
  const auto regressor = std::make_shared<const Regressor>(archive.member("regressor"), loading.options);
  ModelSummary summary{.device = loading.options.device,
                       .rows = loading.summary.rows,
                       .extents = loading.summary.extents,
                       .training = archive.get<TrainingSummary>("training")};
  summary.jitter = summary.training.jitter;
  require(
      regressor->expansion().width(std::ssize(summary.extents)) == std::ssize(regressor->input_scalers()) &&
          summary.jitter >= 0,
      "its summary does not fit its inputs");
  const auto threads = loading.options.threads != 0 ? loading.options.threads
                                                    : static_cast<int>(archive.get<Index>("threads"));
  Archive posterior = archive.member("posterior");
  return regressor->inference().condition({regressor, std::move(summary), threads, &posterior});
}

void GaussianProcess::save(Archive archive) const {
  archive.put("kind", std::string(key))
      .put("threads", Index{conditioning_threads})
      .put("training", summary.training);
  regressor->save(archive.member("regressor"));
  save_posterior(archive.member("posterior"));
}

void GaussianProcess::save_posterior(Archive /*archive*/) const {}

Prediction GaussianProcess::leave_out_last(Index /*count*/, int /*threads*/) const {
  throw OptionError(fmt::format("{} gives no leave-one-out predictions", name_of(summary.model)));
}

void GaussianProcess::summarise() {
  summary.model = regressor->preset();
  const std::vector<Scaler>& scalers = regressor->input_scalers();
  summary.columns = std::ssize(summary.extents);
  summary.inducing = regressor->inference().sizes().inducing;
  std::vector<bool> varies(summary.columns);
  for (Index j = 0; j < std::ssize(scalers); ++j) {
    if (scalers[j].scale > 0) varies[regressor->expansion().input_of(j)] = true;
  }
  summary.unused_columns = places_where(summary.columns, [&](Index j) { return !varies[j]; });
  const Likelihood& likelihood = regressor->likelihood();
  summary.classes = likelihood.has_labels() ? std::ssize(likelihood.classes()) : 0;
  summary.outputs = likelihood.outputs();
  summary.target_range = likelihood.range();
  const Var centre = regressor->features(conditioning_.constant(0, {1, std::ssize(scalers)}));
  const Moments y = likelihood.given(
      centre, conditioning_.constant(0, {1, likelihood.latents()}) + regressor->prior().mean(centre));
  summary.noise_sd =
      regressor->target_scaler().scale * std::sqrt(mean(y.variance).item() + jitter_as_noise());
}

Var GaussianProcess::noise(Var z) const {
  const Var learnt = regressor->likelihood().gaussian_noise(z);
  return jitter_as_noise() == 0 ? learnt : learnt + jitter_as_noise();
}

void GaussianProcess::for_each_chunk(Index rows, int threads, Index passes, const Work& work) const {
  const Index row_bytes = passes * numbers_per_query_ * size_of(conditioning_.dtype());
  open_backend(summary.device, threads)
      .for_each_chunk(rows, row_bytes, shared_bytes_, [&](Backend& lane, Index first, Index count) {
        Tape tape(regressor->parameters(), lane, Tape::Mode::prediction);
        work(tape, first, count);
      });
}

Prediction GaussianProcess::predict(MatrixView x, int threads) const {
  const Likelihood& likelihood = regressor->likelihood();
  Prediction out = Prediction::of_size(x.rows);
  out.classes.assign(likelihood.classes().begin(), likelihood.classes().end());
  out.probabilities.resize(x.rows * out.classes.size());
  if (likelihood.outputs() > 1) out.outputs.assign(likelihood.outputs(), Prediction::of_size(x.rows));
  for_each_query_chunk(x.rows, threads, [&](Tape& tape, Index first, Index count) {
    if (count == 0) return;
    const Var z = regressor->features(regressor->inputs(tape, x.row_range(first, count)));
    const Moments f = moments(z);
    if (regressor->has_gaussian_noise()) return report_with_noise(f, noise(z), first, out);
    if (!out.outputs.empty()) return report_outputs(z, f, first, out);
    if (out.classes.empty()) return report(likelihood.predictive(z, f), f.variance, 0, first, out);
    report({column_of(f.mean, 0), tape.constant(0)}, mean(f.variance, Per::row), 0, first, out);
    report_classes(likelihood.probabilities(z, f), first, out);
  });
  if (likelihood.has_labels()) return Prediction::of_labels(std::move(out.probabilities), summary.classes);
  if (!out.outputs.empty()) return Prediction::of_outputs(std::move(out.outputs));
  if (!regressor->has_gaussian_noise() && out.classes.empty())
    out.shape = std::make_shared<LikelihoodShape>(shared_from_this(), x, out, threads);
  return out;
}

void GaussianProcess::report_outputs(Var z, const Moments& f, Index first, Prediction& out) const {
  const Moments y = regressor->likelihood().predictive(z, f);
  const Var latent_variance = y.variance - regressor->likelihood().given(z, f.mean).variance;
  for (Index k = 0; k < std::ssize(out.outputs); ++k)
    report({column_of(y.mean, k), column_of(y.variance, k)}, column_of(latent_variance, k), 0, first,
           out.outputs[k]);
}

std::vector<double> GaussianProcess::distribution(MatrixView x, std::span<const double> y,
                                                  int threads) const {
  const Likelihood& likelihood = regressor->likelihood();
  std::vector<double> chances(x.rows);
  for_each_query_chunk(x.rows, threads, [&](Tape& tape, Index first, Index count) {
    const Rows rows =
        regressor->rows(tape, regressor->standardised(Observations{x, y}.row_range(first, count)));
    const Var found = likelihood.expectation(moments(rows.z), [&](Var f) {
      const Var chance = likelihood.distribution(rows, f);
      require<OptionError>(
          static_cast<bool>(chance),
          "the likelihood has no distribution(); add one, or ask a calibrated model for quantiles");
      return chance;
    });
    std::ranges::copy(found.read(), chances.begin() + first);
  });
  return chances;
}

void GaussianProcess::report_with_noise(const Moments& f, Var noise, Index first, Prediction& out) const {
  report({f.mean, noise}, f.variance, 1, first, out);
}

void GaussianProcess::report(const Moments& y, Var latent_variance, double latent_share, Index first,
                             Prediction& out) const {
  const Scaler target = regressor->target_scaler();
  // As one tensor, all come back in one transfer.
  const Var all = stacked(stacked(y.mean, latent_variance), y.variance);
  const std::vector<double> values = read(all.tape().backend(), all.value());
  const Index rows = y.mean.rows();
  const Index stride = y.variance.rows() == 1 ? 0 : 1;
  for (Index i = 0, row = first; i < rows; ++i, ++row) {
    const double latent = std::max(values[rows + i], 0.0);  // rounding can take it below 0
    out.mean[row] = target.restore(values[i]);
    out.sd[row] = target.scale * std::sqrt(values[2 * rows + stride * i] + latent_share * latent);
    out.latent_sd[row] = target.scale * std::sqrt(latent);
    require<NumericalError>(
        std::isfinite(out.mean[row]) && std::isfinite(out.sd[row]),
        "the prediction for query row {} is not finite; check the kernel and the likelihood, or use f64",
        row + 1);
  }
}

}  // namespace tapegp
