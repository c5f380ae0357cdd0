// The default model: a GP, blended with a network where that predicts held-out training rows better.
#include <algorithm>
#include <numbers>
#include <numeric>
#include <utility>

#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/conditioned.hpp>
#include <tapegp/models/outliers.hpp>
#include <tapegp/models/sample.hpp>

namespace tapegp {
namespace {

using Numbers = std::vector<double>;
using Member = Model::State::Member;

/// A GP on rows in a random order, so that the last few are a fair sample.
struct Gp {
  static constexpr Index most_unblocked_rows = 1000;
  static constexpr Index most_exact_rows = 6000;

  Gp(Sample sample, const ModelOptions& given) : rows(std::move(sample)) {
    const Index n = rows.size();
    const Index columns = rows.all().x.cols;
    ModelOptions options = given;
    options.model = n <= most_exact_rows ? ModelKind::gp : ModelKind::local_gp;
    if (!options.kernel) options.kernel = smooth_and_rough();
    options.warp =
        given.warp || (!given.kernel && given.mean != Mean::linear);  // it would bend a period or a trend
    options.noise.local_scale = false;
    options.prior_weight = 0.02 + 5 / static_cast<double>(n);
    options.training = {.epochs = std::min(given.training.epochs, 75),
                        .progress = given.training.progress,
                        .checkpoint = given.training.checkpoint};
    // These hold the time about level as the rows or the columns grow.
    const double crowding = std::sqrt(static_cast<double>(n) / most_exact_rows);
    options.local = {.neighbours = std::max(64L, std::lround(224 / crowding)),
                     .block_size = n <= most_unblocked_rows       ? 0
                                   : n <= 2 * most_unblocked_rows ? 512
                                                                  : 256,
                     .blocks = std::clamp<Index>(1000 / columns, 8, 32)};
    member = train(rows.all(), options).state().members[0];
    if (n > 1) left_out = member.gp->leave_out_last(std::min<Index>(n, 25'000), options.threads);
  }

  [[nodiscard]] Observations judged() const { return rows.last(std::ssize(left_out.mean)); }
  [[nodiscard]] Numbers errors() const { return residuals(judged().y, left_out.mean); }
  [[nodiscard]] Numbers all_errors(int threads) const {
    return judged().x.rows == rows.size()
               ? errors()
               : residuals(rows.all().y, member.gp->leave_out_last(rows.size(), threads).mean);
  }

  Sample rows;
  Member member;
  Prediction left_out;  ///< of the last rows
};

/// Whether a GP beats a constant. On few rows its many parameters can fit pure noise, and leave-one-out
/// errors do not show that. So unless its likelihood leaves no doubt, it is fitted again for
/// cross-validation.
bool finds_signal(const Gp& gp, const ModelOptions& options) {
  constexpr Index folds = 5;
  const Observations all = gp.rows.all();
  const Index n = all.x.rows;
  const Numbers& losses = gp.member.gp->summary.training.losses;
  const double loss_of_noise = 0.5 * std::log(2 * std::numbers::pi * std::numbers::e);
  if (n < 2 * folds || n > Gp::most_unblocked_rows || losses.empty() ||
      static_cast<double>(n) * (loss_of_noise - losses.back()) > 20 + static_cast<double>(all.x.cols))
    return true;
  double gain = 0;
  for (Index fold = 0; fold < folds; ++fold) {
    std::array<std::vector<Index>, 2> rows;
    for (Index row = 0; row < n; ++row) rows.at(row % folds == fold ? 1 : 0).push_back(row);
    const Gp trial({all, rows[0]}, options);
    const Sample check(all, rows[1]);
    const Scaler target = trial.member.gp->regressor->target_scaler();
    for (Index i = 0; const double mean : trial.member.predict(check.all().x, options.threads).mean) {
      const double y = target.standardise(check.all().y[i++]);
      gain += 0.97 * std::abs(y) - std::abs(y - target.standardise(mean));
    }
  }
  return gain > 0;
}

/// Replaces the GP by one without the gross outliers, if there are any, and returns those.
std::vector<Outlier> set_outliers_aside(Gp& gp, const ModelOptions& options) {
  const Observations all = gp.rows.all();
  if (gp.left_out.mean.empty() || !may_have_outliers(all.y, gp.errors())) return {};
  std::optional<Gp> latest;
  std::vector<Index> latest_aside;
  const auto refit = [&](std::span<const Index> aside) {
    const std::vector<Index> kept = all_but(aside, all.x.rows);
    latest_aside.assign(aside.begin(), aside.end());
    const Gp& trial = latest.emplace(Sample(all, kept), options);
    const Sample others(all, aside);
    FitErrors errors{Numbers(all.x.rows), trial.member.gp->summary.noise_sd};
    for (Index i = 0; const double error : trial.all_errors(options.threads))
      errors.values[kept[i++]] = error;
    for (Index i = 0; const double error :
                      residuals(others.all().y, trial.member.predict(others.all().x, options.threads).mean))
      errors.values[aside[i++]] = error;
    return errors;
  };
  const std::vector<Index> aside = gross_outliers(all.y, gp.all_errors(options.threads), refit);
  std::vector<Outlier> named = named_outliers(all.y, all.row_numbers, aside);
  if (!aside.empty())
    gp =
        latest && aside == latest_aside ? std::move(*latest) : Gp({all, all_but(aside, all.x.rows)}, options);
  return named;
}

/// How far to move from the GP's mean to a network's, by mean absolute error on held-out rows.
struct Blend {
  Blend(Member trained, std::span<const double> gp_errors, const Numbers& errors)
      : network(std::move(trained)) {
    const auto error_at = [&](double w) {
      return std::transform_reduce(errors.begin(), errors.end(), gp_errors.begin(), 0.0, std::plus(),
                                   [w](double own, double gp) { return std::abs(std::lerp(gp, own, w)); });
    };
    alone = error_at(1) / error_at(0);
    for (int tenths = 1; tenths <= 10; ++tenths) {
      const double found = error_at(tenths / 10.0) / error_at(0);
      if (found < error) std::tie(error, network.weight) = std::pair(found, tenths / 10.0);
    }
    if (alone < 1.02 * error)
      std::tie(error, network.weight) =
          std::pair(alone, 1.0);  // a GP that adds so little is not worth its time
  }

  Member network;
  double error = 1;  ///< relative to the GP's
  double alone = 1;  ///< the network's, likewise
};

/// Ever larger networks, trained for ever longer, while they gain.
std::optional<Blend> best_blend(const Gp& gp, Index held, const ModelOptions& given) {
  constexpr Index batch = 256;
  const Observations check = gp.rows.last(held);
  const Observations rows = gp.rows.first(gp.rows.size() - held);
  const Numbers gp_errors = gp.errors();
  double to_beat =
      is_exact(gp.member.gp->summary.model) ? 0.95 : 0.98;  // an exact GP alone gains by full conformal
  double to_go_on = 1.25;
  std::optional<Blend> best;
  for (const auto& [width, steps] : {std::pair<Index, Index>(48, 1200), {80, 3000}, {128, 8000}}) {
    ModelOptions options = network_options(given, width);
    options.training.epochs = static_cast<int>(ceil_div(steps * batch, rows.x.rows));
    options.training.batch_size = batch;
    Member network;
    Prediction p;
    try {
      network = train(rows, options).state().members[0];
      p = network.predict(check.x, given.threads);
    } catch (const NumericalError&) {
      break;  // a candidate that cannot be trained has lost
    }
    const Blend blend(network, std::span(gp_errors).last(held), residuals(check.y, p.mean));
    if (blend.error < to_beat) std::tie(best, to_beat) = std::pair(blend, blend.error);
    if (!(blend.alone < to_go_on)) break;
    to_go_on = std::min(0.97 * blend.alone, 1.0);
  }
  return best;
}

/// A tree under a network, if it beats the GP and its blend on the held-out rows. Either can win by far.
std::optional<Model> better_tree(const Gp& gp, const std::optional<Blend>& blend, Index held,
                                 const ModelOptions& options) try {
  constexpr Index fewest_rows = 50'000;
  if (gp.rows.size() < fewest_rows) return {};
  const Model tree = train_automatically_at_scale(gp.rows.first(gp.rows.size() - held), options);
  const auto total_size = [&](const Numbers& errors) {
    return std::transform_reduce(errors.end() - held, errors.end(), 0.0, std::plus(),
                                 [](double error) { return std::abs(error); });
  };
  const Observations check = gp.rows.last(held);
  const double to_beat = (blend ? blend->error : 1) * total_size(gp.errors());
  return total_size(residuals(check.y, tree.predict(check.x, options.threads).mean)) < to_beat
             ? std::optional(tree)
             : std::nullopt;
} catch (const NumericalError&) {
  return {};  // a candidate that cannot be trained has lost
}

/// Adds a local scale if one helps. In a blend each sd counts as its mean does, once it is on the scale of
/// the errors on the held-out rows, which are the last.
void finish(Member& member, const Observations& rows, Prediction p, Index held, const ModelOptions& options) {
  if (p.mean.empty()) return;
  auto scale = std::make_shared<LocalScale>(rows.x, rows.y, p.mean, p.sd,
                                            CommitteeOptions{options.device, options.threads, options.seed});
  if (scale->varies()) member.scale = std::move(scale);
  if (member.weight == 1) return;
  member.rescale(rows.x, p, options.threads);
  double total = 0;
  for (Index i = rows.x.rows - held; i < rows.x.rows; ++i) total += std::abs(rows.y[i] - p.mean[i]) / p.sd[i];
  member.sd_weight = member.weight * total / static_cast<double>(held) * std::sqrt(std::numbers::pi / 2);
}

std::string describe(std::span<const Member> members) {
  std::string text;
  for (const Member& member : members) {
    const ModelOptions& options = member.gp->regressor->options();
    if (!text.empty()) text += fmt::format(", blended {:.0f}% with ", 100 * member.weight);
    text += is_sparse(options.model)  ? fmt::format("an SVGP on a network {} wide", options.mlp.widths[0])
            : is_exact(options.model) ? "an exact GP"
                                      : "a local GP";
    if (member.scale) text += " with a local scale";
  }
  return text;
}

Model::State blended(Gp& gp, const std::optional<Blend>& blend, Index held, bool cancelled,
                     const ModelOptions& options) {
  Model::State state;
  gp.member.weight = blend ? 1 - blend->network.weight : 1;
  if (gp.member.weight > 0)
    finish(state.members.emplace_back(gp.member), gp.judged(), cancelled ? Prediction() : gp.left_out, held,
           options);
  if (blend)
    finish(state.members.emplace_back(blend->network), gp.judged(),
           blend->network.predict(gp.judged().x, options.threads), held, options);
  state.summary = state.members[0].gp->summary;
  state.summary.choice = describe(state.members);
  return state;
}

Model train_constant(const Observations& rows, ModelOptions options) {
  options.model = ModelKind::gp;
  options.kernel =
      constant({.variance = {std::max(1e-290, std::pow(Scaler::of(row_major(rows.y, 1)).scale / 1000, 2))}});
  options.training = {.epochs = 10};
  Model::State state = train(rows, options).state();
  state.summary.choice = "a constant, as no model of the inputs did better on held-out rows";
  return Model(state);
}

}  // namespace

Model train_automatically(const Observations& rows, const ModelOptions& given) {
  ModelOptions options = given;
  if (given.ordinal) {
    options.model = ModelKind::svgp;
    if (!given.kernel) options.kernel = matern52({.ard = true});
    return train(rows, options);
  }
  if (given.ranks.total(rows.x.rows) > most_rows_for_neighbours)
    return train_automatically_at_scale(rows, given);
  options.ranks = {};  // so few rows are not worth sharing out
  if (!given.ranks.alone()) return train_automatically(Sample(rows, given.ranks).all(), options);
  bool cancelled = false;
  options.training.progress = [&](const Progress& progress) {
    cancelled = cancelled || (given.training.progress && !given.training.progress(progress));
    return !cancelled;
  };
  Gp gp({rows, Random(options.seed, Random::Purpose::initialisation).permutation(rows.x.rows)}, options);
  const std::vector<Outlier> outliers =
      cancelled || given.keep_outliers ? std::vector<Outlier>() : set_outliers_aside(gp, options);
  options.keep_outliers = true;  // what is left has been judged
  const Index held = std::min<Index>(gp.rows.size() / 8, 2000);
  const std::optional<Blend> blend = held >= 200 && !cancelled ? best_blend(gp, held, options) : std::nullopt;
  const bool is_noise =
      !blend && !cancelled && !given.kernel && given.parameters.empty() && !finds_signal(gp, options);
  const std::optional<Model> other = is_noise    ? train_constant(gp.rows.all(), options)
                                     : cancelled ? std::nullopt
                                                 : better_tree(gp, blend, held, options);
  Model::State state = other ? other->state() : blended(gp, blend, held, cancelled, options);
  state.summary.rows = gp.rows.size();
  state.summary.outliers = outliers;
  state.summary.free_of_noise =
      is_free_of_noise(gp.judged().y, {gp.errors(), gp.member.gp->summary.noise_sd});
  if (cancelled) state.summary.training.stop_reason = StopReason::cancelled;
  return Model(state);
}

}  // namespace tapegp
