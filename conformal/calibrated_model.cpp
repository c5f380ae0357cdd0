#include <algorithm>

#include <tapegp/conformal/calibrated_model.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/models/conditioned.hpp>

namespace tapegp {
namespace {

HeldOut calibrate_plainly(const Model& model, MatrixView x, std::span<const double> y, Score score,
                          int threads) {
  require_labelled_rows(x, y, "calibration");
  return HeldOut::calibrate(ScoredRows::of(dataset_of(x, y), model.predict(x, threads), {}), {}, {},
                            {.score = score}, {model.summary().device, threads});
}

/// Puts the answers for some of the rows in their places among those for all.
void overwrite(CalibratedPrediction& all, const CalibratedPrediction& some, std::span<const Index> rows,
               bool with_exceedances) {
  const auto place = [&](std::vector<double>& to, const std::vector<double>& from) {
    for (std::size_t i = 0; i < rows.size(); ++i) to[rows[i]] = from[i];
  };
  place(all.mean, some.mean);
  place(all.sd, some.sd);
  place(all.latent_sd, some.latent_sd);
  place(all.lower, some.lower);
  place(all.upper, some.upper);
  for (std::size_t k = 0; k < all.quantiles.size(); ++k) place(all.quantiles[k], some.quantiles[k]);
  for (std::size_t k = 0; k < all.exceedances.size() && with_exceedances; ++k)
    place(all.exceedances[k], some.exceedances[k]);
}

}  // namespace

CalibratedModel::CalibratedModel(const Model& model, MatrixView x, std::span<const double> y, Score score,
                                 int threads)
    : CalibratedModel(model, {calibrate_plainly(model, x, y, score, threads)}) {}

CalibratedPrediction CalibratedModel::predict(MatrixView x, const PredictOptions& options,
                                              const Groups& groups) const {
  return std::move(predict_each(x, {&options, 1}, groups)[0]);
}

std::vector<CalibratedPrediction> CalibratedModel::predict_each(MatrixView x,
                                                                std::span<const PredictOptions> requests,
                                                                const Groups& groups) const {
  for (const PredictOptions& request : requests) validate(request);
  const int threads = requests.empty() ? 0 : requests[0].threads;
  const HeldOut& held = calibration_.held_out;
  const auto by_held_out = [&] {
    return held.around(model_.predict(x, threads), x, groups, requests, threads);
  };
  if (!calibration_.full && !calibration_.cross) return by_held_out();
  require(groups.codes.empty(), "the queries have groups, but the calibration rows had none");
  model_.state().require_queries(x);

  const std::vector<Index> kinds = held.familiarity.seen.kinds_of(x);
  const std::vector<Index> plain =
      places_where(x.rows, [&](Index i) { return kinds.empty() || kinds[i] == familiarity::new_inputs; });
  const bool all_plain = std::ssize(plain) == x.rows;
  const Dataset some = all_plain ? Dataset() : dataset_of(x, std::vector<double>(x.rows)).take(plain);
  std::vector<CalibratedPrediction> found = predict_new_inputs(all_plain ? x : some.x(), requests, threads);
  const bool tied = held.has_tied_targets();
  const auto is_final = [&](const Intervals& one) {
    return (one.warning.empty() || kinds.empty()) && (one.exceedances.empty() || !tied);
  };
  if (all_plain && std::ranges::all_of(found, is_final)) return found;

  std::vector<CalibratedPrediction> out = by_held_out();
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (found[i].warning.empty()) overwrite(out[i], found[i], plain, !tied);
  }
  return out;
}

std::vector<CalibratedPrediction> CalibratedModel::predict_new_inputs(
    MatrixView x, std::span<const PredictOptions> requests, int threads) const {
  if (calibration_.full) return calibration_.full->predict(x, requests, threads);
  const CrossValidated& cross =
      calibration_.cross.value();  // NOLINT(*-unchecked-optional-access): one is there
  std::vector<Prediction> each;
  std::vector<Predicted> by_fold;
  for (const Model& model : cross.models) each.push_back(model.predict(x, threads));
  for (const Prediction& p : each) by_fold.push_back({p.mean, p.sd});
  const Prediction whole = model_.predict(x, threads);
  std::vector<CalibratedPrediction> out;
  for (const PredictOptions& request : requests)
    out.push_back({whole, cross.conformal.intervals(by_fold, request)});
  return out;
}

}  // namespace tapegp
