// A new likelihood, inference or composite is a header with its class, and a line here.
#include <tapegp/data/archive.hpp>
#include <tapegp/models/composites/class_pool.hpp>
#include <tapegp/models/composites/locally_scaled.hpp>
#include <tapegp/models/composites/one_against_rest.hpp>
#include <tapegp/models/composites/quantile_stack.hpp>
#include <tapegp/models/composites/several_outputs.hpp>
#include <tapegp/models/composites/transformed_target.hpp>
#include <tapegp/models/composites/trend_plus_residual.hpp>
#include <tapegp/models/composites/weighted_ensemble.hpp>
#include <tapegp/models/inference/exact.hpp>
#include <tapegp/models/inference/leaves.hpp>
#include <tapegp/models/inference/neighbours.hpp>
#include <tapegp/models/inference/variational.hpp>
#include <tapegp/models/likelihoods/classes.hpp>
#include <tapegp/models/likelihoods/coregional.hpp>
#include <tapegp/models/likelihoods/gaussian.hpp>
#include <tapegp/models/likelihoods/log_link.hpp>
#include <tapegp/models/likelihoods/ordinal.hpp>
#include <tapegp/models/likelihoods/student_t.hpp>
#include <tapegp/models/registry.hpp>

namespace tapegp {
namespace {

template <class Part>
constexpr auto constructor_of = [](auto&&... arguments) { return std::make_unique<Part>(arguments...); };

template <class Value>
Value registered(std::string_view name, std::initializer_list<std::pair<std::string_view, Value>> parts) {
  const auto found = std::ranges::find(parts, name, [](const auto& part) { return part.first; });
  require(found != parts.end(), "it has the unknown part '{:.40}'", name);
  return found->second;
}

}  // namespace

LikelihoodRecipe likelihood_named(std::string_view name) {
  return registered<LikelihoodRecipe>(
      name, {
                {Gaussian::key, constructor_of<Gaussian>},
                {Ordinal::key, constructor_of<Ordinal>},
                {StudentTLikelihood::key, constructor_of<StudentTLikelihood>},
                {PoissonLikelihood::key, constructor_of<PoissonLikelihood>},
                {NegativeBinomialLikelihood::key, constructor_of<NegativeBinomialLikelihood>},
                {GammaLikelihood::key, constructor_of<GammaLikelihood>},
                {BernoulliLikelihood::key, constructor_of<BernoulliLikelihood>},
                {SoftmaxLikelihood::key, constructor_of<SoftmaxLikelihood>},
                {CoregionalLikelihood::key, constructor_of<CoregionalLikelihood>},

            });
}

InferenceRecipe inference_named(std::string_view name) {
  return registered<InferenceRecipe>(name,
                                     {
                                         {ExactInference::key, constructor_of<ExactInference>},
                                         {VariationalInference::key, constructor_of<VariationalInference>},
                                         {NeighboursInference::key, constructor_of<NeighboursInference>},
                                         {LeavesInference::key, constructor_of<LeavesInference>},
                                     });
}

SharedComponent load_component(Archive archive, const Loading& loading) {
  using Load = SharedComponent (*)(Archive, const Loading&);
  const auto load = registered<Load>(archive.get<std::string>("kind"),
                                     {
                                         {ClassPool::key, ClassPool::load},
                                         {GaussianProcess::key, GaussianProcess::load},
                                         {LocallyScaled::key, LocallyScaled::load},
                                         {OneAgainstRest::key, OneAgainstRest::load},
                                         {QuantileStack::key, QuantileStack::load},
                                         {SeveralOutputs::key, SeveralOutputs::load},
                                         {TransformedTarget::key, TransformedTarget::load},
                                         {TrendPlusResidual::key, TrendPlusResidual::load},
                                         {WeightedEnsemble::key, WeightedEnsemble::load},
                                     });
  return load(archive, loading);
}

}  // namespace tapegp
