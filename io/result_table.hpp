// Results as named columns, and as CSV.
#pragma once

#include <functional>

#include <tapegp/conformal/intervals.hpp>
#include <tapegp/data/table.hpp>

namespace tapegp {

using Write = std::function<void(std::string_view)>;

struct ResultColumn {
  enum class Holds : std::uint8_t { numbers, counts, text };
  std::string name;
  Holds holds;
  std::vector<double> numbers;  ///< or counts
  std::vector<std::string> text;
};

/// Columns of equal length, which must outlive it. NaN is written as an empty cell.
class ResultTable {
 public:
  /// The columns hold nothing for rows that are not data, but for those that are kept.
  explicit ResultTable(std::span<const NonData> non_data = {}) : non_data_(non_data) {}

  /// The column `flag`, which also says why a row is not data.
  void add_flags(std::span<const std::string> flags);
  void add(std::string name, std::span<const double> numbers, Index stride = 1);
  void add(std::string name, std::span<const std::string> text, Index stride = 1);
  void add(std::string name, std::span<const Index> counts);
  /// `class`, and `set` with | between its labels. The probabilities stand row after row.
  void add_classes(std::span<const std::string> labels, std::span<const double> probabilities,
                   std::span<const std::uint8_t> sets);
  /// As `p_LABEL`.
  void add_probabilities(std::span<const std::string> labels, std::span<const double> probabilities);
  /// Its quantiles and exceedances, named as they were asked for.
  void add_distribution(const Intervals& intervals, const PredictOptions& asked);
  /// Columns that are copied from the input, row after row.
  void add_kept(std::span<const std::string> names, std::span<const std::string> cells);

  [[nodiscard]] std::string header() const;
  /// In pieces. The count includes the rows that are not data.
  void write_rows(Index rows, const Write& write) const;
  /// A copy, of that many rows.
  [[nodiscard]] std::vector<ResultColumn> columns(Index rows) const;

 private:
  struct Field {
    std::string name;
    ResultColumn::Holds holds;
    std::span<const double> numbers;
    std::span<const std::string> text;
    Index stride;
    std::span<const Index> counts;
    enum class Role : std::uint8_t { result, flag, kept } role = Role::result;
  };

  struct Cell {
    std::string_view text;
    double number = std::numeric_limits<double>::quiet_NaN();
  };
  /// `next` is the first row from this one on that is not data.
  [[nodiscard]] Cell cell_of(const Field& field, Index row, std::span<const NonData>::iterator next) const;

  std::vector<Field> fields_;
  std::vector<std::string> likeliest_, sets_;  ///< that their fields view, which a move keeps in place
  std::span<const NonData> non_data_;
};

/// Takes results in pieces, each with the same columns.
using UseResults = std::function<void(const ResultTable&, Index rows)>;
UseResults as_csv(Write write);

}  // namespace tapegp
