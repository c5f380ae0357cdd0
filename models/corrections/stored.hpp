#pragma once

#include <tapegp/data/archive.hpp>
#include <tapegp/models/corrections/committee.hpp>

namespace tapegp {

inline void fields(Archive& a, Committee::Record& c) { a("features", c.features)("weights", c.weights); }

}  // namespace tapegp
