// Training a model, and predicting from it.
#include <algorithm>
#include <numeric>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/model_state.hpp>
#include <tapegp/models/records.hpp>

namespace tapegp {
namespace {

/// Fills in what the options leave to the model.
TrainingOptions training_for(Index rows, const ModelOptions& options) {
  TrainingOptions training = options.training;
  // A step of an exact GP costs rows³, and on large sets many small steps learn more than a few whole ones.
  // L-BFGS needs fewer whole steps than Adam, so pays for longer.
  const Index most_rows_at_once = options.model == ModelKind::gp      ? 4096
                                  : options.model == ModelKind::ne_gp ? 1024
                                                                      : 0;
  const bool whole = training.method == Method::lbfgs || rows <= most_rows_at_once;
  const Index batch = rows_per_step(rows, training.batch_size.value_or(whole ? 0 : 256));
  const Method usual = options.model == ModelKind::gp && batch == rows ? Method::lbfgs
                       : options.model == ModelKind::svgp              ? Method::natural
                                                                       : Method::adam;
  training.batch_size = batch;
  training.method = training.method.value_or(usual);
  return training;
}

Index numbers_per_row(Index columns, const ModelOptions& options) {
  const std::vector<Index>& widths = options.mlp.widths;
  return 2 * columns + (is_neural(options.model) ? 2 * std::reduce(widths.begin(), widths.end()) : 0);
}

}  // namespace

Model::State::State(std::shared_ptr<const Regressor> trained, ModelSummary known, int threads)
    : regressor(std::move(trained)),
      summary(std::move(known)),
      conditioning_threads(threads),
      feature_numbers(numbers_per_row(std::ssize(regressor->input_scalers()), regressor->options())),
      conditioning(open_tape(threads)) {
  summary.model = regressor->options().model;
  summary.columns = std::ssize(regressor->input_scalers());
  summary.jitter = summary.training.jitter;
  for (Index j = 0; j < summary.columns; ++j) {
    if (regressor->input_scalers()[j].scale == 0) summary.unused_columns.push_back(j);
  }
  condition([&](double jitter) {
    const auto all_rows = [&] {
      const Rows all = regressor->training_rows(conditioning);
      observed = targets_and_noise(regressor->prior(), all, jitter).value();
      return all;
    };
    return regressor->inference().posterior(regressor->prior(), conditioning, all_rows, jitter);
  });
}

Model::State::State(const State& earlier, std::shared_ptr<const StandardRows> rows, int threads)
    : regressor(earlier.regressor),
      summary(earlier.summary),
      added(earlier.added),
      conditioning_threads(earlier.conditioning_threads),
      feature_numbers(earlier.feature_numbers),
      conditioning(open_tape(threads)) {
  added.push_back(std::move(rows));
  condition([&](double jitter) {
    const Rows further = regressor->rows(conditioning, *added.back());
    observed = stacked(conditioning.constant(earlier.observed),
                       targets_and_noise(regressor->prior(), further, jitter))
                   .value();
    return extended(regressor->prior(), earlier.posterior(conditioning), further, jitter);
  });
  summary.rows = anchors.rows();
}

void Model::State::condition(const std::function<Posterior(double jitter)>& make) {
  Posterior found = make(summary.jitter);
  while (conditioning.failed()) {
    summary.jitter = raised_jitter(summary.jitter, conditioning.dtype());
    conditioning.restart();
    found = make(summary.jitter);
  }
  anchors = found.anchors.value();
  factor = found.factor.matrix.value();
  weights = found.weights.value();
  if (found.root.matrix) root = found.root.matrix.value();
  // An exact GP's jitter is noise like any other.
  noise = regressor->prior().noise(conditioning).item() + (root ? 0 : summary.jitter);
  summary.noise_sd = regressor->target_scaler().scale * std::sqrt(noise);
}

Posterior Model::State::posterior(Tape& tape) const {
  return {tape.constant(anchors), lower(tape.constant(factor)), tape.constant(weights),
          lower(root ? tape.constant(root) : Var())};
}

void Model::State::require_queries(MatrixView x) const {
  require(x.cols == summary.columns, "the model was trained on {} input columns, but the queries have {}",
          summary.columns, x.cols);
  require_finite(x, "queries");
}

void Model::State::for_each_chunk(MatrixView x, int threads, Index passes,
                                  const std::function<void(Tape&, Var, Index)>& work) const {
  const Index row_bytes =
      passes * (feature_numbers + (root ? 2 : 1) * anchors.rows()) * size_of(factor.dtype());
  open_backend(summary.device, threads)
      .for_each_chunk(x.rows, row_bytes, factor.bytes(), [&](Backend& lane, Index first, Index count) {
        Tape tape(regressor->parameters(), lane, Tape::Mode::prediction);
        work(tape, regressor->inputs(tape, x.row_range(first, count)), first);
      });
}

Prediction Model::predict(MatrixView x, int threads) const {
  const State& model = *state_;
  const Scaler target = model.regressor->target_scaler();
  model.require_queries(x);
  Prediction out;
  for (auto* column : {&out.mean, &out.sd, &out.latent_sd}) column->resize(x.rows);
  out.far.resize(x.rows);
  model.for_each_chunk(x, threads, 1, [&](Tape& tape, Var inputs, Index first) {
    const Moments f =
        marginals(model.regressor->prior(), model.posterior(tape), model.regressor->features(inputs));
    const Index count = inputs.rows();
    // Rounding can take a variance below 0. As one column, both come back in one transfer.
    const std::vector<double> both = read(tape.backend(), stacked(f.mean, relu(f.variance)).value());
    for (Index i = 0; i < count; ++i) {
      const Index row = first + i;
      for (Index j = 0; j < x.cols; ++j) out.far[row] |= model.summary.extents[j].is_far(x(row, j)) ? 1 : 0;
      out.mean[row] = target.restore(both[i]);
      out.sd[row] = target.scale * std::sqrt(both[count + i] + model.noise);
      out.latent_sd[row] = target.scale * std::sqrt(both[count + i]);
      require<NumericalError>(std::isfinite(out.mean[row]) && std::isfinite(out.sd[row]),
                              "the prediction for query row {} is not finite; check the kernel, or use f64",
                              row + 1);
    }
  });
  return out;
}

const ModelSummary& Model::summary() const { return state_->summary; }
const Parameters& Model::parameters() const { return state_->regressor->parameters(); }

void require_trainable(Index rows, Index columns, const ModelOptions& options) {
  validate(options.training);
  const bool exact = is_exact(options.model);
  require<OptionError>(!exact || options.training.method != Method::natural,
                       "natural gradients are for the SVGPs, not {}", name_of(options.model));
  require<OptionError>(
      !is_neural(options.model) || options.training.method != Method::lbfgs || options.mlp.dropout == 0,
      "L-BFGS would fit one dropout mask alone; make the dropout 0, or use adam");
  const auto n = static_cast<double>(rows);
  const auto batch = static_cast<double>(training_for(rows, options).batch_size.value_or(0));
  const auto m = static_cast<double>(std::min(rows, options.inducing));
  const auto features = static_cast<double>(numbers_per_row(columns, options));
  const double data = n * static_cast<double>(columns + 2);
  const double numbers =
      data + 2 * batch * features + (exact ? n * (n + features) : 26 * m * m + 5 * batch * m);
  require_memory(
      open_backend(options.device, options.threads), numbers * static_cast<double>(size_of(options.dtype)),
      fmt::format("{} on {} rows", name_of(options.model), rows),
      exact ? "use ne-svgp or svgp, f32, or fewer rows" : "use fewer inducing points or a smaller batch");
}

Model train(const Observations& rows, const ModelOptions& options) {
  require_labelled_rows(rows.x, rows.y, "training");
  require_trainable(rows.x.rows, rows.x.cols, options);
  const auto regressor = std::make_shared<Regressor>(rows, options);
  ModelSummary summary{.device = options.device, .rows = rows.x.rows};
  for (Index j = 0; j < rows.x.cols; ++j) summary.extents.push_back(Extent::of(rows.x, j));
  summary.training = minimise(regressor->parameters(), regressor->objective(),
                              training_for(rows.x.rows, options), options.seed);
  return Model(std::make_shared<Model::State>(regressor, summary, options.threads));
}

ModelRecord Model::record() const {
  ModelRecord record{.regressor = state_->regressor->record(),
                     .threads = state_->conditioning_threads,
                     .summary = summary()};
  for (const auto& rows : state_->added) record.added.push_back(*rows);
  return record;
}

Model::Model(const ModelRecord& record, const LoadOptions& options) {
  const int threads = options.threads != 0 ? options.threads : record.threads;
  ModelSummary summary = record.summary;
  summary.device = options.device;
  const auto regressor = std::make_shared<Regressor>(record.regressor, options);
  require(summary.extents.size() == regressor->input_scalers().size() && summary.training.jitter >= 0,
          "its summary does not fit its inputs");
  if (is_exact(record.regressor.model)) summary.rows = std::ssize(record.regressor.rows.y);
  state_ = std::make_shared<State>(regressor, summary, threads);
  for (const StandardRows& rows : record.added) {
    require(is_exact(record.regressor.model) && !rows.y.empty(), "its added rows do not fit it");
    state_ = std::make_shared<State>(*state_, std::make_shared<StandardRows>(rows), threads);
  }
}

}  // namespace tapegp
