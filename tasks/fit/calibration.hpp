#pragma once

#include <tapegp/tasks/fit/held_out.hpp>

namespace tapegp {

/// A method that makes more of the calibration rows, by scores that depend on the query.
class PerQueryConformal {
 public:
  virtual ~PerQueryConformal() = default;

  /// One result for each request.
  [[nodiscard]] virtual std::vector<CalibratedPrediction> predict(MatrixView x,
                                                                  std::span<const PredictOptions> requests,
                                                                  int threads,
                                                                  const StrataOfBoth& strata) const = 0;
  virtual void save(Archive archive) const = 0;
};

/// The held-out scores can answer every query. Full conformal or CV+ answers in their place for plain new
/// inputs, from the held-out rows of that kind.
struct Calibration {
  static Calibration load(Archive archive, const Model& model, const LoadOptions& options);
  void save(Archive archive) const;

  HeldOut held_out;
  Conformal method = Conformal::split;
  std::shared_ptr<const PerQueryConformal> per_query;  ///< optional
  /// Of several outputs on a small table, a second model that has trained on the calibration rows too. It
  /// gives only the means and sds, so the guarantee is not touched.
  std::optional<Model> refitted;
};

/// The places of the rows with plain new inputs, among the first `rows`.
std::vector<Index> with_new_inputs(std::span<const Index> kinds, Index rows);

}  // namespace tapegp
