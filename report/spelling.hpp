#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tapegp {

/// The value may be empty.
using SpellOption = std::function<std::string(std::string_view name, std::string_view value)>;

/// The library names an option between backticks, as in `date_format = %d/%m/%Y`. This puts each in a front
/// end's own terms.
std::string respelled(const std::string& message, const SpellOption& spell);

}  // namespace tapegp
