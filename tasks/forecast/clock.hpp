// The columns of a table that tell the time.
#pragma once

#include <tapegp/data/table.hpp>

namespace tapegp {

struct Clock {
  /// All but numbers are in days since 1970.
  enum class Style : std::uint8_t { number, date, date_and_time, month, quarter, year };

  [[nodiscard]] bool has_dates() const { return style != Style::number; }
  /// As the table would write it, but that dates are in ISO's order.
  [[nodiscard]] std::string text(double time) const;

  std::string name;
  Style style = Style::number;
  std::vector<Index> inputs;  ///< that it is made of
  std::vector<double> times;  ///< of each row, or NaN
  bool is_certain = true;     ///< or only a guess, which fails if its times repeat
};

/// The ways to tell a table's time, the likeliest first. `named` is empty, or the column to use.
std::vector<Clock> clocks_of(const Table& table, std::optional<Index> named);

/// Whether it is a quarter or a week of some year, such as 2024Q1 or 2024-W05.
bool names_a_period(const std::string& label);

/// Whether its values rise from row to row, as a count of the rows does.
bool rises_steadily(MatrixView column);

}  // namespace tapegp
