#pragma once

#include <tapegp/data/archive.hpp>
#include <tapegp/models/corrections/committee.hpp>

namespace tapegp {

inline auto stored_names(Activation) { return activation_names; }
inline void fields(Archive& a, MlpOptions& m) {
  a("widths", m.widths)("activation", m.activation)("dropout", m.dropout);
}
inline void fields(Archive& a, Committee::Record& c) { a("features", c.features)("weights", c.weights); }

}  // namespace tapegp
