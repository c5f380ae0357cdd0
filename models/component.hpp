#pragma once

#include <tapegp/models/model.hpp>

namespace tapegp {

class GaussianProcess;
using SharedComponent = std::shared_ptr<const Component>;

/// What predicts: a GP, or a composite of other components. It never changes.
class Component {
 public:
  virtual ~Component() = default;

  /// The queries have been checked.
  [[nodiscard]] virtual Prediction predict(MatrixView x, int threads) const = 0;
  /// The same, given the prediction of `first_gp`, which a composite can use in place of making it again.
  [[nodiscard]] virtual Prediction predict_given(MatrixView x, const Prediction& /*of_gp*/,
                                                 int threads) const {
    return predict(x, threads);
  }
  /// Under the key "kind" goes its registered name.
  virtual void save(Archive archive) const = 0;
  /// The one whose parameters and summary stand for the whole.
  [[nodiscard]] virtual const GaussianProcess& first_gp() const = 0;

  /// How many labels it gives probabilities of, if any.
  [[nodiscard]] virtual Index classes() const { return 0; }

  // Where its latent function is that of `first_gp` alone, it can answer all that the GP can.

  [[nodiscard]] virtual bool is_one_gp() const { return false; }
  /// The same, around another GP.
  [[nodiscard]] virtual SharedComponent around(SharedComponent gp) const { return gp; }
};

/// What every part of a model is told as it loads.
struct Loading {
  const LoadOptions& options;
  const ModelSummary& summary;  ///< its rows and extents
};

}  // namespace tapegp
