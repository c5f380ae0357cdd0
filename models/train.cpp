// From rows and options to a trained model.
#include <algorithm>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/conditioned.hpp>
#include <tapegp/models/neighbourhood.hpp>
#include <tapegp/models/sample.hpp>

namespace tapegp {
namespace {

/// How many blocks the rows are cut into for training; 1 if they are not.
Index blocks_for(Index rows, const ModelOptions& options) {
  const Index size = options.local.block_size.value_or(is_local(options.model) ? 256 : 0);
  return size == 0 ? 1 : ceil_div(rows, size);
}

/// Fills in what the options leave to the model.
TrainingOptions training_for(Index rows, const ModelOptions& options) {
  TrainingOptions training = options.training;
  const bool plain = !is_neural(options.model) && !is_sparse(options.model);
  // A step of an exact GP costs rows³, and on large sets many small steps learn more than a few whole ones.
  // L-BFGS needs fewer whole steps than Adam, so pays for longer.
  const Index most_rows_at_once = plain ? 4096 : options.model == ModelKind::ne_gp ? 1024 : 0;
  const bool whole =
      training.method == Method::lbfgs || rows <= most_rows_at_once || blocks_for(rows, options) > 1;
  const Index batch = rows_per_step(rows, training.batch_size.value_or(whole ? 0 : 256));
  const Method usual = plain && batch == rows             ? Method::lbfgs
                       : options.model == ModelKind::svgp ? Method::natural
                                                          : Method::adam;
  training.batch_size = batch;
  training.method = training.method.value_or(usual);
  return training;
}

/// This rank's share of some blocks of rows that lie close together under the present parameters.
RowIndices choose_blocks(const Regressor& regressor, Index blocks, const Ranks& ranks, Arena& arena,
                         Random& random) {
  Tape tape(regressor.parameters(), Tape::Mode::prediction);
  const Var z = regressor.training_rows(tape).z;
  const Index size = z.rows() / blocks;
  const std::vector<double> metric = kernel_metric(regressor.prior(), z, size / 4);
  std::vector<Index> order = random.permutation(blocks);
  order.resize(std::min(blocks, regressor.options().local.blocks));
  const auto [first, count] = ranks.share_of(std::ssize(order));
  const std::vector<double> points = z.read();
  return row_indices(
      arena,
      compact_blocks(column_major(points, z.cols()), metric, blocks, std::span(order).subspan(first, count)),
      count);
}

/// The first blocks are cut before the lengthscales are known, so they are cut again after a third of the
/// epochs.
TrainingSummary train_on_blocks(Regressor& regressor, Index blocks, const TrainingOptions& training,
                                const ModelOptions& options) {
  const Index used = std::min(blocks, options.local.blocks);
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
    const RowIndices rows = choose_blocks(regressor, blocks, ranks, arena, random);
    summary = minimise(regressor.parameters(), regressor.objective(rows, ranks), round, options.seed);
    summary.losses.insert(summary.losses.begin(), earlier.begin(), earlier.end());
    summary.batch_size = rows.indices.rows();
    summary.blocks = used;
  }
  return summary;
}

/// What shapes a loss, beside the parameters and the training options, which `minimise` adds.
void note_problem(Checkpoint& checkpoint, const Observations& rows, const Regressor& regressor) {
  const ModelOptions& o = regressor.options();
  for (const MatrixView numbers : {rows.x, row_major(rows.y, 1), row_major(rows.noise_variances, 1)})
    checkpoint.depend_on(numbers);
  checkpoint.depend_on(fmt::format("{} {} {} {} {} {} {} {} {} {} {}", static_cast<int>(o.device),
                                   name_of(o.model), regressor.prior().kernel().expression({}),
                                   static_cast<int>(o.mlp.activation), o.mlp.dropout, o.prior_weight,
                                   o.standardise.inputs, o.standardise.target,
                                   o.local.block_size.value_or(-1), o.local.blocks, o.ordinal));
}

}  // namespace

void require_trainable(Index rows, Index columns, const ModelOptions& options) {
  validate(options.training);
  if (options.model == ModelKind::automatic) return;  // it chooses what fits
  const LocalOptions& local = options.local;
  require<OptionError>(
      local.neighbours > 0 && local.blocks > 0 && local.leaf_size > 0 && local.block_size.value_or(0) >= 0,
      "the leaf size and the counts of neighbours and blocks must be at least 1, and the block size at least "
      "0");
  require<OptionError>(
      options.model != ModelKind::tree_gp || (!options.noise.local_scale && !options.ordinal),
      "tree-gp takes no local scale and no ordinal target; auto can");
  const bool sparse = is_sparse(options.model);
  const bool on_blocks = blocks_for(rows, options) > 1;
  require<OptionError>(!on_blocks || options.model == ModelKind::tree_gp ||
                           (!sparse && options.training.batch_size.value_or(0) == 0),
                       "training on blocks is not for the SVGPs, and takes no batch size; leave one out, or "
                       "make the block size 0");
  require<OptionError>(sparse || options.training.method != Method::natural,
                       "natural gradients are for svgp and ne-svgp, not {}", name_of(options.model));
  require<OptionError>(
      !is_neural(options.model) || options.training.method != Method::lbfgs || options.mlp.dropout == 0,
      "L-BFGS would fit one dropout mask alone; make the dropout 0, or use adam");
  const auto n = static_cast<double>(rows);
  const auto batch = static_cast<double>(on_blocks ? rows / blocks_for(rows, options)
                                                   : training_for(rows, options).batch_size.value_or(0));
  const auto m = static_cast<double>(std::min(rows, options.inducing));
  const auto leaf = static_cast<double>(std::min(rows, local.leaf_size));
  const auto features = static_cast<double>(numbers_per_row(columns, options));
  const double step =
      sparse ? 26 * m * m + 5 * batch * m
             : batch * batch * static_cast<double>(std::min(blocks_for(rows, options), local.blocks));
  const double numbers = n * static_cast<double>(columns + 2) + 2 * batch * features +
                         std::max({step, is_exact(options.model) ? n * (n + features) : 0,
                                   options.model == ModelKind::tree_gp ? 72 * leaf * leaf : 0});
  require_memory(open_backend(options.device, options.threads),
                 numbers * static_cast<double>(size_of(options.dtype)),
                 fmt::format("{} on {} rows", name_of(options.model), rows),
                 is_exact(options.model) ? "use auto, local-gp or an SVGP, f32, or fewer rows"
                                         : "use fewer inducing points, or smaller batches, blocks or leaves");
}

Model::State::Member train_member(const Observations& own, const ModelOptions& options) {
  // An SVGP needs only gradients from the other ranks. The rest hold every row.
  const Ranks sharing = is_sparse(options.model) ? options.ranks : Ranks();
  const std::unique_ptr<Sample> everyone =
      sharing.size() < options.ranks.size() ? std::make_unique<Sample>(own, options.ranks) : nullptr;
  const Observations rows = everyone ? everyone->all() : own;
  const auto regressor = std::make_shared<Regressor>(rows, options);
  ModelSummary summary{.device = options.device, .rows = sharing.total(rows.x.rows)};
  for (Index j = 0; j < rows.x.cols; ++j) {
    const Extent extent = Extent::of(rows.x, j);
    summary.extents.push_back(
        Extent::of(row_major(sharing.gather(std::vector{extent.lowest, extent.highest}), 1)));
  }
  TrainingOptions training = training_for(summary.rows, options);
  if (!options.ranks.alone()) {  // they must stop together even where they share no gradient
    training.progress = [&](const Progress& p) {
      return !options.ranks.any(options.training.progress && !options.training.progress(p));
    };
  }
  if (training.checkpoint) note_problem(*training.checkpoint, rows, *regressor);
  const Index blocks = blocks_for(summary.rows, options);
  summary.training = blocks > 1
                         ? train_on_blocks(*regressor, blocks, training, options)
                         : minimise(regressor->parameters(), regressor->objective(), training, options.seed);
  if (is_sparse(options.model)) regressor->forget_rows();

  Model::State::Member member{condition(regressor, summary, options.threads)};
  if (!options.noise.local_scale) return member;
  // An SVGP has too few parameters to lean much on any one row.
  const Prediction p = is_sparse(options.model)
                           ? gathered(member.gp->predict(rows.x, options.threads), sharing)
                           : member.gp->leave_out_last(rows.x.rows, options.threads);
  member.scale = std::make_shared<LocalScale>(
      row_major(sharing.gather(rows.x), rows.x.cols), sharing.gather(rows.y), p.mean, p.sd,
      CommitteeOptions{options.device, options.threads, options.seed});
  return member;
}

Model train(const Observations& rows, const ModelOptions& options) {
  require_labelled_rows(rows.x, rows.y, "training");
  require(rows.noise_variances.empty() || rows.noise_variances.size() == rows.y.size(),
          "there are {} targets, but {} noise variances", rows.y.size(), rows.noise_variances.size());
  require(rows.row_numbers.empty() || rows.row_numbers.size() == rows.y.size(),
          "there are {} targets, but {} row numbers", rows.y.size(), rows.row_numbers.size());
  const Ranks& ranks = options.ranks;
  require(!ranks.any(ranks.total(rows.x.cols) != rows.x.cols * ranks.size()),
          "the ranks' rows do not have the same columns");
  require<OptionError>(ranks.total(options.training.checkpoint ? 1 : 0) % ranks.size() == 0,
                       "every rank needs a checkpoint, if one has");
  require_trainable(is_sparse(options.model) ? rows.x.rows : ranks.total(rows.x.rows), rows.x.cols, options);
  if (options.model == ModelKind::automatic) return train_automatically(rows, options);
  if (options.model == ModelKind::tree_gp) return train_tree(rows, options);
  const Model::State::Member member = train_member(rows, options);
  return Model({{member}, member.gp->summary});
}

}  // namespace tapegp
