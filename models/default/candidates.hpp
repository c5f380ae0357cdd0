// The GPs that the default model builds on. Each keeps any option that its user has changed, and sets the
// rest.
#pragma once

#include <tapegp/models/default/policy.hpp>
#include <tapegp/models/model.hpp>

namespace tapegp {

/// A model, with its predictions of some rows that did not shape them.
struct Base {
  Model model;
  Dataset judged;  ///< the last of the rows that it was given, of every rank
  Prediction out_of_sample;
  std::string name;
};

/// A GP on rows in a random order, so that the last few are a fair sample.
struct GpCandidate {
  GpCandidate(Dataset shuffled, const ModelOptions& given,
              Index most_exact_rows = default_policy.most_exact_rows);

  /// The places of the gross outliers, ascending.
  [[nodiscard]] std::vector<Index> find_outliers(const ModelOptions& given) const;
  [[nodiscard]] Base as_base(const ModelOptions& given) const;

  /// The last rows, which `left_out` is of.
  [[nodiscard]] Observations judged() const { return rows.view().last(std::ssize(left_out.mean)); }
  [[nodiscard]] std::vector<double> errors() const { return residuals(judged().y, left_out.mean); }
  [[nodiscard]] std::vector<double> all_errors(int threads) const;

  Dataset rows;
  Model model;
  Prediction left_out;
};

/// A quicker GP for each class against the rest, on rows in a random order.
Base train_class_gps(const Dataset& rows, const ModelOptions& given);

/// A tree under a network, or the network alone if the leaves add little. The last rows in `order` judge it.
Base train_tree_candidate(const Observations& rows, std::span<const Index> order, const ModelOptions& given);

}  // namespace tapegp
