// Models for millions of rows: a network carries the long-range trend, and a tree of exact GPs what is left.
#include <algorithm>
#include <numeric>
#include <utility>

#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/conditioned.hpp>
#include <tapegp/models/outliers.hpp>
#include <tapegp/models/sample.hpp>

namespace tapegp {
namespace {

using Member = Model::State::Member;

ModelOptions trend_options(const Observations& rows, const ModelOptions& given) {
  const auto millions = static_cast<double>(given.ranks.total(rows.x.rows)) / 1e6;
  ModelOptions options = network_options(given, millions < 0.01 ? 48 : 128);
  const Index batch = rows_per_step(std::llround(1e6 * millions),
                                    given.training.batch_size.value_or(millions < 0.1 ? 256 : 1024));
  options.training.learning_rate = given.training.learning_rate;
  options.training.epochs = given.training.epochs;
  options.training.batch_size = batch;
  // More rows need fewer passes over them.
  options.training.steps_per_epoch = given.training.steps_per_epoch.value_or(
      ceil_div(std::llround(60'000 * std::pow(millions, 0.7)), batch));
  return options;
}

/// A network, and what it leaves of each of this rank's targets.
struct Trend {
  Trend(const Observations& fitted, const Observations& all, const ModelOptions& given)
      : member(train(fitted, trend_options(fitted, given)).state().members[0]),
        left(residuals(all.y, member.predict(all.x, given.threads).mean)) {}

  Member member;
  std::vector<double> left;
};

/// This rank's rows that are not `aside`, which are places among the rows of every rank.
std::vector<Index> own_rows_but(std::span<const Index> aside, Index own, const Ranks& ranks) {
  const Index first = ranks.total_before(own);
  return places_where(own, [&](Index row) { return !std::ranges::binary_search(aside, first + row); });
}

/// As places among the rows of every rank. A leaf would carry one over to the queries near it.
std::vector<Index> outliers_beside(const Member& trend, std::span<const double> left,
                                   const Observations& rows, const ModelOptions& given) {
  const Ranks& ranks = given.ranks;
  if (given.keep_outliers || trend.gp->summary.training.stop_reason == StopReason::cancelled) return {};
  return gross_outliers(ranks.gather(rows.y), ranks.gather(left), [&](std::span<const Index> aside) {
    const Trend clean(Sample(rows, own_rows_but(aside, rows.x.rows, ranks)).all(), rows, given);
    return FitErrors{ranks.gather(clean.left), clean.member.gp->summary.noise_sd};
  });
}

/// What a trend leaves is of short range. From the usual long lengths, training could take it all for noise.
KernelRecipe short_range_kernel(MatrixView x, std::span<const double> left, const Ranks& ranks) {
  const auto spread = [&](MatrixView column) {
    const double found = Scaler::of(row_major(ranks.gather(column), 1)).scale;
    return found > 0 ? found : 1;
  };
  const auto columns = static_cast<double>(x.cols);
  const double across_a_block =
      std::sqrt(columns) *
      std::pow(std::min(1.0, 256 / static_cast<double>(ranks.total(x.rows))), 1 / columns);
  KernelOptions start{.variance = {std::clamp(std::pow(spread(row_major(left, 1)), 2) / 2, 1e-290, 1e290)},
                      .ard = true};
  for (Index j = 0; j < x.cols; ++j) start.lengthscale.push_back(across_a_block * spread(x.column(j)));
  return matern52(start) + matern12(start);
}

/// The summed size of the trend's errors, with that share of the leaves' correction. Gross ones would hide a
/// gain.
double error_with(double share, std::span<const double> errors, std::span<const double> corrections) {
  std::vector<double> sizes;
  for (const double error : errors) sizes.push_back(std::abs(error));
  const double cap = 10 * nth_smallest(sizes, std::ssize(sizes) * 49 / 50);
  return std::transform_reduce(errors.begin(), errors.end(), corrections.begin(), 0.0, std::plus(),
                               [&](double error, double correction) {
                                 return std::abs(error) > cap ? 0 : std::abs(error - share * correction);
                               });
}

}  // namespace

ModelOptions network_options(const ModelOptions& given, Index width) {
  ModelOptions options{.model = ModelKind::ne_svgp,
                       .mean = Mean::linear,
                       .inducing = 4,
                       .warp = true,
                       .device = given.device,
                       .dtype = DType::f32,
                       .threads = given.threads,
                       .seed = given.seed,
                       .ranks = given.ranks};
  options.mlp = {{width, width, width, 8}, Activation::silu, 0};
  options.training = {
      .patience = 0, .progress = given.training.progress, .checkpoint = given.training.checkpoint};
  return options;
}

Model train_tree(const Observations& rows, const ModelOptions& given) {
  auto [trend, left] = Trend(rows, rows, given);
  if (const std::vector<Index> aside = outliers_beside(trend, left, rows, given); !aside.empty()) {
    ModelOptions rest = given;
    rest.keep_outliers = true;
    Model::State state =
        train_tree(Sample(rows, own_rows_but(aside, rows.x.rows, given.ranks)).all(), rest).state();
    state.summary.outliers =
        named_outliers(given.ranks.gather(rows.y), given.ranks.gather(rows.row_numbers), aside);
    return Model(state);
  }
  trend.sd_weight = 0;

  ModelOptions options = given;
  options.training.epochs = trend.gp->summary.training.stop_reason == StopReason::cancelled
                                ? 0
                                : 3 * std::min(given.training.epochs, 25);
  if (!given.kernel) options.kernel = short_range_kernel(rows.x, left, given.ranks);
  options.training.steps_per_epoch.reset();
  options.training.batch_size.reset();
  const Member leaves = train_member({rows.x, left, rows.noise_variances, rows.names}, options);
  Model::State state{{leaves, trend}, leaves.gp->summary};
  if (options.training.epochs == 0) state.summary.training = trend.gp->summary.training;
  return Model(state);
}

Model train_automatically_at_scale(const Observations& rows, const ModelOptions& given) {
  const Ranks& ranks = given.ranks;
  const Sample shuffled(rows, Random(given.seed, Random::Purpose::initialisation).permutation(rows.x.rows));
  const Index held = std::min<Index>(rows.x.rows / 16, 25'000 / ranks.size());
  ModelOptions options = given;
  options.model = ModelKind::tree_gp;
  options.prior_weight = 0.02;
  options.noise.local_scale = false;
  options.local = {};
  options.training = {.epochs = given.training.epochs,
                      .progress = given.training.progress,
                      .checkpoint = given.training.checkpoint};
  Model::State state = train(shuffled.first(rows.x.rows - held), options).state();

  const Observations own = shuffled.last(held);
  const auto predicted = [&](const Member& member) {
    return gathered(member.predict(own.x, given.threads), ranks);
  };
  const Sample check(own, ranks);
  const Prediction leaves = predicted(state.members[0]);
  const Prediction trend = predicted(state.members[1]);
  const std::vector<double> errors = residuals(check.all().y, trend.mean);
  // Leaves hold every row and slow prediction down, which a gain so small does not repay.
  const bool leaves_help = error_with(1, errors, leaves.mean) < 0.99 * error_with(0, errors, leaves.mean);
  if (!leaves_help) {
    state.members = {{state.members[1].gp}};
    state.summary.outliers = std::exchange(state.summary, state.members[0].gp->summary).outliers;
  }
  const Prediction& p = leaves_help ? leaves : trend;
  auto scale = std::make_shared<LocalScale>(check.all().x, leaves_help ? errors : check.all().y, p.mean, p.sd,
                                            CommitteeOptions{given.device, given.threads, given.seed});
  if (scale->varies()) state.members[0].scale = std::move(scale);
  state.summary.rows = ranks.total(rows.x.rows) - std::ssize(state.summary.outliers);
  state.summary.choice =
      fmt::format("{}{}",
                  leaves_help ? "a tree of GPs under a network"
                              : "an SVGP on a network, which a tree of GPs did not improve,",
                  state.members[0].scale ? " with a local scale" : " with no local scale");
  return Model(state);
}

}  // namespace tapegp
