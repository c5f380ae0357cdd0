// Predicting from a model, and taking it to and from its record.
#include <algorithm>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/conditioned.hpp>
#include <tapegp/models/records.hpp>

namespace tapegp {
namespace {

using Member = Model::State::Member;

Member restored(const MemberRecord& record, ModelSummary summary, const LoadOptions& options) {
  const int threads = options.threads != 0 ? options.threads : record.threads;
  const auto regressor = std::make_shared<Regressor>(record.regressor, options);
  require(summary.extents.size() == regressor->input_scalers().size() && record.training.jitter >= 0,
          "its summary does not fit its inputs");
  summary.training = record.training;
  Member member{condition(regressor, std::move(summary), threads, record.cuts), nullptr, record.weight,
                record.sd_weight};
  for (const StandardRows& rows : record.added) {
    require(is_exact(record.regressor.model) && !rows.y.empty(), "its added rows do not fit it");
    member.gp = std::make_shared<GlobalPosterior>(dynamic_cast<const GlobalPosterior&>(*member.gp),
                                                  std::make_shared<StandardRows>(rows), threads);
  }
  if (!record.scale) return member;
  require(record.scale->features.size() == regressor->input_scalers().size() + 2,
          "its local scale does not fit its inputs");
  member.scale = std::make_shared<LocalScale>(*record.scale, CommitteeOptions{options.device, threads});
  return member;
}

}  // namespace

std::shared_ptr<const Conditioned> condition(std::shared_ptr<const Regressor> trained, ModelSummary known,
                                             int threads, const std::optional<Partition::Record>& cuts) {
  known.jitter = known.training.jitter;
  if (trained->options().model == ModelKind::tree_gp)
    return tree_posterior(std::move(trained), std::move(known), threads, cuts);
  if (trained->options().model == ModelKind::local_gp)
    return local_posterior(std::move(trained), std::move(known), threads);
  return std::make_shared<GlobalPosterior>(std::move(trained), std::move(known), threads);
}

void Member::rescale(MatrixView x, Prediction& p, int threads) const {
  if (scale)
    std::ranges::transform(p.sd, scale->factors(x, p.mean, p.sd, threads), p.sd.begin(), std::multiplies());
}

Prediction Member::predict(MatrixView x, int threads) const {
  Prediction p = gp->predict(x, threads);
  rescale(x, p, threads);
  return p;
}

const GlobalPosterior& Model::State::global(std::string_view what) const {
  const auto* const found = dynamic_cast<const GlobalPosterior*>(members[0].gp.get());
  require<OptionError>(
      found != nullptr && members.size() == 1,
      "{} needs one posterior for all queries, which local-gp, tree-gp and blends lack; choose another model",
      what);
  return *found;
}

const GlobalPosterior& Model::State::exact(std::string_view what) const {
  require<OptionError>(is_one_exact_gp(), "{} needs an exact GP (gp or ne-gp), not {}", what,
                       members.size() == 1 || summary.leaves > 0 ? name_of(summary.model) : "a blend");
  return global(what);
}

void Model::State::require_queries(MatrixView x) const {
  require(x.cols == summary.columns, "the model was trained on {} input columns, but the queries have {}",
          summary.columns, x.cols);
  require_finite(x, "queries");
}

std::vector<std::uint8_t> Model::State::far_rows(MatrixView x) const {
  std::vector<std::uint8_t> far(x.rows);
  for (Index i = 0; i < x.rows; ++i) {
    bool any = false;
    for (Index j = 0; j < x.cols; ++j) any |= summary.extents[j].is_far(x(i, j));
    far[i] = any ? 1 : 0;
  }
  return far;
}

Model::Model(State state) : state_(std::make_shared<State>(std::move(state))) {}

Prediction Model::predict(MatrixView x, int threads) const {
  state_->require_queries(x);
  const std::vector<Member>& members = state_->members;
  Prediction out = members.size() == 1 ? members[0].predict(x, threads) : sized_prediction(x.rows);
  for (const Member& member : std::span(members).first(members.size() == 1 ? 0 : members.size())) {
    const Prediction p = member.predict(x, threads);
    for (Index i = 0; i < x.rows; ++i) {
      out.mean[i] += member.weight * p.mean[i];
      out.sd[i] += member.sd_weight * p.sd[i];
      out.latent_sd[i] += (member.sd_weight == 0 ? 0 : member.weight) * p.latent_sd[i];
    }
  }
  out.far = state_->far_rows(x);
  return out;
}

const ModelSummary& Model::summary() const { return state_->summary; }
const Parameters& Model::parameters() const { return state_->members[0].gp->regressor->parameters(); }

ModelRecord Model::record() const {
  ModelRecord record{.rows = summary().rows,
                     .extents = summary().extents,
                     .choice = summary().choice,
                     .outliers = summary().outliers,
                     .free_of_noise = summary().free_of_noise};
  for (const Member& member : state_->members) {
    const Conditioned& gp = *member.gp;
    MemberRecord& kept = record.members.emplace_back(MemberRecord{.regressor = gp.regressor->record(),
                                                                  .threads = gp.conditioning_threads,
                                                                  .training = gp.summary.training,
                                                                  .weight = member.weight,
                                                                  .sd_weight = member.sd_weight,
                                                                  .cuts = gp.cuts()});
    if (member.scale) kept.scale = member.scale->record();
    if (const auto* const global = dynamic_cast<const GlobalPosterior*>(&gp)) {
      for (const auto& rows : global->added) kept.added.push_back(*rows);
    }
  }
  return record;
}

Model::Model(const ModelRecord& record, const LoadOptions& options) {
  require(!record.members.empty() && record.members.size() <= 8, "it has {} members", record.members.size());
  ModelSummary shared;
  shared.device = options.device;
  shared.rows = record.rows;
  shared.extents = record.extents;
  shared.choice = record.choice;
  shared.outliers = record.outliers;
  shared.free_of_noise = record.free_of_noise;
  State state;
  for (const MemberRecord& member : record.members) {
    state.members.push_back(restored(member, shared, options));
  }
  state.summary = state.members[0].gp->summary;
  state.summary.rows = record.rows;
  state_ = std::make_shared<State>(std::move(state));
}

}  // namespace tapegp
