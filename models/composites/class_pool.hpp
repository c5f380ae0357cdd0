#pragma once

#include <tapegp/data/expansion.hpp>
#include <tapegp/models/component.hpp>
#include <tapegp/models/corrections/fold_networks.hpp>

namespace tapegp {

/// Class probabilities from a GP and some networks, as a weighted sum of their logarithms. The weights need
/// not add up to 1, so they also set how sure it is.
class ClassPool final : public Component {
 public:
  static constexpr std::string_view key = "class_pool";

  struct Member {
    std::shared_ptr<const FoldNetworks> networks;  ///< whose outputs add to the log of each class's share
    double weight = 0;
  };
  struct Form {
    Expansion expansion;
    std::vector<double> shares;  ///< of the classes, among the training rows
    double gp_weight = 0;
    double doubt = 0;  ///< the chance that a row is like no other, and so only the shares tell of it
  };

  ClassPool(SharedComponent gp, Form form, std::vector<Member> members);
  static SharedComponent load(Archive archive, const Loading& loading);

  [[nodiscard]] Prediction predict(MatrixView x, int threads) const override;
  void save(Archive archive) const override;
  [[nodiscard]] const GaussianProcess& first_gp() const override { return gp_->first_gp(); }

  [[nodiscard]] Index classes() const override { return std::ssize(form_.shares); }

  /// What a GP's probabilities add to the log of each class's share.
  static std::vector<double> evidence_of(const Prediction& of_gp, std::span<const double> shares);

 private:
  SharedComponent gp_;
  Form form_;
  std::vector<Member> members_;
};

}  // namespace tapegp
