#include <algorithm>
#include <numeric>

#include <tapegp/models/composites/class_pool.hpp>
#include <tapegp/models/corrections/stored.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>
#include <tapegp/models/registry.hpp>

namespace tapegp {

ClassPool::ClassPool(SharedComponent gp, Form form, std::vector<Member> members)
    : gp_(std::move(gp)), form_(std::move(form)), members_(std::move(members)) {
  require(gp_->classes() == std::ssize(form_.shares) && !form_.shares.empty() &&
              std::ranges::min(form_.shares) > 0,
          "its classes are unsound");
}

std::vector<double> ClassPool::evidence_of(const Prediction& of_gp, std::span<const double> shares) {
  constexpr double least_probability = 1e-12;
  std::vector<double> evidence = of_gp.probabilities;
  for (std::size_t i = 0; i < evidence.size(); ++i)
    evidence[i] = std::log(std::max(evidence[i], least_probability) / shares[i % shares.size()]);
  return evidence;
}

Prediction ClassPool::predict(MatrixView x, int threads) const {
  const Index classes = std::ssize(form_.shares);
  std::vector<double> pooled(x.rows * classes);
  const auto add = [&](double weight, const std::vector<double>& evidence) {
    for (std::size_t i = 0; i < pooled.size(); ++i) pooled[i] += weight * evidence.at(i);
  };
  if (form_.gp_weight > 0) add(form_.gp_weight, evidence_of(gp_->predict(x, threads), form_.shares));
  const Expanded numbers = form_.expansion(x);
  for (const auto& [networks, weight] : members_)
    add(weight, networks->mean_over_folds(numbers.x(), threads, classes, std::identity()));
  for (Index i = 0; i < x.rows; ++i) {
    const std::span p(&pooled[i * classes], classes);
    const double largest = std::ranges::max(p);
    for (Index k = 0; k < classes; ++k) p[k] = form_.shares[k] * std::exp(p[k] - largest);
    const double total = std::reduce(p.begin(), p.end());
    for (Index k = 0; k < classes; ++k) p[k] = std::lerp(p[k] / total, form_.shares[k], form_.doubt);
  }
  return Prediction::of_labels(std::move(pooled), classes);
}

// NOLINTNEXTLINE(misc-use-anonymous-namespace): Archive finds it by argument-dependent lookup
static void fields(Archive& a, ClassPool::Form& f) {
  a("expansion", f.expansion)("shares", f.shares)("gp_weight", f.gp_weight)("doubt", f.doubt);
}

void ClassPool::save(Archive archive) const {
  archive.put("kind", std::string(key)).put("form", form_);
  gp_->save(archive.member("gp"));
  for (auto member = members_.begin(); Archive& part : archive.member("members").elements(members_.size())) {
    const FoldNetworks& networks = *member->networks;
    part.put("weight", (member++)->weight)
        .put("hidden", networks.form().hidden)
        .put("ramps", networks.form().ramps)
        .put("weights", networks.weights());
  }
}

SharedComponent ClassPool::load(Archive archive, const Loading& loading) {
  const auto form = archive.get<Form>("form");
  const CommitteeOptions where{loading.options.device, loading.options.threads};
  std::vector<Member> members;
  for (Archive& part : archive.member("members").elements()) {
    FoldNetworks::Form shape{part.get<MlpOptions>("hidden"), part.get<std::vector<Ramps>>("ramps"),
                             std::ssize(form.shares)};
    members.push_back(
        {std::make_shared<FoldNetworks>(std::move(shape), part.get<std::vector<double>>("weights"), where),
         part.get<double>("weight")});
  }
  return std::make_shared<ClassPool>(load_component(archive.member("gp"), loading), form, std::move(members));
}

}  // namespace tapegp
