#pragma once

#include <tapegp/engine/require.hpp>
#include <tapegp/models/inference/exact.hpp>

namespace tapegp {

/// An exact GP for each query, on its nearest rows.
class NeighboursInference final : public ExactInference {
 public:
  static constexpr std::string_view key = "neighbours";

  explicit NeighboursInference(const InferenceSizes& sizes) : neighbours_(sizes.neighbours) {
    require<OptionError>(neighbours_ > 0, "the count of neighbours is {}; it must be at least 1",
                         neighbours_);
  }

  [[nodiscard]] std::string_view name() const override { return key; }
  [[nodiscard]] InferenceSizes sizes() const override { return {.neighbours = neighbours_}; }
  [[nodiscard]] double numbers_held(double /*rows*/, double /*features*/, double batch,
                                    double blocks) const override {
    return numbers_in_a_step(batch, blocks);
  }
  [[nodiscard]] std::shared_ptr<const GaussianProcess> condition(Conditioning trained) const override;

 private:
  Index neighbours_;
};

}  // namespace tapegp
