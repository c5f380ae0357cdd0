#pragma once

#include <tapegp/data/dataset.hpp>

namespace tapegp {

class Archive;

/// Some rows' numbers, in a copy if they needed one.
struct Expanded {
  [[nodiscard]] MatrixView x() const {
    return values.empty() ? given : column_major(values, std::ssize(values) / given.rows);
  }

  MatrixView given;
  std::vector<double> values;
};

/// Turns inputs of any kind into numbers between which distances mean something. A number stays as it is.
/// A category gives a few columns, however many levels it has, and a time can give its cycles too.
class Expansion {
 public:
  enum class Role : std::uint8_t {
    number,
    time,
    indicator,  ///< 1 for the level or weekday `value`, and else 0
    effect,     ///< of the level, on the target or on number `value` of several
    doubt,      ///< how little is known of that effect, from 0 to 1
    weekday,
    sine,  ///< of a cycle of `value` days
    cosine,
  };
  /// What an effect is of. Holidays fall on a date, such as 25 December, or on a day such as May's first
  /// Monday.
  enum class Level : std::uint8_t { code, date, weekday_of_month };
  struct Column {
    Index input = 0;
    Role role = Role::number;
    double value = 0;
    std::vector<double> levels, table;  ///< of an effect or doubt: the codes, ascending, and each one's
    Level level = Level::code;
  };

  /// It changes nothing.
  Expansion() = default;
  /// `of_rows` gets the numbers to train on, in which no row's target has reached its own inputs.
  static Expansion learn(const Observations& rows, bool with_cycles, Expanded& of_rows,
                         const Ranks& ranks = {});

  [[nodiscard]] Expanded operator()(MatrixView x) const;

  /// Of a column, at that value of its input.
  [[nodiscard]] double slope(Index column, double x) const;

  [[nodiscard]] Index input_of(Index column) const {
    return columns_.empty() ? column : columns_[column].input;
  }
  [[nodiscard]] Role role_of(Index column) const {
    return columns_.empty() ? Role::number : columns_[column].role;
  }
  /// Whether it is one quantity with the column before it, as are a category's indicators, or a sine and
  /// cosine.
  [[nodiscard]] bool joins_previous(Index column) const;
  /// Whether it places a level or a phase on a fixed scale, and so has none of its own to find.
  [[nodiscard]] bool is_coordinate(Index column) const;
  /// How many numbers that many inputs give. Throws InputError if it was learnt from another count.
  [[nodiscard]] Index width(Index inputs) const;

  /// The other way round.
  [[nodiscard]] Index inputs(Index width) const {
    return columns_.empty() ? width : columns_.back().input + 1;
  }

  friend void fields(Archive& archive, Expansion& expansion);

 private:
  std::vector<Column> columns_;  ///< none if every input is a number
};

}  // namespace tapegp
