// The Backend calls of the same names.
#pragma once

#include <tapegp/cpu/team.hpp>
#include <tapegp/engine/backend.hpp>

namespace tapegp::cpu {

void gather(Team team, const Tensor& out, const Tensor& source, const Tensor& rows);
void scatter_add(Team team, const Tensor& out, const Tensor& source, const Tensor& rows);
void shuffled_rows(const Tensor& out, Index rows, std::uint64_t seed, Index position);
void random(Team team, const Tensor& out, Distribution distribution, const RandomKey& key);
void adam(Team team, const AdamState& state);

}  // namespace tapegp::cpu
