// Which series each row of a table belongs to, and where in it.
#pragma once

#include <tapegp/data/calendar.hpp>
#include <tapegp/tasks/forecast/clock.hpp>

namespace tapegp {

/// Columns by name, or by number from 1. What is left empty is found.
struct SeriesColumns {
  std::vector<std::string> series;  ///< whose labels together tell the series apart
  std::string time;
  std::vector<std::string> known;  ///< inputs that are known in advance
};

/// A table's rows, laid out as evenly spaced series in the order of their labels.
struct Panel {
  struct Member {
    std::vector<std::string> labels;  ///< one for each column of the series
    std::vector<Index> rows;          ///< the table's row at each time, or `absent`
    std::vector<double> y;
    std::vector<double> times;  ///< empty with no clock
    std::vector<double> seasons;
    Spacing spacing;
  };
  static constexpr Index absent = -1;

  /// Each series reaches at least `horizon` rows beyond its last target.
  Panel(const Table& table, const SeriesColumns& named, Index horizon);

  /// The table's rows that lie between two shares of each series' known part. Beyond 1 is the future.
  [[nodiscard]] std::vector<Index> rows_between(double from, double until) const;

  std::optional<Clock> clock;
  std::vector<Index> series_inputs;
  std::vector<Member> members;
  Index without_values = 0;  ///< series that were left out
  Index repeats = 0;         ///< rows that were left out as copies
  Index averaged = 0;        ///< times that had two targets, as when the clocks go back
};

/// Its place among the inputs. Throws OptionError, naming the option, if there is none.
Index input_named(const Columns& columns, const std::string& name, std::string_view option);

}  // namespace tapegp
