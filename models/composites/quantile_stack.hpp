#pragma once

#include <tapegp/data/expansion.hpp>
#include <tapegp/models/component.hpp>
#include <tapegp/models/corrections/quantile_network.hpp>
#include <tapegp/models/corrections/ridge.hpp>

namespace tapegp {

/// A weighted mean of several sets of quantiles. Each is a base's mean, plus its sd times what a network
/// makes of the inputs and that prediction. The base is a GP, or a linear model.
class QuantileStack final : public Component {
 public:
  static constexpr std::string_view key = "quantile_stack";

  struct Member {
    std::optional<Ridge> linear;  ///< its base; without one, the GP
    std::shared_ptr<const QuantileNetwork> network;
    double weight = 1;
  };
  /// `gp` may be a composite. It is asked only if a member needs it; otherwise a latent sd is `latent_share`
  /// of the sd.
  QuantileStack(SharedComponent gp, Expansion expansion, std::vector<Member> members, double latent_share);

  /// What a network sees, column by column: the numbers, the base's mean, and the log of its sd.
  static std::vector<double> features(MatrixView numbers, const Prediction& base);
  /// Adds a member's share, given its network's quantiles for the base's last rows.
  static void add(double weight, const Prediction& base, std::span<const double> standard,
                  std::span<double> sum);

  [[nodiscard]] Prediction predict(MatrixView x, int threads) const override;
  [[nodiscard]] Prediction predict_given(MatrixView x, const Prediction& of_gp, int threads) const override;
  [[nodiscard]] const GaussianProcess& first_gp() const override { return gp_->first_gp(); }
  void save(Archive archive) const override;
  static SharedComponent load(Archive archive, const Loading& loading);

 private:
  [[nodiscard]] bool needs_gp() const;
  [[nodiscard]] Prediction stacked(MatrixView x, const Prediction& of_gp, int threads) const;

  SharedComponent gp_;
  Expansion expansion_;
  std::vector<Member> members_;
  double latent_share_;
};

}  // namespace tapegp
