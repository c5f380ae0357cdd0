#pragma once

#include <functional>
#include <memory>

#include <tapegp/autodiff/ops.hpp>
#include <tapegp/data/scaler.hpp>
#include <tapegp/data/target_range.hpp>

namespace tapegp {

/// A mean at each point, with each one's variance or with their covariance.
struct Moments {
  Var mean;
  Var variance;
};

inline Var sd_of(const Moments& f) {
  constexpr double least_variance = 1e-12;  // sqrt has no slope at 0
  return sqrt(relu(f.variance) + least_variance);
}

/// Observed rows, on a tape.
struct Rows {
  Var z;  ///< the features
  Var y;
  Var known_noise;  ///< each row's own variance, if any is known
  Var present;      ///< of several outputs, if some are missing: 1 for each that is not
};

/// How a target depends on the latent function f, written in tape ops. Where a method takes f as a Var, it
/// has a column for each of several values to try, against which a column of targets broadcasts.
class Likelihood {
 public:
  explicit Likelihood(Parameters& parameters);
  virtual ~Likelihood() = default;

  /// log p(y | f)
  [[nodiscard]] virtual Var log_density(const Rows& rows, Var f) const = 0;
  /// The mean and variance of y, given f.
  [[nodiscard]] virtual Moments given(Var z, Var f) const = 0;

  /// Whether y is in the data's own units, as a count must be. Otherwise y and f are standardised.
  [[nodiscard]] virtual bool takes_raw_targets() const { return false; }
  /// P(target ≤ y | f), for a prediction's quantiles; none if it is not known.
  [[nodiscard]] virtual Var distribution(const Rows& /*rows*/, Var /*f*/) const { return {}; }

  // These come by quadrature over a normal f. Override them where there is a closed form.

  /// E log p(y | f) for each row.
  [[nodiscard]] virtual Var expected_log_density(const Rows& rows, const Moments& f) const;
  /// The mean and variance of y.
  [[nodiscard]] virtual Moments predictive(Var z, const Moments& f) const;
  /// E g(f) for each row.
  [[nodiscard]] Var expectation(const Moments& f, const std::function<Var(Var)>& g) const;

  // For the built-in likelihoods.

  /// If y is f plus normal noise, which exact inference needs: that noise's variance, as a column or one
  /// number.
  [[nodiscard]] virtual Var gaussian_noise(Var /*z*/) const { return {}; }
  /// How many latent functions it takes. They share a kernel. With several, f has a column for each, and the
  /// likelihood does its own integrals.
  [[nodiscard]] virtual Index latents() const { return 1; }
  /// How many targets a row has.
  [[nodiscard]] virtual Index outputs() const { return 1; }
  /// Why it cannot have that target, as in "must be above 0"; or nothing.
  [[nodiscard]] virtual std::string_view objection_to(double /*y*/) const { return {}; }
  [[nodiscard]] virtual TargetRange range() const { return {}; }
  /// Whether its classes are only labels, with no order.
  [[nodiscard]] virtual bool has_labels() const { return false; }
  /// The values that a target can take, ascending, if they are few.
  [[nodiscard]] virtual std::span<const double> classes() const { return {}; }
  /// A column for each of those.
  [[nodiscard]] virtual Var probabilities(Var /*z*/, const Moments& /*f*/) const { return {}; }
  /// As it is registered, for model files. Empty for a likelihood of your own.
  [[nodiscard]] virtual std::string_view name() const { return {}; }

 private:
  Arena arena_;
  Tensor nodes_, node_weights_;
};

/// What a likelihood is told of its fit.
struct LikelihoodInputs {
  Index features = 0;                                     ///< the columns of z
  Scaler target;                                          ///< from standardised units to the data's
  double variance = 1;                                    ///< of the standardised targets
  double variance_unit = 1;                               ///< a variance of 1, in the target's units
  bool noise_head = false;                                ///< whether the noise should vary with z
  std::function<std::vector<double>()> distinct_targets;  ///< ascending, in the data's units
  Random* random = nullptr;                               ///< for starting values
  Index outputs = 1;
};

/// Makes a likelihood for one fit, adding its parameters.
using LikelihoodRecipe = std::function<std::unique_ptr<Likelihood>(Parameters&, const LikelihoodInputs&)>;

/// Those that need no other option. All but the first are for the SVGPs.
constexpr std::array<std::string_view, 7> likelihood_names{
    "gaussian", "student-t", "poisson", "negative-binomial", "gamma", "bernoulli", "softmax"};
/// Throws InputError for an unknown name.
LikelihoodRecipe likelihood_named(std::string_view name);
/// For ModelOptions, where Gaussian noise is what is left unset.
inline LikelihoodRecipe likelihood_chosen(std::string_view name) {
  return name == likelihood_names[0] ? nullptr : likelihood_named(name);
}
inline bool is_likelihood_of_classes(std::string_view name) {
  return name == "bernoulli" || name == "softmax";
}

}  // namespace tapegp
