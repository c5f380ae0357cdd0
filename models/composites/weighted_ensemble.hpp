#pragma once

#include <tapegp/data/archive.hpp>
#include <tapegp/models/gp/gaussian_process.hpp>
#include <tapegp/models/registry.hpp>

namespace tapegp {

/// A weighted sum of some components' means, and another of their sds. Files of format 2 hold such blends.
class WeightedEnsemble final : public Component {
 public:
  static constexpr std::string_view key = "weighted_ensemble";

  struct Member {
    SharedComponent component;
    double weight;
    double sd_weight;  ///< which also brings its sd to the scale of its errors
  };
  explicit WeightedEnsemble(std::vector<Member> members) : members_(std::move(members)) {
    require(!members_.empty(), "an ensemble needs a member");
    for (const Member& member : members_)
      require(member.component->first_gp().regressor->has_gaussian_noise(),
              "only normal predictions can be blended by their means and sds");
  }

  [[nodiscard]] Prediction predict(MatrixView x, int threads) const override {
    Prediction out = Prediction::of_size(x.rows);
    for (const Member& member : members_) {
      const Prediction p = member.component->predict(x, threads);
      for (Index i = 0; i < x.rows; ++i) {
        out.mean[i] += member.weight * p.mean[i];
        out.sd[i] += member.sd_weight * p.sd[i];
        out.latent_sd[i] += member.weight * p.latent_sd[i];
      }
    }
    return out;
  }

  [[nodiscard]] const GaussianProcess& first_gp() const override {
    return members_.front().component->first_gp();
  }

  void save(Archive archive) const override {
    archive.put("kind", std::string(key));
    for (auto member = members_.begin();
         Archive& part : archive.member("members").elements(members_.size())) {
      part.put("weight", member->weight).put("sd_weight", member->sd_weight);
      (member++)->component->save(part.member("component"));
    }
  }

  static SharedComponent load(Archive archive, const Loading& loading) {
    std::vector<Member> members;
    for (Archive& part : archive.member("members").elements())
      members.push_back({load_component(part.member("component"), loading), part.get<double>("weight"),
                         part.get<double>("sd_weight")});
    return std::make_shared<WeightedEnsemble>(std::move(members));
  }

 private:
  std::vector<Member> members_;
};

}  // namespace tapegp
