#pragma once

#include <optional>

#include <tapegp/models/features/mlp.hpp>
#include <tapegp/models/likelihoods/likelihood.hpp>

namespace tapegp {

/// The variance of the noise that is added to f: one level, which a small network may vary with z.
class Noise {
 public:
  Noise(Parameters& parameters, const LikelihoodInputs& inputs);

  /// The learnt variance: a column, or one number for all.
  [[nodiscard]] Var at(Var z) const;
  /// With any that is known.
  [[nodiscard]] Var of(const Rows& rows) const {
    return rows.known_noise ? at(rows.z) + rows.known_noise : at(rows.z);
  }

 private:
  Parameter level_;
  std::optional<Mlp> head_;
};

}  // namespace tapegp
