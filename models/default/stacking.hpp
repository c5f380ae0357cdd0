#pragma once

#include <tapegp/models/default/contest.hpp>

namespace tapegp {

/// The best blend of a quantile network on the base and one on a linear model, or the base by itself where
/// that is as good. The arguments are as for a Contest.
Model stack(const Base& base, const Observations& rows, const Target& target, const ModelOptions& options);

}  // namespace tapegp
