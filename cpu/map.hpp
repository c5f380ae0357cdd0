#pragma once

#include <tapegp/cpu/team.hpp>
#include <tapegp/engine/backend.hpp>

namespace tapegp::cpu {

/// Backend::map.
void map(Team team, const Output& out, Formula formula, const Operands& operands, Part part = Part::all);

}  // namespace tapegp::cpu
