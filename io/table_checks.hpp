// Internal: what is suspicious in a table that reads well.
#pragma once

#include <tapegp/io/table.hpp>

namespace tapegp {

/// Throws at a repeated, isolated extreme, such as −999, unless it is one of the `real` values.
/// Adds notes on index columns, inputs that give the target away, and rows in order.
void inspect(Table& table, std::span<const double> real, const std::string& file);

}  // namespace tapegp
