#pragma once

#include <tapegp/models/corrections/local_scale.hpp>
#include <tapegp/models/corrections/stored.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>
#include <tapegp/models/registry.hpp>

namespace tapegp {

/// Another component, whose sd a network rescales where its errors are larger or smaller than it says.
class LocallyScaled final : public Component {
 public:
  static constexpr std::string_view key = "locally_scaled";

  LocallyScaled(SharedComponent inner, std::shared_ptr<const LocalScale> scale)
      : inner_(std::move(inner)), scale_(std::move(scale)) {}
  /// From predictions of those rows that did not see them.
  LocallyScaled(const SharedComponent& inner, const Observations& rows, const Prediction& p,
                const ModelOptions& options)
      : LocallyScaled(inner, std::make_shared<LocalScale>(
                                 numbers_of(*inner, rows.x).x(), rows.y, p.mean, p.sd,
                                 CommitteeOptions{options.device, options.threads, options.seed})) {}

  /// False if the network found nothing that holds on unseen rows.
  [[nodiscard]] bool varies() const { return scale_->varies(); }

  [[nodiscard]] Prediction predict(MatrixView x, int threads) const override {
    return rescaled(inner_->predict(x, threads), x, threads);
  }
  [[nodiscard]] Prediction predict_given(MatrixView x, const Prediction& of_gp, int threads) const override {
    return rescaled(inner_->predict_given(x, of_gp, threads), x, threads);
  }

  [[nodiscard]] const GaussianProcess& first_gp() const override { return inner_->first_gp(); }
  [[nodiscard]] bool is_one_gp() const override { return inner_->is_one_gp(); }
  [[nodiscard]] SharedComponent around(SharedComponent gp) const override {
    return std::make_shared<LocallyScaled>(inner_->around(std::move(gp)), scale_);
  }

  void save(Archive archive) const override {
    const LocalScale::Record scale = scale_->record();
    archive.put("kind", std::string(key)).put<Committee::Record>("networks", scale).put("power", scale.power);
    inner_->save(archive.member("inner"));
  }

  static SharedComponent load(Archive archive, const Loading& loading) {
    const LocalScale::Record scale{archive.get<Committee::Record>("networks"), archive.get<double>("power")};
    SharedComponent inner = load_component(archive.member("inner"), loading);
    require(scale.features.size() == inner->first_gp().regressor->input_scalers().size() + 2,
            "its local scale does not fit its inputs");
    return std::make_shared<LocallyScaled>(
        std::move(inner), std::make_shared<LocalScale>(
                              scale, CommitteeOptions{loading.options.device, loading.options.threads}));
  }

 private:
  [[nodiscard]] Prediction rescaled(Prediction p, MatrixView x, int threads) const {
    const std::vector<double> factors = scale_->factors(numbers_of(*inner_, x).x(), p.mean, p.sd, threads);
    return std::move(p).rescaled(factors);
  }
  static Expanded numbers_of(const Component& inner, MatrixView x) {
    return inner.first_gp().regressor->expansion()(x);
  }

  SharedComponent inner_;
  std::shared_ptr<const LocalScale> scale_;
};

}  // namespace tapegp
