#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include <tapegp/conformal/class_conformal.hpp>
#include <tapegp/report/sentences.hpp>

namespace tapegp {
namespace {

std::string describe_slices(std::string_view by, std::vector<Slice> slices) {
  constexpr std::size_t most = 12;
  std::erase_if(slices, [](const Slice& slice) { return slice.rows == 0; });
  const std::size_t count = slices.size();
  if (count > most)
    std::ranges::sort(slices, {},
                      [](const Slice& slice) { return std::pair(slice.metrics.coverage, slice.name); });
  std::vector<std::string> parts;
  for (const Slice& slice : std::span(slices).first(std::min(most, count)))
    parts.push_back(
        fmt::format("{:.60}: {:.1f}% of {}", slice.name, 100 * slice.metrics.coverage, slice.rows));
  return fmt::format("Covered by {}{}: {}.", by, count > most ? fmt::format(", the lowest of {}", count) : "",
                     fmt::join(parts, "; "));
}

}  // namespace

std::vector<std::string> describe_coverage(std::span<const double> y, const Intervals& intervals,
                                           const Groups& groups, double alpha, Index calibration_rows) {
  const Labelled known(y, intervals, groups.codes);
  if (known.y.empty()) return {};
  const IntervalMetrics m = measure(known.y, known.ends, alpha);
  std::vector lines{
      fmt::format("Of {} rows with a target, {:.1f}% are covered ({:.1f}% below, {:.1f}% above)",
                  known.y.size(), 100 * m.coverage, 100 * m.below, 100 * m.above)};
  lines[0] += std::isfinite(m.width)
                  ? fmt::format(", at a mean width of {:.4g} and an interval score of {:.4g}.", m.width,
                                m.interval_score)
                  : ".";
  if (calibration_rows > 0) {
    const Interval chance = likely_coverage(calibration_rows, std::ssize(known.y), alpha);
    lines[0] +=
        fmt::format(" By chance, {:.1f}% to {:.1f}% is usual.", 100 * chance.lower, 100 * chance.upper);
  }
  if (!known.groups.empty())
    lines.push_back(
        describe_slices("group", measure_by_group(known.y, known.ends, {known.groups, groups.names}, alpha)));
  if (known.y.size() < 100) return lines;
  if (auto slices = measure_by_width(known.y, known.ends, alpha); slices.size() > 1)
    lines.push_back(describe_slices("width", std::move(slices)));
  return lines;
}

std::vector<std::string> describe_coverage(const SetMetrics& m, std::span<const std::string> labels) {
  if (m.rows() == 0) return {};
  if (m.unknown() == m.rows())
    return {fmt::format("None of the {} targets is a class that the model knows, such as '{:.60}'.", m.rows(),
                        labels[0])};
  std::vector lines{
      fmt::format("Of {} rows with a target, {:.1f}% are covered, by sets of {:.2f} classes on average. The "
                  "likeliest class is right for {:.1f}%, and the log loss is {:.4f}.",
                  m.rows(), 100 * m.coverage(), m.size(), 100 * m.accuracy(), m.log_loss()),
      describe_slices("class", m.by_class(labels))};
  if (m.unknown() > 0)
    lines.push_back(
        fmt::format("Rows of a class that the model does not know, which no set can hold and the log loss "
                    "leaves out: {}.",
                    m.unknown()));
  if (m.empty() > 0)
    lines.push_back(
        fmt::format("Empty sets, where no class is likely enough: {:.1f}%. They count as misses; `sets = "
                    "adaptive` gives none.",
                    100 * m.empty()));
  return lines;
}

std::vector<std::string> describe_coverage(const BoxMetrics& m, std::span<const std::string> names) {
  std::vector<Slice> slices = m.by_output(names);
  std::vector<std::string> lines;
  if (m.rows() > 0)
    lines.push_back(fmt::format("Of {} rows with every target, {:.1f}% have them all covered.", m.rows(),
                                100 * m.coverage()));
  if (std::ranges::any_of(slices, &Slice::rows))
    lines.push_back(describe_slices("output", std::move(slices)));
  return lines;
}

std::string describe_precision(const Promise& promise, double alpha, std::string_view answers) {
  if (const std::string shortfall = shortfall_of_classes(promise.of_unknown_classes, promise.rows, alpha);
      !shortfall.empty())
    return fmt::format("Warning: {}.", shortfall);
  if (promise.effective_sample_size) {
    return fmt::format(
        "Weighted, the {} calibration rows have an effective sample size of {:.0f}. The coverage "
        "is only as right as the weights.",
        promise.rows, *promise.effective_sample_size);
  }
  const char* const unit = promise.is_of_subjects ? "subjects" : "rows";
  const char* const where = promise.has_groups ? " in the smallest group, bin or region" : "";
  if (const std::string shortfall = calibration_shortfall(promise.units, alpha, unit); !shortfall.empty())
    return fmt::format("Warning: {}{}; predict with a higher `alpha`, or add {}.", shortfall, where, unit);
  const auto range = [&](Index units) {
    const Interval likely = likely_coverage(units, alpha);
    return fmt::format("{:.1f}% to {:.1f}%", 100 * likely.lower, 100 * likely.upper);
  };
  std::string text =
      fmt::format("With {} calibration {}{}, {:g}% {} cover about {} of new rows, in 9 fits out of 10.",
                  promise.units, unit, where, 100 * (1 - alpha), answers, range(promise.units));
  const Index rarest = promise.units_of_rarest_kind.value_or(promise.units);
  if (2 * rarest < promise.units && calibration_shortfall(rarest, alpha).empty())
    text += fmt::format(" The kind of new query with the fewest has {}, for {}.", rarest, range(rarest));
  return text;
}

std::vector<std::string> describe_scope(const Promise& promise) {
  std::vector<std::string> lines;
  for (const std::string& inputs : promise.found_subjects)
    lines.push_back(fmt::format(
        "Rows that share their {} have errors that go together, so they are taken as one subject's.",
        inputs));
  lines.push_back(promise.scope);
  if (!promise.found_subjects.empty())
    lines.emplace_back("If only new subjects matter, name their column with `subject`.");
  return lines;
}

std::vector<std::string> describe_calibration(const CalibratedTable& found, const CalibrateOptions& options) {
  const double alpha = options.predict.alpha;
  const bool weighted = found.promise.effective_sample_size.has_value();
  std::vector<std::string> lines;
  if (!found.flags.empty()) {
    lines.push_back(
        fmt::format("Rows that the state has already counted, and that do not steer it again: {}.",
                    std::ssize(found.flags) - std::ranges::count(found.flags, "")));
  }
  if (!found.warning.empty()) lines.push_back(fmt::format("Warning: {}.", found.warning));
  if (!options.online && (found.warning.empty() || weighted))
    lines.push_back(describe_precision(found.promise, alpha, found.labels.empty() ? "intervals" : "sets"));
  if (options.online && found.flags.empty() &&
      std::ranges::all_of(found.y, [](double y) { return std::isnan(y); }))
    lines.push_back(fmt::format("No new row has a value of '{}', so nothing has steered the calibration.",
                                options.target));
  if (!found.labels.empty()) {
    SetMetrics metrics;
    metrics.add(found.y, row_major(found.probabilities, std::ssize(found.labels)), found.sets);
    extend(lines, describe_coverage(metrics, found.labels));
    return lines;
  }
  extend(lines,
         describe_coverage(found.y, found, found.groups.groups(), alpha, weighted ? 0 : found.promise.rows));
  return lines;
}

std::vector<std::string> describe_target(const ModelSummary& summary) {
  const auto [lowest, highest, is_whole] = summary.target_range;
  std::vector<std::string> lines;
  if (summary.transform != Transform::none)
    lines.push_back(fmt::format("The target is modelled by its {}; all results are in its own units.",
                                summary.transform == Transform::log ? "logarithm" : "square root"));
  const std::string limits = std::isfinite(lowest) && std::isfinite(highest)
                                 ? fmt::format("between {} and {}", lowest, highest)
                             : std::isfinite(lowest)  ? fmt::format("at or above {}", lowest)
                             : std::isfinite(highest) ? fmt::format("at or below {}", highest)
                                                      : "";
  if (!limits.empty())
    lines.push_back(fmt::format("Intervals stay {}; `target_range` states or lifts such limits.", limits));
  if (is_whole)
    lines.emplace_back(
        "The ends are whole numbers, as the targets are, so intervals may cover more than is asked.");
  return lines;
}

std::string describe_training(std::span<const ModelSummary> fits) {
  const ModelSummary& first = fits.front();
  std::map<std::string_view, int> stops;
  double jitter = 0;
  std::string refusal;
  for (const ModelSummary& fit : fits) {
    ++stops[name_of(fit.training.stop_reason)];
    jitter = std::max(jitter, fit.jitter);
    if (refusal.empty()) refusal = fit.training.replay_refusal;
  }
  const Index batch = first.training.batch_size;
  std::string text = batch == first.rows ? "trained on all rows at once"
                                         : fmt::format("trained on batches of {} rows", batch);
  if (first.training.blocks > 0)
    text = fmt::format("trained on {} local blocks of {} rows", first.training.blocks, batch);
  text += fmt::format(" by {}", name_of(first.training.method));
  if (batch < first.rows && first.inducing + first.neighbours + first.leaves == 0)
    text += fmt::format(", then conditioned exactly on all {}", first.rows);
  if (first.neighbours > 0) text += fmt::format(", predicting from the nearest {}", first.neighbours);
  if (first.inducing > 0 && first.choice.empty())
    text += fmt::format(", with {} inducing points", first.inducing);
  if (first.leaves > 0) text += fmt::format(", predicting from {} leaves", first.leaves);
  if (jitter > 0) text += fmt::format("; jitter {:.0e}", jitter);
  if (!refusal.empty()) {
    text += fmt::format("; steps run op by op, as CUDA would not record them ({})", refusal);
  } else if (first.training.replayed) {
    text += "; steps replayed as CUDA graphs";
  }
  std::vector<std::string> reasons;
  for (const auto& [reason, count] : stops)
    reasons.push_back(fits.size() == 1 ? std::string(reason)
                                       : fmt::format("{} ({} of {})", reason, count, fits.size()));
  if (!first.choice.empty()) text = fmt::format("chose {}. The GP {}", first.choice, text);
  return fmt::format("{}; stopped by {}.{}", text, fmt::join(reasons, ", "),
                     stops.contains(name_of(StopReason::got_worse)) ? " Try a lower learning rate." : "");
}

std::string describe_outliers(std::span<const Outlier> outliers, std::string_view unit) {
  constexpr std::size_t most_named = 20;
  std::vector<std::string> named;
  for (const auto [row, target] : outliers.first(std::min(most_named, outliers.size())))
    named.push_back(fmt::format("{} ({})", row, target));
  if (outliers.size() > most_named) named.push_back(fmt::format("and {} more", outliers.size() - most_named));
  return fmt::format(
      "Set aside as gross outliers, by {} and target: {}. If they are real, give `keep_outliers`.", unit,
      fmt::join(named, ", "));
}

}  // namespace tapegp
