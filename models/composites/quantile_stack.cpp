#include <tapegp/models/composites/quantile_stack.hpp>
#include <tapegp/models/corrections/stored.hpp>
#include <tapegp/models/registry.hpp>

namespace tapegp {

QuantileStack::QuantileStack(SharedComponent gp, Expansion expansion, std::vector<Member> members,
                             double latent_share)
    : gp_(std::move(gp)),
      expansion_(std::move(expansion)),
      members_(std::move(members)),
      latent_share_(latent_share) {
  require(!members_.empty(), "a stack needs a member");
}

std::vector<double> QuantileStack::features(MatrixView numbers, const Prediction& base) {
  return prediction_features(numbers, base.mean, base.sd)(0, numbers.rows);
}

void QuantileStack::add(double weight, const Prediction& base, std::span<const double> standard,
                        std::span<double> sum) {
  const std::size_t first = base.mean.size() - standard.size() / QuantileCurve::knots;
  for (std::size_t i = 0; i < standard.size(); ++i) {
    const std::size_t row = first + i / QuantileCurve::knots;
    sum[i] += weight * (base.mean[row] + base.sd[row] * standard[i]);
  }
}

bool QuantileStack::needs_gp() const {
  return std::ranges::any_of(members_, [](const Member& member) { return !member.linear; });
}

Prediction QuantileStack::predict(MatrixView x, int threads) const {
  return stacked(x, needs_gp() ? gp_->predict(x, threads) : Prediction(), threads);
}

Prediction QuantileStack::predict_given(MatrixView x, const Prediction& of_gp, int threads) const {
  return stacked(x, needs_gp() ? gp_->predict_given(x, of_gp, threads) : Prediction(), threads);
}

Prediction QuantileStack::stacked(MatrixView x, const Prediction& of_gp, int threads) const {
  const Expanded numbers = expansion_(x);
  std::vector<double> sum(x.rows * QuantileCurve::knots);
  for (const Member& member : members_) {
    const Prediction base = member.linear ? member.linear->predict(numbers.x()) : of_gp;
    const std::vector<double> seen = features(numbers.x(), base);
    add(member.weight, base, member.network->quantiles(column_major(seen, numbers.x().cols + 2), threads),
        sum);
  }
  Prediction out = Prediction::of_quantiles(std::move(sum));
  for (Index i = 0; i < x.rows; ++i)
    out.latent_sd[i] = out.sd[i] * (of_gp.sd.empty() ? latent_share_ : of_gp.latent_sd[i] / of_gp.sd[i]);
  return out;
}

// NOLINTNEXTLINE(misc-use-anonymous-namespace): Archive finds it by argument-dependent lookup
static void fields(Archive& a, Ridge& r) {
  a("inputs", r.inputs)("target", r.target)("slopes", r.slopes)("sd", r.sd);
}

void QuantileStack::save(Archive archive) const {
  archive.put("kind", std::string(key)).put("expansion", expansion_).put("latent_share", latent_share_);
  gp_->save(archive.member("gp"));
  for (auto member = members_.begin(); Archive& part : archive.member("members").elements(members_.size())) {
    part.put("weight", member->weight).put("linear", member->linear);
    (member++)->network->save(part.member("network"));
  }
}

SharedComponent QuantileStack::load(Archive archive, const Loading& loading) {
  std::vector<Member> members;
  for (Archive& part : archive.member("members").elements()) {
    members.push_back(
        {part.get<std::optional<Ridge>>("linear"),
         QuantileNetwork::load(part.member("network"), {loading.options.device, loading.options.threads}),
         part.get<double>("weight")});
  }
  return std::make_shared<QuantileStack>(load_component(archive.member("gp"), loading),
                                         archive.get<Expansion>("expansion"), std::move(members),
                                         archive.get<double>("latent_share"));
}

}  // namespace tapegp
