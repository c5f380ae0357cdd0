#pragma once

#include <tapegp/models/likelihoods/likelihood.hpp>

namespace tapegp {

/// Where f should start, and how widely it should vary, for targets of that mean and sd: the link between
/// them, inverted. Where the link does not reach so far, 0 and 1.
Scaler latent_start(const Likelihood& likelihood, const Parameters& parameters, Index features,
                    Scaler targets);

}  // namespace tapegp
