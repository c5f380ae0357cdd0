// Training one GP.
#include <algorithm>

#include <tapegp/data/partition.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/composites/locally_scaled.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>
#include <tapegp/models/gp/train.hpp>
#include <tapegp/models/inference/neighbourhood.hpp>
#include <tapegp/models/presets.hpp>

namespace tapegp {
namespace {

/// How many blocks the rows are cut into for training; 1 if they are not.
Index blocks_for(Index rows, const Specification& gp) {
  return gp.block_size == 0 ? 1 : ceil_div(rows, gp.block_size);
}

/// Fills in what the options leave to the model.
TrainingOptions training_for(Index rows, const Specification& gp, TrainingOptions training) {
  constexpr Index usual_batch = 256;
  const bool whole =
      training.method == Method::lbfgs || rows <= gp.most_rows_at_once || blocks_for(rows, gp) > 1;
  const Index batch = rows_per_step(rows, training.batch_size.value_or(whole ? 0 : usual_batch));
  training.batch_size = batch;
  training.method = training.method.value_or(batch == rows ? gp.on_all_rows : gp.on_batches);
  return training;
}

/// This rank's share of some blocks of rows that lie close together under the present parameters.
RowIndices choose_blocks(const Regressor& regressor, Index blocks, Index wanted, const Ranks& ranks,
                         Arena& arena, Random& random) {
  Tape tape(regressor.parameters(), Tape::Mode::prediction);
  const Var z = regressor.training_rows(tape).z;
  const Index size = z.rows() / blocks;
  const std::vector<double> metric = kernel_metric(regressor.prior(), z, size / 4);
  std::vector<Index> order = random.permutation(blocks);
  order.resize(wanted);
  const auto [first, count] = ranks.share_of(std::ssize(order));
  const std::vector<double> points = z.read();
  return row_indices(
      arena,
      compact_blocks(column_major(points, z.cols()), metric, blocks, std::span(order).subspan(first, count)),
      count);
}

/// The first blocks are cut before the lengthscales are known, so they are cut again after a third of the
/// epochs.
TrainingSummary train_on_blocks(Regressor& regressor, Index blocks, Index used,
                                const TrainingOptions& training, const ModelOptions& options) {
  const Ranks ranks = used >= options.ranks.size() ? options.ranks : Ranks();
  Arena arena(regressor.parameters().backend());
  Random random(options.seed, Random::Purpose::split);
  TrainingSummary summary;
  for (const int last_epoch : {training.epochs / 3, training.epochs}) {
    if (summary.stop_reason == StopReason::cancelled) break;
    const std::vector<double> earlier = summary.losses;
    const int done = summary.epochs();
    TrainingOptions round = training;
    round.epochs = last_epoch - done;
    round.batch_size = 0;
    if (training.progress)
      round.progress = [&](const Progress& p) {
        return training.progress({done + p.epoch, training.epochs, p.loss, p.seconds_per_epoch});
      };
    const RowIndices rows = choose_blocks(regressor, blocks, used, ranks, arena, random);
    summary = minimise(regressor.parameters(), regressor.objective(rows, ranks), round, options.seed);
    summary.losses.insert(summary.losses.begin(), earlier.begin(), earlier.end());
    summary.batch_size = rows.indices.rows();
    summary.blocks = used;
  }
  return summary;
}

/// What shapes a loss, beside the parameters and the training options, which `minimise` adds.
void note_problem(Checkpoint& checkpoint, const Observations& rows, const Regressor& regressor,
                  const ModelOptions& o) {
  for (const MatrixView numbers : {rows.x, row_major(rows.y, 1), row_major(rows.noise_variances, 1)})
    checkpoint.depend_on(numbers);
  checkpoint.depend_on(fmt::format(
      "{} {} {} {} {} {} {} {} {} {} {} {}", static_cast<int>(o.device), name_of(o.model),
      regressor.prior().kernel().expression({}), o.mlp.activation ? static_cast<int>(*o.mlp.activation) : -1,
      o.mlp.dropout.value_or(-1), o.prior_weight.value_or(0), o.pooling.value_or(0), o.standardise.inputs,
      o.standardise.target, o.local.block_size.value_or(-1), o.local.blocks.value_or(0),
      regressor.likelihood().name()));
}

}  // namespace

void require_trainable(Index rows, Index columns, const ModelOptions& options) {
  validate(options.training);
  require<OptionError>(options.local.block_size.value_or(0) >= 0, "the block size must be at least 0");
  const Preset preset = preset_of(options);
  if (!preset.gp) return;  // it chooses what fits
  const Specification& gp = *preset.gp;
  const std::unique_ptr<Inference> inference = gp.inference(gp.sizes);
  const Index blocks = blocks_for(rows, gp);
  const bool batch_is_its_own = preset.train == &train_gp;  // in a tree it is the trend's
  require<OptionError>(blocks == 1 || (inference->needs_rows() &&
                                       (!batch_is_its_own || options.training.batch_size.value_or(0) == 0)),
                       "training on blocks is not for the SVGPs, and takes no batch size; leave one out, or "
                       "make the block size 0");
  require<OptionError>(options.training.method != Method::natural || inference->natural_step(rows, true),
                       "natural gradients are for svgp and ne-svgp, not {}", name_of(options.model));
  require<OptionError>(
      gp.network.widths.empty() || options.training.method != Method::lbfgs || gp.network.dropout == 0,
      "L-BFGS would fit one dropout mask alone; make the dropout 0, or use adam");

  const auto n = static_cast<double>(rows);
  const auto batch = static_cast<double>(
      blocks > 1 ? rows / blocks : training_for(rows, gp, options.training).batch_size.value_or(0));
  const auto features = static_cast<double>(numbers_per_row(columns, options.warp, gp.network));
  const double numbers =
      n * static_cast<double>(columns + 2) + 2 * batch * features +
      inference->numbers_held(n, features, batch, static_cast<double>(std::min(blocks, gp.most_blocks)));
  require_memory(open_backend(options.device, options.threads),
                 numbers * static_cast<double>(size_of(options.dtype)),
                 fmt::format("{} on {} rows", name_of(options.model), rows),
                 "use auto, local-gp or an SVGP, f32, or fewer rows; or fewer inducing points, or smaller "
                 "batches, blocks or leaves");
}

Model train_gp(const Observations& own, const ModelOptions& options) {
  const Specification specified = preset_of(options).gp.value_or(Specification());
  // An SVGP needs only gradients from the other ranks. The rest hold every row.
  const bool needs_rows = specified.inference(specified.sizes)->needs_rows();
  const Ranks sharing = needs_rows ? Ranks() : options.ranks;
  const bool gathers = sharing.size() < options.ranks.size();
  const Dataset everyone = gathers ? gathered(own, options.ranks) : Dataset();
  const Observations rows = gathers ? everyone.view() : own;
  const auto regressor = std::make_shared<Regressor>(rows, options);
  require<OptionError>(!options.noise.local_scale || regressor->likelihood().classes().empty(),
                       "a local scale changes the sd, which sets of classes do not use; leave it out");
  ModelSummary summary{.device = options.device, .rows = sharing.total(rows.x.rows)};
  for (Index j = 0; j < rows.x.cols; ++j) {
    const Extent extent = rows.kind(j) == ColumnKind::category ? Extent::everything() : Extent::of(rows.x, j);
    summary.extents.push_back(
        Extent::of(row_major(sharing.gather(std::vector{extent.lowest, extent.highest}), 1)));
  }
  TrainingOptions training = training_for(summary.rows, specified, options.training);
  if (!options.ranks.alone()) {  // they must stop together even where they share no gradient
    training.progress = [&](const Progress& p) {
      return !options.ranks.any(options.training.progress && !options.training.progress(p));
    };
  }
  if (training.checkpoint) note_problem(*training.checkpoint, rows, *regressor, options);
  const Index blocks = blocks_for(summary.rows, specified);
  summary.training =
      blocks > 1
          ? train_on_blocks(*regressor, blocks, std::min(blocks, specified.most_blocks), training, options)
          : minimise(regressor->parameters(), regressor->objective(), training, options.seed);
  summary.jitter = summary.training.jitter;
  if (!needs_rows) regressor->forget_rows();

  const auto gp = regressor->inference().condition({regressor, summary, options.threads});
  if (!options.noise.local_scale) return {gp, gp->summary};
  // An SVGP has too few parameters to lean much on any one row.
  const Prediction p = needs_rows ? gp->leave_out_last(rows.x.rows, options.threads)
                                  : gathered(gp->predict(rows.x, options.threads), sharing);
  return {std::make_shared<LocallyScaled>(gp, gathered(rows, sharing).view(), p, options), gp->summary};
}

}  // namespace tapegp
