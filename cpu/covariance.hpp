// Backend::covariance and its adjoint, for single, non-empty matrices.
#pragma once

#include <tapegp/cpu/team.hpp>
#include <tapegp/engine/backend.hpp>

namespace tapegp::cpu {

void covariance(Team team, const Output& out, const Covariance& k);
void covariance_adjoint(Team team, const CovarianceGradient& out, const Covariance& k,
                        const Tensor& gradient);

}  // namespace tapegp::cpu
