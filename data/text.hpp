// Names and labels, as people see them.
#pragma once

#include <string>
#include <string_view>

namespace tapegp {

/// Without spaces at either end, no-break ones included.
std::string_view trimmed(std::string_view text);
/// With each run of spaces, of any kind, as one plain space, and without marks that cannot be seen.
std::string as_seen(std::string_view text);
std::string lower_case(std::string_view text);

}  // namespace tapegp
