#include <fmt/ranges.h>

#include <tapegp/conformal/held_out.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

MatrixView probabilities_of(const Prediction& p) { return row_major(p.probabilities, std::ssize(p.classes)); }

/// Quantile heads learn from half of the held-out rows or subjects, which are taken out of `scored`.
std::shared_ptr<const QuantileHeads> learn_heads(ScoredRows& scored, double alpha,
                                                 const CommitteeOptions& learning) {
  const std::vector<Index>& subjects = scored.rows.subjects;
  const Sets units(keys_of(subjects.empty() ? index_range(0, scored.held_out())
                                            : picked(subjects, index_range(0, scored.held_out()))));
  const std::vector<Index> places = Random(learning.seed, Random::Purpose::ties).permutation(units.count());
  const auto teaches = [&](Index row) {
    return row < scored.held_out() && places[units.of_row[row]] < units.count() / 2;
  };
  const ScoredRows taught = scored.take(places_where(scored.rows.rows(), teaches));
  scored = scored.take(places_where(scored.rows.rows(), std::not_fn(teaches)));
  return std::make_shared<QuantileHeads>(taught.rows.x(), taught.rows.y, taught.prediction.mean,
                                         taught.prediction.sd, alpha, learning);
}

/// The edges come from the held-out rows alone.
Bins bin_rows(const ScoredRows& scored, Index count, std::vector<Index>& codes) {
  const std::span mean(scored.prediction.mean);
  Bins bins = Bins::of(mean.first(scored.held_out()), count, codes);
  extend(codes, bins.codes(mean.last(scored.stand_ins)));
  return bins;
}

/// Empty if every one is 1.
std::vector<double> shifted(std::vector<double> weights, const DensityRatio* shift, MatrixView x,
                            int threads) {
  if (shift == nullptr) return weights;
  weights.resize(x.rows, 1);
  std::ranges::transform(weights, shift->weights(x, threads), weights.begin(), std::multiplies());
  return weights;
}

std::string listed(std::vector<std::string> names) {
  constexpr std::size_t most_named = 4;
  if (names.size() > most_named) {
    names[most_named - 1] = fmt::format("{} more inputs", names.size() + 1 - most_named);
    names.resize(most_named);
  }
  return fmt::format("{}", fmt::join(names, " and "));
}

std::string scope_of(const HeldOut& held) {
  const SeenInputs& seen = held.familiarity.seen;
  const char* const like = held.shift       ? "the shifted rows"
                           : held.is_random ? "the table's"
                                            : "the calibration rows";
  if (held.subjects > 0)
    return fmt::format("The promise is for a row of a new subject, drawn like {}.", like);
  std::vector<std::string> kinds;
  const auto kind = [&](std::string words, Index code) {
    const bool stood_in = std::ranges::count(held.familiarity.refitted, code) > 0;
    kinds.push_back(std::move(words) + (stood_in ? " (approximately)" : ""));
  };
  if (!seen.input_keys.empty()) kinds.emplace_back("repeat a training row's inputs");
  if (!seen.input_keys.empty() || !seen.subjects.empty())
    kind(seen.subjects.empty() ? "have new inputs" : "are new rows of a known subject",
         familiarity::new_inputs);
  for (Index code = familiarity::new_subject; const SubjectColumns& level : seen.subjects)
    kind(seen.subjects.size() == 1 ? "are of a new subject" : "have a new " + listed(level.names), code++);
  if (kinds.empty()) return fmt::format("The promise is for new rows that are drawn like {}.", like);
  return fmt::format("The promise is for rows drawn like {}, and holds separately for those that {}.", like,
                     fmt::join(kinds, " and those that "));
}

}  // namespace

HeldOut HeldOut::calibrate(ScoredRows scored, Familiarity familiarity, MatrixView training,
                           const CalibrationOptions& options, const CommitteeOptions& learning,
                           std::shared_ptr<const Partition> regions) {
  require<OptionError>(options.bins == 0 || scored.rows.groups.empty(), "give groups or bins, not both");
  scored.prediction.sd = familiarity.scoring_sds(scored.kinds, std::move(scored.prediction.sd));
  const auto heads =
      options.score == Score::quantile ? learn_heads(scored, options.alpha, learning) : nullptr;
  const Dataset& rows = scored.rows;
  const Prediction& p = scored.prediction;
  std::vector<Index> groups = regions ? regions->locate(rows.x()) : rows.groups;
  const auto bins = options.bins != 0 ? std::optional(bin_rows(scored, options.bins, groups)) : std::nullopt;
  const auto shift = options.shifted.cols > 0
                         ? std::make_shared<DensityRatio>(training, options.shifted, learning)
                         : nullptr;
  const std::vector<double> weights = shifted(scored.weights, shift.get(), rows.x(), learning.threads);
  const Intervals band = heads ? heads->predict(rows.x(), p.mean, p.sd, learning.threads) : Intervals();
  const Predicted predicted{p.mean,   p.sd,    band.lower,   band.upper,
                            {groups}, weights, scored.kinds, scored.stand_ins};
  using Either = decltype(HeldOut::conformal);
  return {
      p.classes.empty()
          ? Either(SplitConformal(rows.y, predicted, options.score))
          : Either(OrdinalConformal(rows.y, p.classes, probabilities_of(p), predicted.strata())),
      bins,
      heads,
      shift,
      std::move(regions),
      std::move(familiarity),
      Sets(keys_of(std::span(rows.subjects).first(rows.subjects.empty() ? 0 : scored.held_out()))).count()};
}

std::vector<CalibratedPrediction> HeldOut::around(Prediction prediction, MatrixView x, const Groups& groups,
                                                  std::span<const PredictOptions> requests,
                                                  int threads) const {
  require(!(bins || regions) || groups.codes.empty(),
          "the queries have groups, but the calibration is by bins or regions");
  require(std::ssize(prediction.mean) == x.rows, "there are {} queries but {} predictions", x.rows,
          prediction.mean.size());
  const std::vector<Index> kinds = familiarity.judge(x, prediction);
  const Prediction& p = prediction;
  const std::vector<double> sd = familiarity.scoring_sds(kinds, p.sd);
  const std::vector<Index> codes = bins      ? bins->codes(p.mean)
                                   : regions ? regions->locate(x)
                                             : std::vector<Index>();
  std::vector<std::string> names = bins ? bins->names() : std::vector<std::string>();
  while (regions && std::ssize(names) < regions->leaves())
    names.push_back(fmt::format("region {}", names.size()));
  const Index weighted = this->strata().weights.empty() ? 0 : x.rows;
  const std::vector<double> weights =
      shifted(std::vector(weighted, weight_of_a_new_subject), shift.get(), x, threads);
  const Strata strata{bins || regions ? Groups{codes, names} : groups, weights, kinds};
  const Intervals band = heads ? heads->predict(x, p.mean, sd, threads) : Intervals();
  std::vector<CalibratedPrediction> out;
  for (const PredictOptions& request : requests) {
    if (const auto* const split = std::get_if<SplitConformal>(&conformal)) {
      out.push_back({p, split->intervals({p.mean, sd, band.lower, band.upper, strata.groups, weights, kinds},
                                         request)});
      continue;
    }
    require<OptionError>(
        request.sides == Sides::both && request.quantiles.empty() && request.thresholds.empty(),
        "an ordinal model gives sets and class probabilities, but no sides, quantiles or thresholds");
    out.push_back(
        {p, std::get<OrdinalConformal>(conformal).sets(probabilities_of(p), request.alpha, strata)});
  }
  for (std::size_t i = 0; CalibratedPrediction & one : out) {
    const double alpha = requests[i++].alpha;
    if (subjects > 0 && !one.warning.empty() && conformal_rank(subjects, alpha) > subjects)
      one.warning = calibration_shortfall(subjects, alpha, "subjects");
    if (!regions) continue;
    one.region = codes;
    if (!one.warning.empty()) one.warning += "; fit with this alpha, for larger regions, or with no regions";
  }
  return out;
}

Index HeldOut::rows() const {
  return std::visit([](const auto& kind) { return kind.rows(); }, conformal);
}

Strata HeldOut::strata() const {
  const auto* const split = std::get_if<SplitConformal>(&conformal);
  return split != nullptr ? split->errors().strata()
                          : std::get<OrdinalConformal>(conformal).scores().strata();
}

Promise HeldOut::promise() const {
  Promise made = Promise::of(rows(), strata(), shift ? Promise::Weights::shift : Promise::Weights::shares);
  made.scope = scope_of(*this);
  for (const SubjectColumns& level : familiarity.seen.subjects)
    made.found_subjects.push_back(listed(level.names));
  made.is_of_subjects = subjects > 0;
  return made;
}

bool HeldOut::has_tied_targets() const {
  const auto* const split = std::get_if<SplitConformal>(&conformal);
  return split != nullptr && !split->errors().targets.empty();
}

}  // namespace tapegp
