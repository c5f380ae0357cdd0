#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include <tapegp/data/keys.hpp>
#include <tapegp/data/table_checks.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/tasks/anomaly_table.hpp>
#include <tapegp/tasks/fit/scored_rows.hpp>
#include <tapegp/tasks/study.hpp>

namespace tapegp {
namespace {

/// With the target as a last input.
Dataset whole_rows(const Dataset& rows) {
  Dataset whole = rows.with_inputs({}, rows.columns + 1);
  for (Index i = 0; i < rows.rows(); ++i) {
    whole.inputs.insert(whole.inputs.end(), rows.inputs.begin() + i * rows.columns,
                        rows.inputs.begin() + (i + 1) * rows.columns);
    whole.inputs.push_back(rows.y[i]);
  }
  return whole;
}

/// Also marks any value that the encoding would hide: a category that training never saw, or a first gap.
Dataset with_surprises(const Encoder& encoder, const Dataset& rows) {
  Dataset encoded = encoder.encode(rows);
  for (Index i = 0; i < rows.rows(); ++i) encoded.y[i] = encoder.has_unseen(rows.x(), i) ? 1 : 0;
  return whole_rows(encoded);
}

void flag_rows_without_target(Table& queries) {
  const std::vector<double>& y = queries.rows.y;
  require(y.empty() || std::ranges::any_of(y, [](double value) { return !std::isnan(value); }),
          "no new row has a '{}'; add that column, or give `unusual = inputs`", queries.columns.target.name);
  const std::vector<NonData> known = queries.non_data;
  for (Index row = 0; row < std::ssize(y); ++row) {
    if (std::isnan(y[row]) && !std::ranges::binary_search(known, row, {}, &NonData::row))
      queries.non_data.push_back({row, "no target"});
  }
  std::ranges::sort(queries.non_data, {}, &NonData::row);
}

/// Whether an input only tells the time, which in the new rows has moved on. Every new row would be unusual
/// in it.
bool is_moving_clock(const Table& queries, const Split& usual, Index input) {
  const auto present = [&](const Dataset& rows, std::span<const Index> order) {
    std::vector<double> values = picked(columns_of(rows.x().column(input)), order);
    std::erase_if(values, [](double value) { return std::isnan(value); });
    return values;
  };
  std::vector<Index> file_order = index_range(0, usual.train.rows());
  if (!usual.train.row_numbers.empty())
    std::ranges::sort(file_order, {}, [&](Index row) { return usual.train.row_numbers[row]; });
  const std::vector<double> old = present(usual.train, file_order);
  std::vector<double> now = present(queries.rows, index_range(0, queries.rows.rows()));
  const Column& column = queries.columns.inputs[input];
  if (old.empty() || now.empty() || column.kind == ColumnKind::category) return false;
  const bool counts_on = now.size() > 2 && std::ranges::is_sorted(old) && std::ranges::is_sorted(now) &&
                         old.front() < old.back();
  const auto [first, last] = std::ranges::minmax(old);
  const Index outside =
      std::ranges::count_if(now, [&](double value) { return value < first || value > last; });
  const auto lies_in_this_era = [&](double unit) {
    return first > 6e8 * unit && last < 4e9 * unit;
  };  // 1989 to 2096
  const bool is_unix_time = lies_in_this_era(1) || lies_in_this_era(1000);
  return (is_named_as_time(column) || counts_on || is_unix_time) && 4 * outside > std::ssize(now);
}

/// A row lies close to its copies and to its subject's other rows, so it cannot show how far off a new row
/// may lie. These are the columns in which such rows agree, if there are enough sets of them to put each
/// whole on one side.
std::vector<ColumnRange> columns_of_units(const Dataset& encoded) {
  constexpr Index fewest_sets = 20;
  std::vector<std::vector<ColumnRange>> choices;
  for (const SubjectColumns& level : find_subjects(encoded)) choices.push_back(level.columns);
  choices.push_back({{0, encoded.columns}});
  const auto found = std::ranges::find_if(choices, [&](const std::vector<ColumnRange>& columns) {
    const Sets sets(keys_of(encoded.x(), columns));
    return sets.rows_with_a_twin() > 0 && sets.count() >= fewest_sets;
  });
  return found == choices.end() ? std::vector<ColumnRange>() : *found;
}

/// 1 for each query of a new subject or level that an earlier query had too.
std::vector<std::uint8_t> later_rows_of_new_units(MatrixView x, std::span<const Index> kinds,
                                                  const SeenInputs& seen) {
  std::vector<std::uint8_t> follows(kinds.size());
  std::vector<std::vector<Key>> subjects;
  for (const SubjectColumns& level : seen.subjects) subjects.push_back(keys_of(x, level.columns));
  std::set<std::pair<Index, Key>> met;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] < familiarity::new_subject) continue;
    const Key unit = kinds[i] < familiarity::new_level ? subjects[kinds[i] - familiarity::new_subject][i] : 0;
    follows[i] = met.emplace(kinds[i], unit).second ? 0 : 1;
  }
  return follows;
}

}  // namespace

TableAnomalies::TableAnomalies(const Columns& columns, const Split& usual, Table queries, Unusual what,
                               const AnomalyOptions& options, const ModelOptions& model, Score score)
    : table(std::move(queries)), rates(options) {
  columns.require_one_number("a search for anomalies");
  (void)find_anomalies({}, {}, options);  // checks the options before the long work
  if (what == Unusual::target) flag_rows_without_target(table);
  table.rows = data_rows(table.rows, table.non_data);
  require(table.rows.rows() > 0, "there are no new rows");

  std::vector<Index> inputs;
  for (Index j = 0; j < table.rows.columns; ++j)
    is_moving_clock(table, usual, j) ? clocks.push_back(columns.inputs[j].name) : inputs.push_back(j);
  require(!inputs.empty() || what != Unusual::inputs, "the only inputs tell the time; give `unusual = row`");
  if (inputs.empty()) what = Unusual::row;  // the target by itself
  const auto timeless = [&](const Dataset& rows) { return Table{columns, rows}.with_inputs(inputs).rows; };
  const Split known{timeless(usual.train), timeless(usual.calibration), {}, usual.is_random};
  table = table.with_inputs(inputs);

  if (what == Unusual::target) {
    judge_targets(table.columns, known, options, model, score);
  } else {
    judge_distances(table.columns, known, what == Unusual::row, options, model.threads);
  }
}

void TableAnomalies::judge_targets(const Columns& columns, const Split& usual, const AnomalyOptions& options,
                                   const ModelOptions& model, Score score) {
  require<OptionError>(score != Score::quantile, "anomalies take the normalized, absolute or interval score");
  const Encoder encoder = Encoder::learn(columns, usual.train);
  const ScoredModel fitted(
      {encoder.encode(usual.train), encoder.encode(usual.calibration), {}, usual.is_random},
      [&](const Dataset& rows) { return candidate(model).trained(rows, model.seed); },
      CalibrationOptions().alpha);
  const ScoredRows& held = fitted.scored;
  const Dataset rows = encoder.encode(table.rows);
  prediction = fitted.predict(rows.x());
  for (Index i = 0; i < rows.rows(); ++i) input_flags.push_back(encoder.flags(table.rows.x(), i));
  const std::vector<Index> kinds = fitted.familiarity.judge(rows.x(), prediction);
  // A model's smallest sds are its least trustworthy, and they would fill the tail that anomalies must
  // beat. The floor treats old and new rows alike, so the p-values hold.
  std::vector<double> all = picked(held.prediction.sd, index_range(0, held.held_out()));
  extend(all, prediction.sd);
  const double floor = median(all);
  const auto judged = [&](std::span<const double> y, const Prediction& p,
                          std::span<const Index> kinds_of_rows) {
    std::vector<double> sds = p.sd;
    for (double& sd : sds) sd = std::max(sd, floor);
    return scores_of(y, {p.mean, fitted.familiarity.for_scoring(kinds_of_rows, {.sd = sds}).sd}, score);
  };
  scores = judged(rows.y, prediction, kinds);
  const std::vector<double> query_weights(held.weights.empty() ? 0 : scores.size(), 1);
  static_cast<Anomalies&>(*this) =
      find_anomalies(judged(held.rows.y, held.prediction, held.kinds), scores, options,
                     {.calibration = {{}, held.weights, held.kinds, held.stand_ins},
                      .queries = {{}, query_weights, kinds},
                      .follows_another = later_rows_of_new_units(rows.x(), kinds, fitted.familiarity.seen)});
}

void TableAnomalies::judge_distances(const Columns& columns, const Split& usual, bool with_target,
                                     const AnomalyOptions& options, int threads) {
  Columns used = columns;
  if (with_target) used.inputs.push_back(columns.target);
  const auto chosen = [&](const Dataset& some) { return with_target ? whole_rows(some) : some; };
  Split apart = usual;
  std::vector<std::uint8_t> follows;
  if (usual.is_random && !columns.inputs.empty()) {
    Dataset all = usual.train;
    all.append(usual.calibration);
    const Encoder of_inputs = Encoder::learn(columns, all);
    const Dataset encoded = of_inputs.encode(all);
    if (const std::vector<ColumnRange> unit = columns_of_units(encoded); !unit.empty()) {
      all.subjects = Sets(keys_of(encoded.x(), unit)).of_row;
      apart = hold_out(all, CalibrationOptions().share, options.seed);
      apart.calibration = apart.calibration.take(Sets(keys_of(apart.calibration.subjects)).first_rows);
      const Sets units(keys_of(of_inputs.encode(table.rows).x(), unit));
      for (Index row = 0; row < table.rows.rows(); ++row)
        follows.push_back(units.first_rows[units.of_row[row]] == row ? 0 : 1);
    }
  }
  const Encoder encoder = Encoder::learn(used, chosen(apart.train), Encoder::Categories::indicators);
  const Novelty novelty(with_surprises(encoder, chosen(apart.train)).x());
  scores = novelty.scores(with_surprises(encoder, chosen(table.rows)).x(), threads);
  static_cast<Anomalies&>(*this) =
      find_anomalies(novelty.scores(with_surprises(encoder, chosen(apart.calibration)).x(), threads), scores,
                     options, {.follows_another = follows});
}

}  // namespace tapegp
