// Models for millions of rows: a network carries the long-range trend, and a tree of exact GPs what is left.
#pragma once

#include <tapegp/models/model.hpp>

namespace tapegp {

struct Tree {
  /// On all the rows but gross outliers.
  static Tree grow(const Observations& rows, const ModelOptions& options);

  /// `residual` is the leaves, or a composite around them.
  [[nodiscard]] Model with(std::shared_ptr<const Component> residual) const;

  Model trend, leaves;
  std::vector<Outlier> outliers;
};

/// A tree that was grown without the last few rows in a random `order`, as it predicts those, of every rank.
struct TestedTree {
  TestedTree(const Observations& rows, std::span<const Index> order, const ModelOptions& options);

  Dataset held_out;
  Tree tree;
  Prediction of_trend, of_leaves;
  std::vector<double> left;  ///< of the targets, by the trend
};

Model train_tree(const Observations& rows, const ModelOptions& options);

}  // namespace tapegp
