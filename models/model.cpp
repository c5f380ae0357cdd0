#include <algorithm>

#include <tapegp/data/archive.hpp>
#include <tapegp/models/composites/transformed_target.hpp>
#include <tapegp/models/inference/global_posterior.hpp>
#include <tapegp/models/registry.hpp>

namespace tapegp {

// NOLINTBEGIN(misc-use-anonymous-namespace): Archive finds these by argument-dependent lookup
static void fields(Archive& a, Outlier& o) { a("row", o.row)("target", o.target); }
static void fields(Archive& a, Trial& t) {
  a("candidate", t.candidate)("error", t.error)("weight", t.weight);
}
/// Those of the whole model. The rest are its first GP's.
static void fields(Archive& a, ModelSummary& s) {
  a("rows", s.rows)("extents", s.extents)("outliers", s.outliers)("rows_in_order", s.rows_in_order);
  a("trials", s.trials)("free_of_noise", s.free_of_noise)("choice", s.choice)("target_range", s.target_range)(
      "transform", s.transform);
}
// NOLINTEND(misc-use-anonymous-namespace)

Model::Model(SharedComponent component, ModelSummary summary)
    : component_(std::move(component)), summary_(std::make_shared<ModelSummary>(std::move(summary))) {}

Model Model::load(Archive archive, const LoadOptions& options) {
  const auto whole = archive.get<ModelSummary>("summary");
  const SharedComponent component = load_component(archive.member("component"), {options, whole});
  ModelSummary summary = component->first_gp().summary;
  archive("summary", summary);
  summary.classes = component->classes();
  return {component, std::move(summary)};
}

void Model::save(Archive archive) const {
  archive.put("summary", summary());
  component_->save(archive.member("component"));
}

Prediction Model::predict(MatrixView x, int threads) const {
  require_queries(x);
  return completed(component_->predict(x, threads), x);
}

Prediction Model::completed(Prediction p, MatrixView x) const {
  p.far = far_rows(x);
  if (!p.outputs.empty()) return p;  // each has its own range
  p.range = summary().target_range;
  for (Index i = 0; i < x.rows; ++i) p.move_mean(i, p.range.clamped(p.mean[i]));
  return p;
}

const Parameters& Model::parameters() const { return component_->first_gp().regressor->parameters(); }

Abilities Model::abilities() const {
  if (!component_->is_one_gp() || component_->first_gp().regressor->likelihood().latents() > 1) return {};
  const GaussianProcess& gp = component_->first_gp();
  return {.joint = gp.global() != nullptr,
          .leave_one_out = gp.can_leave_out() && summary().rows_in_order,
          .exact = gp.global() != nullptr && gp.global()->is_exact()};
}

const GlobalPosterior& Model::global(std::string_view what) const {
  require<OptionError>(abilities().joint,
                       "{} needs one posterior for all queries, which local-gp, tree-gp, transformed "
                       "targets, several outputs or classes "
                       "and most default models lack; choose another model",
                       what);
  return *component_->first_gp().global();
}

const GlobalPosterior& Model::exact(std::string_view what) const {
  require<OptionError>(abilities().exact, "{} needs an exact GP (gp or ne-gp), not {}", what,
                       component_->is_one_gp() ? name_of(summary().model) : "a model of several parts");
  return global(what);
}

void Model::require_queries(MatrixView x) const {
  require(x.cols == summary().columns, "the model was trained on {} input columns, but the queries have {}",
          summary().columns, x.cols);
  require_finite(x, "queries");
}

std::vector<std::uint8_t> Model::far_rows(MatrixView x) const {
  const std::vector<Extent>& extents = summary().extents;
  std::vector<std::uint8_t> far(x.rows);
  for (Index i = 0; i < x.rows; ++i) {
    bool any = false;
    for (Index j = 0; j < x.cols; ++j) any |= extents[j].is_far(x(i, j));
    far[i] = any ? 1 : 0;
  }
  return far;
}

}  // namespace tapegp
