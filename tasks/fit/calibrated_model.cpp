#include <algorithm>

#include <tapegp/data/archive.hpp>
#include <tapegp/tasks/fit/cross_validated.hpp>
#include <tapegp/tasks/fit/full_conformal.hpp>

namespace tapegp {
namespace {

HeldOut calibrate_plainly(const Model& model, MatrixView x, std::span<const double> y, Score score,
                          int threads) {
  require_labelled_rows(x, y, "calibration");
  return HeldOut::calibrate(ScoredRows::of(dataset_of(x, y), model.predict(x, threads), {}), {}, false,
                            {.score = score}, {model.summary().device, threads});
}

/// Whether nothing is needed of the held-out scores, which spares a prediction.
bool can_answer_alone(const HeldOut& held, MatrixView x, std::span<const PredictOptions> requests) {
  const auto asks_for_chances = [](const PredictOptions& request) { return !request.thresholds.empty(); };
  return held.scoring->strata().groups.codes.empty() && !held.shift && held.subjects == 0 &&
         !(held.scoring->has_tied_targets() && std::ranges::any_of(requests, asks_for_chances)) &&
         std::ssize(with_new_inputs(held.familiarity.seen.kinds_of(x), x.rows)) == x.rows;
}

/// Puts the answers for some of the rows in their places among those for all, unless that loses a bound.
void overwrite(CalibratedPrediction& all, const CalibratedPrediction& some, std::span<const Index> rows,
               bool with_exceedances) {
  std::vector<std::pair<std::vector<double>*, const std::vector<double>*>> columns{
      {&all.mean, &some.mean},
      {&all.sd, &some.sd},
      {&all.latent_sd, &some.latent_sd},
      {&all.lower, &some.lower},
      {&all.upper, &some.upper}};
  for (std::size_t k = 0; k < all.quantiles.size(); ++k)
    columns.emplace_back(&all.quantiles[k], &some.quantiles[k]);
  for (std::size_t k = 0; k < all.exceedances.size() && with_exceedances; ++k)
    columns.emplace_back(&all.exceedances[k], &some.exceedances[k]);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto loses_a_bound = [&](auto column) {
      return std::isinf((*column.second)[i]) && std::isfinite((*column.first)[rows[i]]);
    };
    if (std::ranges::any_of(columns, loses_a_bound)) continue;
    for (const auto& [to, from] : columns) (*to)[rows[i]] = (*from)[i];
    if (!all.curves.empty())
      std::copy_n(&some.curves.at(i * QuantileCurve::knots), QuantileCurve::knots,
                  &all.curves[rows[i] * QuantileCurve::knots]);
  }
}

/// Each interval grows to hold its new mean, if it must.
void take_moments(std::span<CalibratedPrediction> answers, const Prediction& better) {
  for (CalibratedPrediction& answer : answers) {
    require(better.outputs.size() == answer.by_output.size(), "its outputs are unsound");
    static_cast<Prediction&>(answer) = better;
    for (auto ends = answer.by_output.begin(); const Prediction& output : better.outputs) {
      for (std::size_t i = 0; i < output.mean.size(); ++i) {
        ends->lower[i] = std::min(ends->lower[i], output.range.nearest(output.mean[i]));
        ends->upper[i] = std::max(ends->upper[i], output.range.nearest(output.mean[i]));
      }
      ++ends;
    }
  }
}

}  // namespace

std::vector<Index> with_new_inputs(std::span<const Index> kinds, Index rows) {
  return places_where(rows, [&](Index i) { return kinds.empty() || kinds[i] == familiarity::new_inputs; });
}

// NOLINTNEXTLINE(misc-use-anonymous-namespace): Archive finds it by argument-dependent lookup
static auto stored_names(Conformal) { return conformal_names; }

void Calibration::save(Archive archive) const {
  held_out.save(archive.put("method", method).member("held_out"));
  const Archive own = archive.member("per_query");
  if (per_query) per_query->save(own);
  if (refitted) refitted->save(archive.member("refitted"));
}

Calibration Calibration::load(Archive archive, const Model& model, const LoadOptions& options) {
  Calibration loaded{
      HeldOut::load(archive.member("held_out"), model.summary().columns, {options.device, options.threads}),
      archive.get<Conformal>("method")};
  if (const Archive own = archive.member("per_query"); !own.is_null())
    loaded.per_query =
        (loaded.method == Conformal::full ? FullConformal::load : CrossValidated::load)(own, model, options);
  if (archive.has("refitted")) loaded.refitted = Model::load(archive.member("refitted"), options);
  return loaded;
}

CalibratedModel::CalibratedModel(Model model, Calibration calibration)
    : model_(std::move(model)), calibration_(std::make_shared<Calibration>(std::move(calibration))) {}

CalibratedModel::CalibratedModel(const Model& model, MatrixView x, std::span<const double> y, Score score,
                                 int threads)
    : CalibratedModel(model, {calibrate_plainly(model, x, y, score, threads)}) {}

Conformal CalibratedModel::method() const { return calibration_->method; }
Index CalibratedModel::calibration_rows() const { return calibration_->held_out.scoring->rows(); }
Promise CalibratedModel::promise() const { return calibration_->held_out.promise(); }

CalibratedPrediction CalibratedModel::predict(MatrixView x, const PredictOptions& options,
                                              const Groups& groups) const {
  return std::move(predict_each(x, {&options, 1}, groups)[0]);
}

std::vector<CalibratedPrediction> CalibratedModel::predict_each(MatrixView x,
                                                                std::span<const PredictOptions> requests,
                                                                const Groups& groups) const {
  for (const PredictOptions& request : requests) {
    validate(request);
    require<OptionError>(!request.sets || model_.summary().classes > 0,
                         "`sets` is for a target that is a class");
    require<OptionError>(!request.outputs || model_.summary().outputs > 1,
                         "`outputs` is for a model of several");
  }
  const int threads = requests.empty() ? 0 : requests[0].threads;
  const auto& [held, method, per_query, refitted] = *calibration_;
  model_.require_queries(x);
  if (per_query && groups.codes.empty() && can_answer_alone(held, x, requests)) {
    std::vector<CalibratedPrediction> found = per_query->predict(x, requests, threads, {});
    if (std::ranges::all_of(found, [](const Intervals& one) { return one.warning.empty(); }) ||
        held.scoring->strata().kinds.empty())
      return found;
  }

  Prediction prediction = model_.predict(x, threads);
  const RowStrata strata = held.strata_of(prediction, x, groups, threads);
  std::vector<CalibratedPrediction> out = held.around(prediction, x, strata, requests, threads);
  if (refitted) take_moments(out, refitted->predict(x, threads));
  if (!per_query) return out;
  const Strata all = held.scoring->strata();
  const RowStrata of_rows = RowStrata{
      {{all.groups.codes.begin(), all.groups.codes.end()}},
      {all.weights.begin(),
       all.weights.end()}}.take(with_new_inputs(all.kinds, held.scoring->rows()));
  const std::vector<Index> plain = with_new_inputs(strata.kinds, x.rows);
  const RowStrata of_queries = strata.take(plain);
  const Dataset queries = Observations{x, prediction.mean}.take(plain);
  // Where only stand-ins have weights, these rows have none that matter.
  const bool is_weighted = held.shift || held.subjects > 0;
  const StrataOfBoth both{
      {of_rows.division.groups(), is_weighted ? of_rows.weights : std::span<const double>()},
      of_queries.view()};
  for (std::size_t i = 0;
       const CalibratedPrediction& found : per_query->predict(queries.x(), requests, threads, both))
    overwrite(out[i++], found, plain, !held.scoring->has_tied_targets());
  return out;
}

}  // namespace tapegp
