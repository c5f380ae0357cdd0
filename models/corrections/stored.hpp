#pragma once

#include <tapegp/data/archive.hpp>
#include <tapegp/models/corrections/committee.hpp>
#include <tapegp/models/corrections/ramps.hpp>

namespace tapegp {

inline auto stored_names(Activation) { return activation_names; }
inline void fields(Archive& a, MlpOptions& m) {
  a("widths", m.widths)("activation", m.activation)("dropout", m.dropout);
}
inline void fields(Archive& a, Ramps& r) { a("scaler", r.scaler)("extent", r.extent)("edges", r.edges); }
inline void fields(Archive& a, Committee::Record& c) { a("features", c.features)("weights", c.weights); }

}  // namespace tapegp
