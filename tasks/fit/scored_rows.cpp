#include <algorithm>

#include <tapegp/data/keys.hpp>
#include <tapegp/data/partition.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/tasks/fit/scored_rows.hpp>

namespace tapegp {
namespace {

/// How many subjects, or sets of copies, the held-out rows of a kind have.
Index units_of_kind(const ScoredRows& scored, Index kind, std::span<const ColumnRange> columns) {
  const Dataset rows =
      scored.rows.take(places_where(scored.held_out(), [&](Index i) { return scored.kinds[i] == kind; }));
  return std::ssize(
      distinct_keys(rows.subjects.empty() ? keys_of(rows.x(), columns) : keys_of(rows.subjects)));
}

/// Each of the `units` weighs 1.
ScoredRows standing_in(Dataset rows, Prediction prediction, Index kind, const Sets& units) {
  const Index count = rows.rows();
  return {std::move(rows), std::move(prediction), std::vector(count, kind), units.shared_weights(), count};
}

/// Held-out rows, as if their level of the category were new.
ScoredRows with_level_hidden(const ScoredRows& scored, Index kind, Index column, Index most_rows,
                             const Predictor& predict) {
  std::vector<Index> chosen =
      places_where(scored.held_out(), [&](Index i) { return scored.kinds[i] <= familiarity::repeat; });
  chosen.resize(std::min(most_rows, std::ssize(chosen)));
  Dataset rows = scored.rows.take(chosen);
  const Sets levels(keys_of(rows.x().column(column)));
  for (Index i = 0; i < rows.rows(); ++i) rows.inputs[i * rows.columns + column] = new_category;
  Prediction prediction = predict(rows.x());
  return standing_in(std::move(rows), std::move(prediction), kind, levels);
}

/// Rows as they are predicted by fits that saw no row with their values in those columns.
ScoredRows left_out_whole(const Dataset& rows, Index kind, std::span<const ColumnRange> columns,
                          const Trainer& retrain) {
  constexpr Index folds = 4;           // so that each fit has as many rows as the real one
  constexpr Index enough_units = 400;  // which fix the coverage to about 1.5 points
  constexpr Index cheap_rows = 2000;   // above these, all the fits together take about the real one's time
  constexpr Index most_judged = 2500;
  const Sets units(keys_of(rows.x(), columns));
  const Index fits =
      std::min(units.count(), std::clamp<Index>(ceil_div(enough_units * folds, units.count()), 1, folds));
  ScoredRows all{rows.take({})};
  for (Index fold = 0; fold < fits && units.count() > 2; ++fold) {
    const auto some_rows = [&](bool in_fold, Index most) {
      std::vector<Index> chosen =
          places_where(rows.rows(), [&](Index i) { return (units.of_row[i] % folds == fold) == in_fold; });
      chosen.resize(std::min(most, std::ssize(chosen)));
      return rows.take(chosen);
    };
    const Dataset training = some_rows(false, std::max(cheap_rows, rows.rows() / fits));
    const Dataset judged = some_rows(true, most_judged);
    try {
      const Predictor predict = retrain(without_copies(training, Copies(training)).value_or(training));
      all.append(standing_in(judged, predict(judged.x()), kind, Sets(keys_of(judged.x(), columns))));
    } catch (const InputError&) {
      continue;  // such as a fold that holds all of one class; the other folds must do
    }
  }
  return all;
}

/// Some of every rank's rows. A random split has shuffled them.
Dataset sample_of(const Split& split, const Ranks& ranks) {
  const Index total = ranks.total(split.train.rows() + split.calibration.rows());
  const auto first_of = [&](const Dataset& part) {
    return part.take(
        index_range(0, std::min(part.rows(), ceil_div(part.rows() * most_rows_for_neighbours, total))));
  };
  Dataset own = first_of(split.train);
  if (split.calibration.rows() > 0) own.append(first_of(split.calibration));
  return gathered(std::move(own), ranks);
}

/// Whether every input is a category, and every combination of their levels was trained on.
bool has_seen_every_input(const SeenInputs& seen, Index columns) {
  double combinations = 1;
  for (const SeenInputs::Category& category : seen.categories)
    combinations *= static_cast<double>(category.levels.size());
  return std::ssize(seen.categories) == columns &&
         static_cast<double>(seen.input_keys.size()) >= combinations;
}

/// The list of classes may hold some only because a held-out row has them. A new row's own class gets no such
/// favour, so those rows count as of an unknown one.
void forget_untrained_classes(Dataset& held_out, const Dataset& training, const Ranks& ranks) {
  if (training.class_names.empty()) return;
  const std::vector<double> known = distinct_keys(ranks.gather(distinct_keys(training.y)));
  std::ranges::replace_if(
      held_out.y, [&](double label) { return !std::ranges::binary_search(known, label); }, new_category);
}

}  // namespace

std::vector<Index> Familiarity::judge(MatrixView x, Prediction& prediction) const {
  const std::vector<double> predicted = prediction.mean;
  seen.recall(x, prediction.mean);
  for (Index i = 0; i < x.rows; ++i) {
    if (prediction.mean[i] != predicted[i]) prediction.straighten(i);
  }
  return seen.kinds_of(x);
}

Prediction Familiarity::for_scoring(std::span<const Index> kinds, Prediction prediction) const {
  const auto flatten = [&](Prediction& own, double sd) {
    for (Index i = 0; i < std::min(std::ssize(kinds), std::ssize(own.sd)); ++i) {
      if (std::ranges::count(refitted, kinds[i]) == 0) continue;
      own.sd[i] = sd;
      own.straighten(i);
    }
  };
  flatten(prediction, flat_sd);
  for (std::size_t k = 0; k < std::min(prediction.outputs.size(), flat_sds_of_outputs.size()); ++k)
    flatten(prediction.outputs[k], flat_sds_of_outputs[k]);
  return prediction;
}

ScoredRows ScoredRows::of(Dataset rows, Prediction prediction, const Familiarity& familiarity) {
  require(std::ssize(prediction.mean) == rows.rows(), "there are {} calibration targets but {} predictions",
          rows.rows(), prediction.mean.size());
  std::vector<Index> kinds = familiarity.judge(rows.x(), prediction);
  std::vector<double> weights = Sets(keys_of(rows.subjects)).shared_weights();
  return {std::move(rows), std::move(prediction), std::move(kinds), std::move(weights)};
}

ScoredRows ScoredRows::take(std::span<const Index> chosen) const {
  return {rows.take(chosen), prediction.take(chosen), picked(kinds, chosen), picked(weights, chosen),
          std::ranges::count_if(chosen, [&](Index row) { return row >= held_out(); })};
}

void ScoredRows::append(const ScoredRows& more) {
  if (!more.weights.empty()) weights.resize(rows.rows(), 1);
  rows.append(more.rows);
  prediction.append(more.prediction);
  extend(kinds, more.kinds);
  extend(weights, more.weights);
  stand_ins += more.stand_ins;
}

void add_stand_ins(ScoredRows& scored, Familiarity& familiarity, const Split& split, const Predictor& predict,
                   const Trainer& retrain, double alpha, const Ranks& ranks) {
  if (scored.kinds.empty()) return;
  const SeenInputs& seen = familiarity.seen;
  const std::array every_column{ColumnRange{0, scored.rows.columns}};
  const auto is_short = [&](Index kind, std::span<const ColumnRange> unit) {
    const Index units = units_of_kind(scored, kind, unit);
    return conformal_rank(units, alpha) > units;
  };
  const auto refit = [&](Index kind, std::span<const ColumnRange> unit) {
    scored.append(left_out_whole(sample_of(split, ranks), kind, unit, retrain));
    familiarity.refitted.push_back(kind);
  };
  std::vector<double> sds = scored.prediction.sd;
  if (!sds.empty()) familiarity.flat_sd = median(sds);
  for (const Prediction& output : scored.prediction.outputs) {
    sds = output.sd;
    familiarity.flat_sds_of_outputs.push_back(median(sds));
  }

  // If no held-out row is a repeat, it is the table that is too small, and no refit would mend that.
  if (!seen.input_keys.empty() && is_short(familiarity::new_inputs, every_column) &&
      !has_seen_every_input(seen, scored.rows.columns))
    refit(familiarity::new_inputs, every_column);
  for (Index kind = familiarity::new_subject; const SubjectColumns& level : seen.subjects) {
    if (is_short(kind, level.columns)) refit(kind, level.columns);
    ++kind;
  }

  constexpr Index predictions_in_all = 1500;
  constexpr Index fewest_for_each = 50;
  for (Index kind = familiarity::new_level; const SeenInputs::Category& category : seen.categories) {
    const bool names_the_subject = std::ranges::any_of(seen.subjects, [&](const SubjectColumns& level) {
      return level.columns.size() == 1 && level.columns[0].first == category.column;
    });
    if (!names_the_subject && is_short(kind, every_column)) {
      const Index rows = std::max(fewest_for_each, predictions_in_all / std::ssize(seen.categories));
      scored.append(with_level_hidden(scored, kind, category.column, rows, predict));
    }
    ++kind;
  }
}

Scores Scores::of(const Split& split, const Copies& copies, const Predictor& predict, const Trainer& retrain,
                  double alpha, const Ranks& ranks) {
  Scores made{{SeenInputs::learn(split, copies, ranks)}};
  Prediction held = gathered(predict(split.calibration.x()), ranks);
  made.scored = ScoredRows::of(gathered(split.calibration, ranks), std::move(held), made.familiarity);
  forget_untrained_classes(made.scored.rows, split.train, ranks);
  add_stand_ins(made.scored, made.familiarity, split, predict, retrain, alpha, ranks);
  return made;
}

ScoredModel::ScoredModel(const Split& split, const Trainer& train, double alpha) {
  const Copies copies(split.train);
  const std::optional<Dataset> distinct = without_copies(split.train, copies);
  predict = train(distinct ? *distinct : split.train);
  static_cast<Scores&>(*this) = Scores::of(split, copies, predict, train, alpha);
}

std::optional<Dataset> without_copies(const Dataset& training, const Copies& copies, const Ranks& ranks) {
  if (!copies.agree || ranks.any(copies.distinct.empty())) return {};
  return training.take(copies.distinct);
}

}  // namespace tapegp
