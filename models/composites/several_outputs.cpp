#include <tapegp/models/composites/several_outputs.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>

namespace tapegp {
namespace {

Prediction blend_of(const Prediction& own, const Prediction& joint, double joint_weight) {
  const std::vector<double> knots = QuantileCurve::straight();
  std::vector<double> quantiles = own.quantiles_at(knots);
  std::ranges::transform(quantiles, joint.quantiles_at(knots), quantiles.begin(),
                         [&](double a, double b) { return std::lerp(a, b, joint_weight); });
  Prediction out = Prediction::of_quantiles(std::move(quantiles), own.range);
  for (Index i = 0; i < std::ssize(out.mean); ++i) {
    out.move_mean(i, std::lerp(own.mean[i], joint.mean[i], joint_weight));
    out.latent_sd[i] = std::lerp(own.latent_sd[i], joint.latent_sd[i], joint_weight);
  }
  return out;
}

}  // namespace

SeveralOutputs::SeveralOutputs(SharedComponent joint, std::vector<Output> outputs)
    : joint_(std::move(joint)), outputs_(std::move(outputs)) {
  require(outputs_.size() >= 2 && first_gp().summary.outputs == std::ssize(outputs_),
          "its outputs are unsound");
}

Prediction SeveralOutputs::Output::restored(Prediction p) const {
  for (double& mean : p.mean) mean = scaler.restore(mean);
  for (std::vector<double>* sds : {&p.sd, &p.latent_sd}) {
    for (double& sd : *sds) sd *= scaler.scale;
  }
  if (form.scale.transform != Transform::none) return form.restored(p);
  p.range = form.limits;
  for (double& mean : p.mean) mean = p.range.clamped(mean);
  return p;
}

Prediction SeveralOutputs::predict(MatrixView x, int threads) const {
  std::vector<Prediction> all = joint_->predict(x, threads).outputs;
  require(all.size() == outputs_.size(), "its outputs are unsound");
  for (auto p = all.begin(); const Output& output : outputs_) {
    *p = output.restored(std::move(*p));
    if (output.own) *p = blend_of(output.own->predict(x, threads), *p, output.joint_weight);
    ++p;
  }
  return Prediction::of_outputs(std::move(all));
}

void SeveralOutputs::save(Archive archive) const {
  archive.put("kind", std::string(key));
  joint_->save(archive.member("joint"));
  for (auto output = outputs_.begin(); Archive& part : archive.member("outputs").elements(outputs_.size())) {
    part.put("form", output->form).put("scaler", output->scaler).put("joint_weight", output->joint_weight);
    if (const auto& own = output->own) own->save(part.member("own"));
    ++output;
  }
}

SharedComponent SeveralOutputs::load(Archive archive, const Loading& loading) {
  std::vector<Output> outputs;
  for (Archive& part : archive.member("outputs").elements()) {
    outputs.push_back(
        {TransformedTarget::sound(part.get<TransformedTarget::Form>("form")), part.get<Scaler>("scaler"),
         part.has("own") ? std::optional(Model::load(part.member("own"), loading.options)) : std::nullopt,
         part.get<double>("joint_weight")});
  }
  return std::make_shared<SeveralOutputs>(load_component(archive.member("joint"), loading),
                                          std::move(outputs));
}

}  // namespace tapegp
