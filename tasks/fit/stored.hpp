// What several parts of a calibration save.
#pragma once

#include <tapegp/conformal/split_conformal.hpp>
#include <tapegp/data/archive.hpp>

namespace tapegp {

inline auto stored_names(Score) { return score_names; }
inline std::array<std::string_view, 4> stored_names(TargetRange::Side) {
  return {"within", "below", "above", "between_steps"};
}
inline void fields(Archive& a, SplitConformal::Errors& e) {
  a("score", e.score)("errors", e.values)("sd", e.sd)("groups", e.groups)("weights", e.weights);
  a("has_signs", e.has_signs)("kinds", e.kinds)("stand_ins", e.stand_ins)("targets", e.targets);
  a("means", e.means)("curves", e.curves)("range", e.range)("sides", e.sides);
}

}  // namespace tapegp
