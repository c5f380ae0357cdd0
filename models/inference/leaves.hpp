#pragma once

#include <tapegp/engine/require.hpp>
#include <tapegp/models/inference/exact.hpp>

namespace tapegp {

constexpr Index queries_for_a_tree = Index{1} << 20;  ///< at once

/// An exact GP in each leaf of a tree. Each prediction draws on the leaves that its query lies in or near.
class LeavesInference final : public ExactInference {
 public:
  static constexpr std::string_view key = "leaves";

  explicit LeavesInference(const InferenceSizes& sizes) : leaf_size_(sizes.leaf_size) {
    require<OptionError>(leaf_size_ > 0, "the leaf size is {}; it must be at least 1", leaf_size_);
  }

  [[nodiscard]] std::string_view name() const override { return key; }
  [[nodiscard]] InferenceSizes sizes() const override { return {.leaf_size = leaf_size_}; }
  [[nodiscard]] double numbers_held(double rows, double /*features*/, double batch,
                                    double blocks) const override {
    constexpr double squares_in_a_batch = 72;  // of leaves, with their queries
    const double leaf = std::min(rows, static_cast<double>(leaf_size_));
    return std::max(numbers_in_a_step(batch, blocks), squares_in_a_batch * leaf * leaf);
  }
  [[nodiscard]] std::shared_ptr<const GaussianProcess> condition(Conditioning trained) const override;

 private:
  Index leaf_size_;
};

}  // namespace tapegp
