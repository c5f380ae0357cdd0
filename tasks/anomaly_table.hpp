// Which rows of a table are unlike those of another.
#pragma once

#include <tapegp/conformal/anomalies.hpp>
#include <tapegp/tasks/fit/table_model.hpp>

namespace tapegp {

/// What may be unusual: the target given the inputs, the inputs, or all the columns together.
enum class Unusual : std::uint8_t { target, inputs, row };
constexpr std::array<std::string_view, 3> unusual_names{"target", "inputs", "row"};

struct TableAnomalies : Anomalies {
  /// `queries` must have been read with the columns of `usual`. Of its split, the test rows are not used.
  TableAnomalies(const Columns& columns, const Split& usual, Table queries, Unusual what,
                 const AnomalyOptions& options = {}, const ModelOptions& model = {},
                 Score score = Score::normalized);

  Table table;  ///< with the rows that are data
  std::vector<double> scores;
  Prediction prediction;                 ///< for a target
  std::vector<std::string> input_flags;  ///< likewise, as `predict` gives them
  std::vector<std::string> clocks;       ///< the inputs that were left out, as they only tell the time
  AnomalyOptions rates;

 private:
  void judge_targets(const Columns& columns, const Split& usual, const AnomalyOptions& options,
                     const ModelOptions& model, Score score);
  void judge_distances(const Columns& columns, const Split& usual, bool with_target,
                       const AnomalyOptions& options, int threads);
};

}  // namespace tapegp
