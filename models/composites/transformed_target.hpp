#pragma once

#include <tapegp/data/archive.hpp>
#include <tapegp/data/target_scale.hpp>
#include <tapegp/models/registry.hpp>

namespace tapegp {

/// Another component, which predicts the target on another scale. Its quantiles are taken back, and the mean
/// is found from them.
class TransformedTarget final : public Component {
 public:
  static constexpr std::string_view key = "transformed_target";

  struct Form {
    /// From a prediction on the scale.
    [[nodiscard]] Prediction restored(const Prediction& p) const {
      std::vector<double> quantiles = p.quantiles_at(true_scores);
      for (double& value : quantiles) value = scale.restore(value);
      Prediction out = Prediction::of_quantiles(std::move(quantiles), limits, scale.largest);
      for (Index i = 0; i < std::ssize(out.mean); ++i) {
        out.latent_sd[i] = p.sd[i] > 0 ? p.latent_sd[i] / p.sd[i] * out.sd[i] : 0;
        out.move_mean(i, limits.clamped(out.mean[i] + bias * out.sd[i]));
      }
      return out;
    }

    TargetScale scale;
    TargetRange limits;
    double bias = 0;  ///< in sds: what the tail beyond the quantiles adds to the mean
    /// For each knot, the normal score under the inner component that has proved to have its share below it.
    std::vector<double> true_scores = QuantileCurve::straight();
  };

  TransformedTarget(SharedComponent inner, Form form) : inner_(std::move(inner)), form_(std::move(form)) {}

  [[nodiscard]] Prediction predict(MatrixView x, int threads) const override {
    return form_.restored(inner_->predict(x, threads));
  }
  [[nodiscard]] Prediction predict_given(MatrixView x, const Prediction& of_gp, int threads) const override {
    return form_.restored(inner_->predict_given(x, of_gp, threads));
  }
  [[nodiscard]] const GaussianProcess& first_gp() const override { return inner_->first_gp(); }

  void save(Archive archive) const override {
    archive.put("kind", std::string(key)).put("form", form_);
    inner_->save(archive.member("inner"));
  }

  static SharedComponent load(Archive archive, const Loading& loading) {
    const Form form = sound(archive.get<Form>("form"));
    return std::make_shared<TransformedTarget>(load_component(archive.member("inner"), loading), form);
  }

  /// Of one from a file.
  static Form sound(Form form) {
    require(
        form.scale.unit > 0 && form.scale.largest > 0 && std::ssize(form.true_scores) == QuantileCurve::knots,
        "its target's scale is unsound");
    require_curves(form.true_scores, 1);
    return form;
  }

 private:
  SharedComponent inner_;
  Form form_;
};

inline auto stored_names(Transform) { return transform_names; }
inline void fields(Archive& a, TransformedTarget::Form& f) {
  a("transform", f.scale.transform)("unit", f.scale.unit)("largest", f.scale.largest);
  a("limits", f.limits)("bias", f.bias)("true_scores", f.true_scores);
}

}  // namespace tapegp
