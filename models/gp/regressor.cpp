#include <algorithm>

#include <tapegp/data/keys.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/features/warp.hpp>
#include <tapegp/models/gp/regressor.hpp>
#include <tapegp/models/likelihoods/latent_start.hpp>
#include <tapegp/models/presets.hpp>

namespace tapegp {
namespace {

Scaler without_rescaling(double centre, const Scaler& found) {
  const double size = std::abs(found.centre - centre) + found.scale;
  require(size < Scaler::far / 1e6, "values as large as {:.0e} must be standardised", size);
  return {centre};
}

/// The features of some random rows, column by column: the same ones, however the ranks share the rows.
std::vector<double> sample_features(const Regressor& regressor, const Tensor& x, Index count,
                                    const Ranks& ranks, Random& random) {
  const Index first = ranks.total_before(x.rows());
  std::vector<Index> rows = random.permutation(ranks.total(x.rows()));
  rows.resize(count);
  std::vector<double> is_own;
  for (Index& row : rows) {
    is_own.push_back(row >= first && row < first + x.rows() ? 1 : 0);
    row = std::clamp<Index>(row - first, 0, x.rows() - 1);
  }
  Tape tape(regressor.parameters(), Tape::Mode::prediction);
  const Var features = regressor.features(gather(tape.constant(x), row_indices(tape.arena(), rows)));
  std::vector<double> sample = (features * tape.constant(row_major(is_own, 1))).read();
  ranks.sum(sample);
  return sample;
}

}  // namespace

Regressor::Regressor(const Observations& rows, const ModelOptions& options)
    : prior_weight_(options.prior_weight.value_or(0)),
      pooling_(options.pooling.value_or(0)),
      parameters_(open_backend(options.device, options.threads), options.dtype),
      arena_(parameters_.backend()),
      rows_arena_(parameters_.backend()) {
  require_sound(rows, "training");
  require<OptionError>(prior_weight_ >= 0, "the prior's weight is {}; it cannot be negative", prior_weight_);
  require<OptionError>(pooling_ >= 0, "the pooling is {}; it cannot be negative", pooling_);
  const std::optional<Specification> specified = preset_of(options).gp;
  if (!specified) throw OptionError("a Regressor is of one model; `train` chooses among them");
  form_ = {specified->preset, options.warp,       specified->network, specified->own_features != nullptr,
           options.mean,      options.noise.head, options.standardise};
  inference_ = specified->inference(specified->sizes);
  if (!inference_->needs_rows()) ranks_ = options.ranks;

  const std::vector<double> y = ranks_.gather(rows.y);
  const Scaler targets = Scaler::of(row_major(y, 1));
  Expanded expanded;
  form_.expansion = Expansion::learn(rows, options.cycles, expanded, ranks_);
  find_scalers(expanded.x(), targets);
  data_ = upload(rows_arena_, standardised(expanded.x(), rows));

  Random random(options.seed, Random::Purpose::initialisation);
  add_features(specified->own_features, random);
  constexpr Index fewest_sampled = 1024;
  constexpr Index sampled_for_each_point = 8;
  const Index inducing = std::min(std::ssize(y), inference_->sizes().inducing);
  const Index sampled = std::min(std::ssize(y), std::max(fewest_sampled, sampled_for_each_point * inducing));
  const std::vector<double> sample = sample_features(*this, data_.x, sampled, ranks_, random);
  require<NumericalError>(std::ranges::all_of(sample, [](double value) { return std::isfinite(value); }),
                          "the features of some training rows are not finite; check how they are computed");
  const MatrixView z = column_major(sample, std::ssize(sample) / sampled);
  // A fresh network's features are bunched together, and spread out within its first steps.
  constexpr double coming_spread = 3;
  for (Index j = 0; j < z.cols; ++j)
    form_.spreads.push_back((has_network() ? coming_spread : 1) * Scaler::of(z, j).scale);

  const Scaler seen{(targets.centre - form_.target.centre) / form_.target.scale,
                    targets.scale / form_.target.scale};
  const auto distinct_targets = [&] {
    std::vector<double> values = y;  // and any class that no training row has
    for (std::size_t code = 0; code < rows.class_names.size(); ++code)
      values.push_back(static_cast<double>(code));
    return distinct_keys(values);
  };
  add_gp(*specified, {rows.names, seen, distinct_targets, z, std::max<Index>(1, rows.outputs.cols)}, random);
  require_possible_targets(rows);
  if (likelihood_->takes_raw_targets()) {
    forget_rows();
    data_ = upload(rows_arena_, standardised(expanded.x(), rows));
  }

  for (const auto& [name, setting] : options.parameters) parameters_.change(parameters_.find(name), setting);
  for (const Parameters::Entry& entry : parameters_.entries()) {
    if (prior_weight_ + pooling_ == 0) break;
    parameters_.backend().map(starts_.emplace_back(arena_.allocate(entry.shape, options.dtype)),
                              Formula::copy, {parameters_.part_of(parameters_.values(), entry.parameter)});
  }
}

Regressor::~Regressor() = default;

void Regressor::require_possible_targets(const Observations& rows) const {
  require<OptionError>(rows.class_names.empty() || likelihood_->has_labels(),
                       "the target is a class, so its `likelihood` must be bernoulli or softmax");
  require<OptionError>(
      rows.noise_variances.empty() || !likelihood_->takes_raw_targets() || likelihood_->name().empty(),
      "known noise adds to a target's own, which the {} likelihood does not have", likelihood_->name());
  for (Index i = 0; i < rows.x.rows; ++i) {
    const std::string_view objection = likelihood_->objection_to(rows.y[i]);
    require(
        objection.empty(), "for the {} likelihood each target {}, but one is {}{}", likelihood_->name(),
        objection, rows.y[i],
        rows.row_numbers.empty() || objection.empty() ? "" : fmt::format(", in row {}", rows.row_numbers[i]));
  }
}

void Regressor::find_scalers(MatrixView x, Scaler targets) {
  for (Index j = 0; j < x.cols; ++j) {
    const std::vector<double> values = ranks_.gather(x.column(j));
    const MatrixView all{values.data(), std::ssize(values), x.cols, 1,
                         0};  // under its own number, for messages
    // Only a plain number's scale is arbitrary, and two values are the same however they are bent.
    const bool bends = form_.warp && form_.expansion.role_of(j) == Expansion::Role::number &&
                       distinct_keys(values).size() > 2;
    if (form_.warp && !bends) form_.unbent.push_back(j);
    Scaler found = bends ? Scaler::robust(all, j) : Scaler::of(all, j);
    if (form_.expansion.is_coordinate(j) && found.scale > 0) found.scale = 1;
    // Centred anyway, or large offsets would drown the differences.
    form_.inputs.push_back(form_.standardise.inputs ? found : without_rescaling(found.centre, found));
  }
  form_.target = form_.standardise.target ? Scaler{targets.centre, targets.scale > 0 ? targets.scale : 1}
                                          : without_rescaling(0, targets);
}

void Regressor::add_features(const FeaturesRecipe& own, Random& random) {
  const Index inputs = std::ssize(form_.inputs);
  if (form_.warp) features_.push_back(std::make_unique<Warp>(parameters_, inputs, form_.unbent));
  features_.push_back(own ? own(parameters_, inputs, random)
                          : std::make_unique<Mlp>(parameters_, inputs, form_.network, random));
  require<OptionError>(features_.back() != nullptr, "the features' recipe made no features");
}

void Regressor::add_gp(const Specification& specification, Start start, Random& random) {
  const auto kernel_inputs = [&] {
    const Scaler y = start.targets;
    const double variance = y.scale * y.scale + (form_.mean == Mean::zero ? y.centre * y.centre : 0);
    // The unit is kept within a double's range. Beyond it the model still works, but its variances cannot be
    // given in the data's units.
    KernelInputs inputs{.variance_unit = std::clamp(form_.target.scale * form_.target.scale, 1e-290, 1e290),
                        .mean = y.centre,
                        .variance = variance > 0 ? variance : 1,
                        .are_features = has_network()};
    for (Index j = 0; j < std::ssize(form_.spreads); ++j) {
      KernelInputs::Column& column = inputs.columns.emplace_back(KernelInputs::Column{form_.spreads[j]});
      if (has_network()) continue;
      const Scaler input = form_.inputs[j];
      const Expansion& expansion = form_.expansion;
      const Index source = expansion.input_of(j);
      column = {form_.spreads[j],
                input.centre,
                input.scale > 0 ? input.scale : 1,
                form_.standardise.inputs ? 0 : -input.centre,
                start.names.empty() ? "" : start.names[source],
                j > 0 && expansion.input_of(j - 1) == source,
                expansion.joins_previous(j),
                expansion.role_of(j) == Expansion::Role::indicator};
    }
    return inputs;
  };
  KernelInputs inputs = kernel_inputs();
  const Index features = std::ssize(inputs.columns);
  likelihood_ = specification.likelihood(
      parameters_, {features, form_.target, inputs.variance, inputs.variance_unit, form_.noise_head,
                    start.distinct_targets, &random, start.outputs});
  require<OptionError>(likelihood_ != nullptr, "the likelihood's recipe made no likelihood");
  const auto is_of_head = [](const Parameters::Entry& entry) { return entry.name.starts_with("noise.head"); };
  require<OptionError>(
      !form_.noise_head || std::ranges::any_of(parameters_.entries(), is_of_head),
      "this likelihood has no noise head; leave it out, and let the likelihood read `rows.z`");
  if (likelihood_->takes_raw_targets()) {
    const Scaler raw{form_.target.restore(start.targets.centre), form_.target.scale * start.targets.scale};
    form_.target = {};
    start.targets = start.sample.rows > 0 && likelihood_->latents() == 1
                        ? latent_start(*likelihood_, parameters_, features, raw)
                        : Scaler();
    inputs = kernel_inputs();
  }
  inputs.latents = likelihood_->latents();
  prior_ = std::make_unique<Prior>(parameters_, specification.kernel, form_.mean, inputs, form_.target);
  inference_->add_parameters(parameters_, inputs, start.sample, random);

  Tape tape(parameters_, Tape::Mode::prediction);
  has_gaussian_noise_ = static_cast<bool>(likelihood_->gaussian_noise(tape.constant(0, {1, features})));
  require<OptionError>(has_gaussian_noise_ || !inference_->needs_rows(),
                       "{} needs Gaussian noise; for classes, several outputs or another likelihood, use "
                       "svgp, ne-svgp or auto",
                       name_of(form_.preset));
}

Index Regressor::numbers_per_row() const {
  constexpr Index in_a_quadrature = 200;
  const Index quadratures = has_gaussian_noise_ ? 0 : std::max<Index>(2, std::ssize(likelihood_->classes()));
  return tapegp::numbers_per_row(std::ssize(form_.inputs), form_.warp, form_.network) +
         quadratures * in_a_quadrature;
}

Var Regressor::features(Var inputs) const {
  Var z = inputs;
  for (const auto& step : features_) z = (*step)(z);
  require(z.rows() == inputs.rows() && z.shape().batch == inputs.shape().batch && z.cols() > 0 &&
              (form_.spreads.empty() || z.cols() == std::ssize(form_.spreads)),
          "the features of {} inputs are {}; they need a row for each, and always the same columns",
          inputs.shape(), z.shape());
  return z;
}

void Regressor::forget_rows() {
  data_ = {};
  rows_arena_ = Arena(parameters_.backend());
}

Objective Regressor::objective(std::optional<RowIndices> blocks, const Ranks& sharing) const {
  const Ranks& ranks = blocks ? sharing : ranks_;
  const Index own = blocks ? blocks->indices.size() : data_.x.rows();
  const Index count = ranks.total(own);
  const auto loss = [this, count, blocks](const Batch& batch) {
    const Var misfit =
        inference_->loss(*prior_, *likelihood_, rows_of(data_, blocks ? Batch{batch.tape, blocks} : batch),
                         count, batch.jitter);
    return starts_.empty() ? misfit : misfit + penalty(batch.tape) / static_cast<double>(count);
  };
  // Inducing points carry no noise, so their covariance always needs some jitter.
  const double jitter = inference_->needs_rows() ? 0 : small_jitter(parameters_.dtype());
  return {.loss = loss,
          .rows = own,
          .jitter = jitter,
          .replayable = true,
          .natural_step = inference_->natural_step(count, has_gaussian_noise_),
          .ranks = ranks};
}

Var Regressor::penalty(Tape& tape) const {
  Var total = tape.constant(0);
  for (const Parameters::Entry& entry : parameters_.entries()) {
    if (entry.frozen) continue;
    const Var value = tape(entry.parameter);
    const Var moved =
        (entry.options.positive ? log(value) : value) - tape.constant(starts_[entry.parameter.index]);
    total = total + prior_weight_ * sum_of_squares(moved);
    if (pooling_ == 0 || !entry.options.is_per_input) continue;
    // A Student-t prior: its pull fades, so that an input whose rows prove it different can leave the others.
    total = total + pooling_ * sum(log1p(square(moved - mean(moved))));
  }
  return total;
}

Var Regressor::inputs(Tape& tape, MatrixView x) const {
  return tape.constant(tape.arena().copy_of(standardise(form_.expansion(x).x(), form_.inputs),
                                            {x.rows, std::ssize(form_.inputs)}, tape.dtype()));
}

StandardRows Regressor::standardised(const Observations& observations) const {
  return standardised(form_.expansion(observations.x).x(), observations);
}

StandardRows Regressor::standardised(MatrixView x, const Observations& observations) const {
  StandardRows rows{standardise(x, form_.inputs),
                    standardise(row_major(observations.y, 1), {&form_.target, 1})};
  for (const double variance : observations.noise_variances)
    rows.known_noise.push_back(variance / form_.target.scale / form_.target.scale);
  if (observations.outputs.cols == 0) return rows;
  rows.y = columns_of(observations.outputs);
  if (std::ranges::none_of(rows.y, [](double y) { return std::isnan(y); })) return rows;
  for (double& y : rows.y) {
    rows.present.push_back(std::isnan(y) ? 0 : 1);
    if (std::isnan(y)) y = 0;
  }
  return rows;
}

Regressor::Data Regressor::upload(Arena& arena, const StandardRows& rows) const {
  const Index count = std::ssize(rows.x) / std::ssize(form_.inputs);
  const Index outputs = likelihood_ ? likelihood_->outputs() : std::ssize(rows.y) / count;
  require(std::ssize(rows.x) == count * std::ssize(form_.inputs) && std::ssize(rows.y) == count * outputs,
          "the rows do not fit the model");
  const auto copy = [&](std::span<const double> values, Index columns) {
    return values.empty() ? Tensor() : arena.copy_of(values, {count, columns}, parameters_.dtype());
  };
  return {copy(rows.x, std::ssize(form_.inputs)), copy(rows.y, outputs), copy(rows.known_noise, 1),
          copy(rows.present, outputs)};
}

Rows Regressor::rows_of(const Data& data, const Batch& batch) const {
  return {features(batch.take(data.x)), batch.take(data.y),
          data.known_noise ? batch.take(data.known_noise) : Var(),
          data.present ? batch.take(data.present) : Var()};
}

}  // namespace tapegp
