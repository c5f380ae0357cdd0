#include <fmt/ranges.h>

#include <tapegp/data/keys.hpp>
#include <tapegp/models/corrections/stored.hpp>
#include <tapegp/tasks/fit/held_out.hpp>

namespace tapegp {
namespace {

/// The edges come from the held-out rows alone.
Bins bin_rows(const ScoredRows& scored, Index count, std::vector<Index>& codes) {
  const std::span mean(scored.prediction.mean);
  Bins bins = Bins::of(mean.first(scored.held_out()), count, codes);
  extend(codes, bins.codes(mean.last(scored.stand_ins)));
  return bins;
}

/// For calibration rows and queries alike. `weights` may be empty, if each is 1.
RowStrata locate(const HeldOut& held, MatrixView x, const Groups& groups, std::vector<Index> bin_codes,
                 std::vector<double> weights, int threads) {
  RowStrata strata{.weights = std::move(weights)};
  const Expanded numbers = held.expansion(x);
  std::vector<Division> divisions;
  if (held.has_groups)
    divisions.push_back(
        {{groups.codes.begin(), groups.codes.end()}, {groups.names.begin(), groups.names.end()}});
  if (held.bins) divisions.push_back({std::move(bin_codes), held.bins->names()});
  if (held.regions) {
    strata.regions = held.regions->locate(numbers.x());
    Division& by_region = divisions.emplace_back(Division{strata.regions});
    for (Index region = 0; region < held.regions->leaves(); ++region)
      by_region.names.push_back(fmt::format("region {}", region));
  }
  strata.division = crossed(std::move(divisions));
  if (!held.shift) return strata;
  strata.weights.resize(x.rows, 1);
  std::ranges::transform(strata.weights, held.shift->weights(numbers.x(), threads), strata.weights.begin(),
                         std::multiplies());
  return strata;
}

/// Among new inputs and new subjects, where those are told apart. Copies count once.
std::optional<Index> fewest_units_of_a_kind(const ScoredRows& scored, const SeenInputs& seen) {
  if (scored.kinds.empty() || (seen.input_keys.empty() && seen.subjects.empty())) return {};
  const auto units_of = [&](Index kind, std::span<const ColumnRange> unit) {
    const std::vector<Index> rows =
        places_where(scored.rows.rows(), [&](Index i) { return scored.kinds[i] == kind; });
    return rows.empty() ? scored.held_out()
                        : std::ssize(distinct_keys(picked(keys_of(scored.rows.x(), unit), rows)));
  };
  Index fewest = units_of(familiarity::new_inputs, std::array{ColumnRange{0, scored.rows.columns}});
  for (Index kind = familiarity::new_subject; const SubjectColumns& level : seen.subjects)
    fewest = std::min(fewest, units_of(kind++, level.columns));
  return fewest;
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

RowStrata RowStrata::take(std::span<const Index> chosen) const {
  return {{picked(division.codes, chosen)}, picked(weights, chosen)};
}

HeldOut HeldOut::calibrate(ScoredRows scored, Familiarity familiarity, bool is_random,
                           const CalibrationOptions& options, const CommitteeOptions& learning,
                           const Expansion& expansion, MatrixView training,
                           std::shared_ptr<const Partition> regions) {
  scored.prediction = familiarity.for_scoring(scored.kinds, std::move(scored.prediction));
  const bool reads_inputs = regions || options.shifted.cols > 0 || options.score == Score::quantile;
  HeldOut held{.expansion = reads_inputs ? expansion : Expansion(),
               .has_groups = !scored.rows.groups.empty(),
               .regions = std::move(regions),
               .familiarity = std::move(familiarity),
               .shift = options.shifted.cols > 0
                            ? std::make_shared<DensityRatio>(expansion(training).x(),
                                                             expansion(options.shifted).x(), learning)
                            : nullptr,
               .is_random = is_random};
  RowStrata strata;
  const auto stratify = [&](const ScoredRows& rows) {
    std::vector<Index> bin_codes;
    if (options.bins != 0) held.bins = bin_rows(rows, options.bins, bin_codes);
    strata =
        locate(held, rows.rows.x(), {rows.rows.groups}, std::move(bin_codes), rows.weights, learning.threads);
    return Strata{strata.division.groups(), strata.weights, rows.kinds, rows.stand_ins};
  };
  held.scoring = score_rows(scored, held.expansion, stratify, options, learning);
  held.subjects =
      std::ssize(distinct_keys(keys_of(picked(scored.rows.subjects, index_range(0, scored.held_out())))));
  held.units_of_rarest_kind = fewest_units_of_a_kind(scored, held.familiarity.seen);
  return held;
}

RowStrata HeldOut::strata_of(Prediction& prediction, MatrixView x, const Groups& groups, int threads) const {
  require(has_groups || groups.codes.empty(), "the queries have groups, but the calibration rows had none");
  require(!has_groups || std::ssize(groups.codes) == x.rows,
          "the calibration has groups, so {} rows need as many groups, but have {}", x.rows,
          groups.codes.size());
  require(std::ssize(prediction.mean) == x.rows, "there are {} queries but {} predictions", x.rows,
          prediction.mean.size());
  std::vector<Index> kinds = familiarity.judge(x, prediction);
  const std::vector weights(scoring->strata().weights.empty() ? 0 : x.rows, weight_of_a_new_subject);
  RowStrata strata =
      locate(*this, x, groups, bins ? bins->codes(prediction.mean) : std::vector<Index>(), weights, threads);
  strata.kinds = std::move(kinds);
  return strata;
}

std::vector<CalibratedPrediction> HeldOut::around(const Prediction& prediction, MatrixView x,
                                                  const RowStrata& strata,
                                                  std::span<const PredictOptions> requests,
                                                  int threads) const {
  std::optional<Prediction> flattened;
  if (!familiarity.refitted.empty()) flattened = familiarity.for_scoring(strata.kinds, prediction);
  std::vector<CalibratedPrediction> out;
  for (Intervals& found : scoring->intervals(expansion(x).x(), flattened ? *flattened : prediction,
                                             strata.view(), requests, threads)) {
    const double alpha = requests[out.size()].alpha;
    if (subjects > 0 && !found.warning.empty() && conformal_rank(subjects, alpha) > subjects)
      found.warning = calibration_shortfall(subjects, alpha, "subjects");
    if (regions && !found.warning.empty())
      found.warning += "; fit with this alpha, for larger regions, or with no regions";
    out.push_back({prediction, std::move(found), strata.regions});
  }
  return out;
}

Promise HeldOut::promise() const {
  const std::vector<Index> rows = scoring->promising_rows();
  Promise made =
      Promise::of(std::ssize(rows),
                  ChosenStrata(scoring->strata(), scoring->rows() + scoring->strata().stand_ins, rows).view(),
                  shift ? Promise::Weights::shift : Promise::Weights::shares);
  made.scope = scope_of(*this);
  for (const SubjectColumns& level : familiarity.seen.subjects)
    made.found_subjects.push_back(listed(level.names));
  made.is_of_subjects = subjects > 0;
  made.units_of_rarest_kind = units_of_rarest_kind;
  made.by_regions = regions != nullptr;
  made.recalls_targets = !familiarity.seen.recalled_keys.empty();
  made.has_flat_heads = scoring->has_flat_heads();
  made.of_unknown_classes = scoring->rows_of_unknown_classes();
  return made;
}

// NOLINTBEGIN(misc-use-anonymous-namespace): Archive finds these by argument-dependent lookup
static void fields(Archive& a, Bins& b) { a("edges", b.edges); }
static void fields(Archive& a, SeenInputs::Subjects& s) {
  a("columns", s.columns)("names", s.names)("keys", s.keys);
}
static void fields(Archive& a, SeenInputs::Category& c) { a("column", c.column)("levels", c.levels); }
static void fields(Archive& a, Familiarity& f) {
  SeenInputs& s = f.seen;
  a("input_keys", s.input_keys)("categories", s.categories)("subjects", s.subjects)("recalled_keys",
                                                                                    s.recalled_keys);
  a("recalled_targets", s.recalled_targets)("refitted", f.refitted)("flat_sd", f.flat_sd);
}
/// But for those that are made from records.
static void fields(Archive& a, HeldOut& h) {
  a("has_groups", h.has_groups)("bins", h.bins)("familiarity", h.familiarity)("subjects", h.subjects);
  a("expansion", h.expansion)("is_random", h.is_random)("units_of_rarest_kind", h.units_of_rarest_kind);
}
// NOLINTEND(misc-use-anonymous-namespace)

void HeldOut::save(Archive archive) const {
  archive.put("strata", *this).put("regions", regions ? std::optional(regions->record()) : std::nullopt);
  archive.put("shift", shift ? std::optional(shift->record()) : std::nullopt);
  if (!familiarity.flat_sds_of_outputs.empty()) archive.put("flat_sds", familiarity.flat_sds_of_outputs);
  scoring->save(archive.member("scoring"));
}

HeldOut HeldOut::load(Archive archive, Index columns, const CommitteeOptions& where) {
  auto held = archive.get<HeldOut>("strata");
  if (archive.has("flat_sds"))
    held.familiarity.flat_sds_of_outputs = archive.get<std::vector<double>>("flat_sds");
  held.familiarity.seen.require_columns(columns);
  if (const auto cuts = archive.get<std::optional<Partition::Record>>("regions"))
    held.regions = std::make_shared<Partition>(*cuts, held.expansion.width(columns));
  if (const auto ratio = archive.get<std::optional<Committee::Record>>("shift"))
    held.shift = std::make_shared<DensityRatio>(*ratio, where);
  held.scoring = load_scoring(archive.member("scoring"), where);
  return held;
}

}  // namespace tapegp
