#pragma once

#include <tapegp/models/gp/gaussian_process.hpp>

namespace tapegp {

/// Every prediction draws on every row, or on every inducing point.
class GlobalPosterior final : public GaussianProcess {
 public:
  /// On the tape that lasts. It is called again, with more jitter, until it works.
  using Make = std::function<Posterior(Tape&, double jitter)>;
  GlobalPosterior(Conditioning trained, const Make& make);
  /// Given its training rows, and any that were added before it was saved.
  static std::shared_ptr<const GlobalPosterior> exact(Conditioning trained);

  [[nodiscard]] const GlobalPosterior* global() const override { return this; }
  /// As constants of another tape.
  Posterior posterior(Tape& tape) const;

  // For an exact GP only.

  [[nodiscard]] bool is_exact() const { return static_cast<bool>(observed_); }
  [[nodiscard]] bool can_leave_out() const override { return is_exact(); }
  [[nodiscard]] Prediction leave_out_last(Index count, int threads) const override;
  [[nodiscard]] std::shared_ptr<GlobalPosterior> with_rows(StandardRows rows, int threads) const;
  /// The end of its factor and weights. Those rows' parts of K⁻¹ and K⁻¹ r need no more.
  Posterior last_rows(Tape& tape, Index count) const;

 private:
  [[nodiscard]] Moments moments(Var z) const override {
    return marginals(regressor->prior(), posterior(z.tape()), z);
  }
  void save_posterior(Archive archive) const override;

  Tensor anchors_, factor_, weights_, root_;
  Tensor observed_;  ///< an exact GP's targets, beside their noise
  std::vector<std::shared_ptr<const StandardRows>> added_;
};

}  // namespace tapegp
