#include <algorithm>
#include <numeric>

#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/inducing.hpp>
#include <tapegp/models/kernel_parser.hpp>
#include <tapegp/models/records.hpp>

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

std::vector<double> distinct_values(std::span<const double> y) {
  std::vector<double> values(y.begin(), y.end());
  sort_ascending(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

Index count_values(const RegressorRecord& record) {
  Index count = 0;
  for (const auto& [name, values] : record.parameters) count += std::ssize(values);
  return count;
}

}  // namespace

Regressor::Regressor(const Observations& rows, const ModelOptions& options)
    : options_(options),
      parameters_(open_backend(options.device, options.threads), options.dtype),
      arena_(parameters_.backend()),
      rows_arena_(parameters_.backend()) {
  const MatrixView x = rows.x;
  require_labelled_rows(x, rows.y, "training");
  require<OptionError>(options.inducing > 0, "inducing is {}; it must be at least 1", options.inducing);
  require(rows.names.empty() || std::ssize(rows.names) == x.cols, "there are {} input columns, but {} names",
          x.cols, rows.names.size());
  require<OptionError>(options.model != ModelKind::automatic,
                       "a Regressor is of one model; `train` chooses among them");
  require<OptionError>(options.prior_weight >= 0, "the prior's weight is {}; it cannot be negative",
                       options.prior_weight);
  if (!options.kernel) options_.kernel = is_local(options.model) ? smooth_and_rough() : rbf();
  options_.training = {};  // its callback may refer to what the caller is about to destroy
  if (!is_sparse(options.model)) options_.ranks = {};
  const Ranks& ranks = options_.ranks;
  const std::vector<double> y = ranks.gather(rows.y);
  for (Index j = 0; j < x.cols; ++j) {
    const std::vector<double> values = ranks.gather(x.column(j));
    const MatrixView all{values.data(), std::ssize(values), x.cols, 1,
                         0};  // under its own number, for messages
    const Scaler found = options.warp ? Scaler::robust(all, j) : Scaler::of(all, j);
    // Centred anyway, or large offsets would drown the differences.
    inputs_.push_back(options.standardise.inputs ? found : without_rescaling(found.centre, found));
  }
  const Scaler found = Scaler::of(row_major(y, 1));
  target_ = options.standardise.target ? Scaler{found.centre, found.scale > 0 ? found.scale : 1}
                                       : without_rescaling(0, found);
  data_ = upload(rows_arena_, standardised(rows));
  if (options.ordinal) classes_ = distinct_values(y);

  Random random(options.seed, Random::Purpose::initialisation);
  add_features(random);
  const Index sampled =
      std::min(std::ssize(y), std::max<Index>(1024, 8 * std::min(std::ssize(y), options.inducing)));
  const std::vector<double> sample = sample_features(*this, data_.x, sampled, ranks, random);
  const MatrixView z = column_major(sample, std::ssize(sample) / sampled);
  // A fresh network's features are bunched together, and spread out within its first steps.
  for (Index j = 0; j < z.cols; ++j) spreads_.push_back((has_network() ? 3 : 1) * Scaler::of(z, j).scale);
  const Scaler seen{(found.centre - target_.centre) / target_.scale, found.scale / target_.scale};
  add_gp(
      rows.names, seen,
      is_sparse(options.model) ? choose_inducing_points(z, options.inducing, random) : std::vector<double>(),
      random);
  for (const auto& [name, setting] : options.parameters) parameters_.change(parameters_.find(name), setting);
  for (const Parameters::Entry& entry : parameters_.entries()) {
    if (options.prior_weight == 0) break;
    parameters_.backend().map(starts_.emplace_back(arena_.allocate(entry.shape, options.dtype)),
                              Formula::copy, {parameters_.part_of(parameters_.values(), entry.parameter)});
  }
}

// A record may come from a damaged file, so nothing larger than its own values is allocated.
Regressor::Regressor(const RegressorRecord& record, const LoadOptions& options)
    : options_{.model = record.model,
               .kernel = options.kernel,
               .mean = record.mean,
               .mlp = record.mlp,
               .inducing = record.inducing,
               .warp = record.warp,
               .noise = {.head = record.noise_head},
               .local = {.neighbours = record.neighbours, .leaf_size = record.leaf_size},
               .standardise = record.standardise,
               .dtype = record.dtype,
               .ordinal = !record.classes.empty()},
      parameters_(open_backend(options.device, options.threads), record.dtype, count_values(record)),
      arena_(parameters_.backend()),
      rows_arena_(parameters_.backend()),
      inputs_(record.inputs),
      target_(record.target),
      spreads_(record.spreads),
      classes_(record.classes) {
  require<OptionError>(!record.kernel.empty() || options.kernel,
                       "the model has a kernel of its maker's own; give its recipe in LoadOptions");
  if (!record.kernel.empty()) options_.kernel = parse_kernel(record.kernel);
  Random unused(0);
  add_features(unused);
  const Index features = has_network() ? record.mlp.widths.back() : std::ssize(inputs_);
  require(!inputs_.empty() && std::ssize(spreads_) == features && target_.scale > 0,
          "the scalers do not fit the model");
  require(is_sparse(record.model)
              ? record.inducing > 0
              : record.model != ModelKind::automatic && record.inducing == 0 && !record.rows.y.empty() &&
                    record.neighbours > 0 && record.leaf_size > 0,
          "the rows do not fit the model");
  parameters_.require_room({record.inducing, features});
  parameters_.require_room({record.inducing, record.inducing});
  add_gp({}, {}, std::vector<double>(record.inducing * features), unused);
  require(record.parameters.size() == parameters_.entries().size(), "the parameters do not fit the kernel");
  for (const auto& [name, values] : record.parameters)
    write(parameters_.backend(), parameters_.part_of(parameters_.values(), parameters_.find(name)), values);
  data_ = upload(rows_arena_, record.rows);
}

void Regressor::add_features(Random& random) {
  if (options_.warp) warp_.emplace(parameters_, std::ssize(inputs_));
  features_ = std::make_unique<Mlp>(parameters_, std::ssize(inputs_),
                                    has_network() ? options_.mlp : MlpOptions{{}}, random);
}

void Regressor::add_gp(std::span<const std::string> names, Scaler targets,
                       std::span<const double> inducing_points, Random& random) {
  const double variance =
      targets.scale * targets.scale + (options_.mean == Mean::zero ? targets.centre * targets.centre : 0);
  // The unit is kept within a double's range. Beyond it the model still works, but its variances cannot be
  // given in the data's units.
  KernelInputs inputs{.variance_unit = std::clamp(target_.scale * target_.scale, 1e-290, 1e290),
                      .mean = targets.centre,
                      .variance = variance > 0 ? variance : 1,
                      .are_features = has_network()};
  for (std::size_t j = 0; j < spreads_.size(); ++j) {
    KernelInputs::Column& column = inputs.columns.emplace_back(KernelInputs::Column{spreads_[j]});
    if (has_network()) continue;
    column = {spreads_[j], inputs_[j].centre, inputs_[j].scale > 0 ? inputs_[j].scale : 1,
              options_.standardise.inputs ? 0 : -inputs_[j].centre, names.empty() ? "" : names[j]};
  }
  prior_ = std::make_unique<Prior>(parameters_, options_.kernel, options_.mean, inputs, target_);
  options_.inducing = std::ssize(inducing_points) / std::ssize(spreads_);
  if (options_.noise.head) prior_->add_noise_head(parameters_, std::ssize(spreads_), random);
  if (options_.ordinal) {
    constexpr std::size_t most_classes = 100;
    require<OptionError>(is_sparse(options_.model) && !options_.noise.local_scale,
                         "ordinal targets need svgp, ne-svgp or auto, and no local scale");
    require(classes_.size() >= 2 && classes_.size() <= most_classes,
            "an ordinal target needs from 2 to {} classes, but the training rows have {} values",
            most_classes, classes_.size());
    prior_->add_classes(parameters_, standardise(row_major(classes_, 1), {&target_, 1}));
  }
  if (!is_sparse(options_.model)) {
    inference_ = std::make_unique<ExactInference>();
  } else {
    inference_ = std::make_unique<VariationalInference>(
        parameters_, row_major(inducing_points, std::ssize(spreads_)), inputs);
  }
}

RegressorRecord Regressor::record() const {
  const auto values = [&](const Tensor& tensor) { return read(parameters_.backend(), tensor); };
  RegressorRecord record{options_.model,
                         prior_->kernel().expression({}),
                         options_.mean,
                         options_.mlp,
                         options_.inducing,
                         options_.warp,
                         options_.noise.head,
                         options_.local.neighbours,
                         options_.local.leaf_size,
                         options_.standardise,
                         options_.dtype,
                         inputs_,
                         target_,
                         spreads_,
                         classes_};
  if (!record.kernel.empty()) parse_kernel(record.kernel);  // throws now if it could not be loaded
  for (const Parameters::Entry& entry : parameters_.entries())
    record.parameters[entry.name] = values(parameters_.part_of(parameters_.values(), entry.parameter));
  if (!is_sparse(options_.model)) record.rows = {values(data_.x), values(data_.y), values(data_.known_noise)};
  return record;
}

void Regressor::forget_rows() {
  data_ = {};
  rows_arena_ = Arena(parameters_.backend());
}

Objective Regressor::objective(std::optional<RowIndices> blocks, const Ranks& sharing) const {
  const Ranks& ranks = blocks ? sharing : options_.ranks;
  const Index own = blocks ? blocks->indices.size() : data_.x.rows();
  const Index count = ranks.total(own);
  const auto loss = [this, count, blocks](const Batch& batch) {
    const Var misfit = inference_->loss(*prior_, rows_of(data_, blocks ? Batch{batch.tape, blocks} : batch),
                                        count, batch.jitter);
    return starts_.empty() ? misfit
                           : misfit + options_.prior_weight / static_cast<double>(count) *
                                          squared_distance_from_start(batch.tape);
  };
  // Inducing points carry no noise, so their covariance always needs some jitter.
  const double jitter = is_sparse(options_.model) ? small_jitter(options_.dtype) : 0;
  return {.loss = loss,
          .rows = own,
          .jitter = jitter,
          .replayable = true,
          .natural_step = inference_->natural_step(count),
          .ranks = ranks};
}

Var Regressor::squared_distance_from_start(Tape& tape) const {
  Var total = tape.constant(0);
  for (const Parameters::Entry& entry : parameters_.entries()) {
    if (entry.frozen) continue;
    const Var value = tape(entry.parameter);
    total = total + sum_of_squares((entry.options.positive ? log(value) : value) -
                                   tape.constant(starts_[entry.parameter.index]));
  }
  return total;
}

Var Regressor::inputs(Tape& tape, MatrixView x) const {
  return tape.constant(tape.arena().copy_of(standardise(x, inputs_), {x.rows, x.cols}, tape.dtype()));
}

StandardRows Regressor::standardised(const Observations& observations) const {
  const std::span<const double> noise = observations.noise_variances;
  StandardRows rows{standardise(observations.x, inputs_),
                    standardise(row_major(observations.y, 1), {&target_, 1})};
  require(noise.empty() || noise.size() == rows.y.size(), "there are {} targets, but {} noise variances",
          rows.y.size(), noise.size());
  for (const double variance : noise) {
    require(variance >= 0 && std::isfinite(variance),
            "the noise variance of row {} is {}; it must be finite, and not negative",
            rows.known_noise.size() + 1, variance);
    rows.known_noise.push_back(variance / target_.scale / target_.scale);
  }
  return rows;
}

Regressor::Data Regressor::upload(Arena& arena, const StandardRows& rows) const {
  const Index count = std::ssize(rows.y);
  require(rows.x.size() == rows.y.size() * inputs_.size(), "the rows do not fit the model");
  const auto copy = [&](std::span<const double> values, Index columns) {
    return values.empty() ? Tensor() : arena.copy_of(values, {count, columns}, parameters_.dtype());
  };
  return {copy(rows.x, std::ssize(inputs_)), copy(rows.y, 1), copy(rows.known_noise, 1)};
}

Rows Regressor::rows_of(const Data& data, const Batch& batch) const {
  return {features(batch.take(data.x)), batch.take(data.y),
          data.known_noise ? batch.take(data.known_noise) : Var()};
}

}  // namespace tapegp
