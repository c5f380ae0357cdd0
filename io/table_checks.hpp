// Internal: what deserves a look in a table that has been read.
#pragma once

#include <tapegp/io/table.hpp>

namespace tapegp {

/// Throws at a repeated, isolated extreme, such as −999, unless it is among the `real` values.
void require_no_hidden_gaps(const Table& table, std::span<const double> real, const std::string& file);
/// Adds notes on what could spoil a fit to a random split.
void inspect(Table& table);

}  // namespace tapegp
