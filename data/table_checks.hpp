// What deserves a look in a table that has been read.
#pragma once

#include <set>

#include <tapegp/data/table.hpp>

namespace tapegp {

/// Throws at a repeated, isolated extreme that looks like a code, such as −999, unless it is among the `real`
/// values.
void require_no_hidden_gaps(const Table& table, std::span<const double> real, const std::string& file);
/// Throws if a target of text is a name, not a class.
void require_few_classes(const Table& table, const std::string& file);

/// Takes out the inputs that only number the rows, with a note, unless their positions are among those
/// `wanted`.
void leave_out_row_numbers(Table& table, const std::set<std::size_t>& wanted);
/// Whether a column is a date, or is named as a count of time is.
bool is_named_as_time(const Column& column);
/// Adds notes on what could spoil a fit to a random split.
void inspect(Table& table);

}  // namespace tapegp
