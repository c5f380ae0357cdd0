#pragma once

#include <algorithm>
#include <numeric>

#include <tapegp/models/gp/gaussian_process.hpp>
#include <tapegp/models/registry.hpp>

namespace tapegp {

/// Class probabilities from a GP regression on being of each class, as 0 or 1. Of two classes, only the first
/// has one. They are rough in the tails, but follow local detail.
class OneAgainstRest final : public Component {
 public:
  static constexpr std::string_view key = "one_against_rest";

  OneAgainstRest(std::vector<SharedComponent> gps, std::vector<double> shares)
      : gps_(std::move(gps)), shares_(std::move(shares)) {
    require(shares_.size() >= 2 && gps_.size() == (shares_.size() == 2 ? 1 : shares_.size()),
            "its classes are unsound");
  }

  /// From each GP's means.
  [[nodiscard]] Prediction of_means(std::span<const std::vector<double>> means) const {
    constexpr double least = 0.03;  // of a class's share, since a regression can pass 0
    const std::size_t classes = shares_.size();
    std::vector<double> all;
    for (std::size_t i = 0; i < means[0].size(); ++i) {
      for (std::size_t k = 0; k < classes; ++k)
        all.push_back(std::clamp(k < means.size() ? means[k][i] : 1 - means[0][i], 0.0, 1.0) +
                      least * shares_[k]);
      const std::span own = std::span(all).last(classes);
      for (const double total = std::reduce(own.begin(), own.end()); double& p : own) p /= total;
    }
    return Prediction::of_labels(std::move(all), std::ssize(shares_));
  }

  [[nodiscard]] Prediction predict(MatrixView x, int threads) const override {
    std::vector<std::vector<double>> means;
    for (const SharedComponent& gp : gps_) means.push_back(gp->predict(x, threads).mean);
    return of_means(means);
  }
  [[nodiscard]] const GaussianProcess& first_gp() const override { return gps_[0]->first_gp(); }
  [[nodiscard]] Index classes() const override { return std::ssize(shares_); }

  void save(Archive archive) const override {
    archive.put("kind", std::string(key)).put("shares", shares_);
    for (auto gp = gps_.begin(); const Archive& part : archive.member("gps").elements(gps_.size()))
      (*gp++)->save(part);
  }
  static SharedComponent load(Archive archive, const Loading& loading) {
    std::vector<SharedComponent> gps;
    for (const Archive& part : archive.member("gps").elements()) gps.push_back(load_component(part, loading));
    return std::make_shared<OneAgainstRest>(std::move(gps), archive.get<std::vector<double>>("shares"));
  }

 private:
  std::vector<SharedComponent> gps_;
  std::vector<double> shares_;
};

}  // namespace tapegp
