#pragma once

#include <tapegp/data/archive.hpp>
#include <tapegp/models/registry.hpp>

namespace tapegp {

/// One component's mean, plus another that was trained on what the first leaves. All the spread is the
/// second's.
class TrendPlusResidual final : public Component {
 public:
  static constexpr std::string_view key = "trend_plus_residual";

  TrendPlusResidual(SharedComponent trend, SharedComponent residual)
      : trend_(std::move(trend)), residual_(std::move(residual)) {}

  [[nodiscard]] Prediction predict(MatrixView x, int threads) const override {
    return residual_->predict(x, threads).shifted(trend_->predict(x, threads).mean);
  }

  [[nodiscard]] const GaussianProcess& first_gp() const override { return residual_->first_gp(); }

  void save(Archive archive) const override {
    archive.put("kind", std::string(key));
    trend_->save(archive.member("trend"));
    residual_->save(archive.member("residual"));
  }

  static SharedComponent load(Archive archive, const Loading& loading) {
    return std::make_shared<TrendPlusResidual>(load_component(archive.member("trend"), loading),
                                               load_component(archive.member("residual"), loading));
  }

 private:
  SharedComponent trend_, residual_;
};

}  // namespace tapegp
