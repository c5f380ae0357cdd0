#include <fmt/ranges.h>

#include <algorithm>

#include <tapegp/conformal/class_conformal.hpp>
#include <tapegp/data/dataset.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

constexpr double score_of_unknown_class = 2;  // above that of any class

void require_class_probabilities(MatrixView probabilities) {
  constexpr double rounding = 0.02;  // of probabilities as they are written
  require_finite(probabilities, "probabilities");
  for (Index i = 0; i < probabilities.rows; ++i) {
    double total = 0;
    for (Index k = 0; k < probabilities.cols; ++k) {
      require(probabilities(i, k) >= 0, "a probability of row {} is negative", i + 1);
      total += probabilities(i, k);
    }
    require(std::abs(total - 1) <= std::min(0.5, rounding * static_cast<double>(probabilities.cols)),
            "the probabilities of row {} add up to {:.4g}, not to 1; give one for each class, and none else",
            i + 1, total);
  }
}

/// For each class, the summed probability of those that are likelier.
std::vector<double> likelier_than_each(MatrixView probabilities, Index row) {
  std::vector<Index> order = index_range(0, probabilities.cols);
  sort_places(order, [&](Index k) { return -probabilities(row, k); });
  std::vector<double> sums(probabilities.cols);
  double sum = 0;
  for (std::size_t place = 0; place < order.size(); ++place) {
    const double p = probabilities(row, order[place]);
    sums[order[place]] =
        place > 0 && p == probabilities(row, order[place - 1]) ? sums[order[place - 1]] : sum;
    sum += p;
  }
  return sums;
}

ClassConformal::Scores score_labels(std::span<const double> y, MatrixView probabilities,
                                    const Strata& strata) {
  require_labelled_rows(probabilities, y, "calibration");
  require_class_probabilities(probabilities);
  ClassConformal::Scores kept{.classes = probabilities.cols,
                              .groups = {strata.groups.codes.begin(), strata.groups.codes.end()},
                              .weights = {strata.weights.begin(), strata.weights.end()},
                              .kinds = {strata.kinds.begin(), strata.kinds.end()},
                              .stand_ins = strata.stand_ins};
  for (Index i = 0; i < probabilities.rows; ++i) {
    require(y[i] == std::floor(y[i]) && y[i] < static_cast<double>(kept.classes),
            "the target of row {} is {}, which is not the number of one of the {} classes", i + 1, y[i],
            kept.classes);
    const Index label = kept.labels.emplace_back(static_cast<Index>(std::max(-1.0, y[i])));
    kept.doubts.push_back(label < 0 ? score_of_unknown_class : 1 - probabilities(i, label));
    kept.likelier.push_back(label < 0 ? score_of_unknown_class : likelier_than_each(probabilities, i)[label]);
  }
  return kept;
}

}  // namespace

std::string shortfall_of_classes(Index unknown, Index rows, double alpha) {
  if (unknown == 0 || conformal_rank(rows, alpha) <= rows - unknown) return {};
  return fmt::format(
      "{} of the {} calibration rows are of classes that the model does not know, so at alpha {} even a set "
      "of all its classes cannot keep the promise; train on those classes, or merge the rare ones",
      unknown, rows, alpha);
}

Index ClassConformal::rows_of_unknown_classes() const {
  return std::ranges::count(std::span(scores_.labels).first(rows()), -1);
}

ClassConformal::ClassConformal(Scores scores)
    : scores_(std::move(scores)),
      of_doubts_(scores_.doubts, scores_.strata()),
      of_likelier_(scores_.likelier, scores_.strata()) {
  const Index count = std::ssize(scores_.labels);
  require(count == std::ssize(scores_.doubts) && count == std::ssize(scores_.likelier),
          "its scores of classes are unsound");
  std::map<Index, std::vector<Index>> rows_of_class;
  for (Index i = 0; i < count; ++i) {
    if (scores_.weights.empty() || scores_.weights[i] > 0) rows_of_class[scores_.labels[i]].push_back(i);
  }
  for (const auto& [label, own] : rows_of_class) {
    if (own[0] < rows())
      by_class_.try_emplace(label, picked(scores_.doubts, own),
                            ChosenStrata(scores_.strata(), count, own).view());
  }
}

ClassConformal::ClassConformal(std::span<const double> y, MatrixView probabilities, const Strata& strata)
    : ClassConformal(score_labels(y, probabilities, strata)) {}

Intervals ClassConformal::sets(MatrixView probabilities, const PredictOptions& options, const Strata& strata,
                               std::span<const std::string> names) const {
  validate(options);
  require<OptionError>(options.sides == Sides::both && options.quantiles.empty() &&
                           options.thresholds.empty() && !options.outputs,
                       "classes get sets and probabilities, but no sides, quantiles, thresholds or outputs");
  require(probabilities.cols == scores_.classes, "there are {} classes, but probabilities for {}",
          scores_.classes, probabilities.cols);
  require_class_probabilities(probabilities);
  Intervals out;
  const bool is_adaptive = options.sets == SetMethod::adaptive;
  // This also checks the queries' strata against all rows', which no one class's can do.
  const Cutoffs q = (is_adaptive ? of_likelier_ : of_doubts_)
                        .quantiles(options.alpha, probabilities.rows, strata, out.warning);
  const std::string shortfall = shortfall_of_classes(rows_of_unknown_classes(), rows(), options.alpha);
  if (options.sets == SetMethod::by_class) out = sets_by_class(probabilities, options.alpha, strata, names);
  if (!shortfall.empty()) out.warning = shortfall;
  if (options.sets == SetMethod::by_class) return out;
  for (Index i = 0; i < probabilities.rows; ++i) {
    const std::vector<double> likelier =
        is_adaptive ? likelier_than_each(probabilities, i) : std::vector<double>();
    for (Index k = 0; k < scores_.classes; ++k)
      out.sets.push_back((is_adaptive ? likelier[k] : 1 - probabilities(i, k)) <= q[i] ? 1 : 0);
    if (q[i] == score_of_unknown_class && out.warning.empty())
      out.warning =
          "too many calibration rows like some of these are of classes that the model does not know, so even "
          "a set of all its classes cannot keep the promise";
  }
  return out;
}

Intervals ClassConformal::sets_by_class(MatrixView probabilities, double alpha, const Strata& strata,
                                        std::span<const std::string> names) const {
  constexpr std::size_t most_named = 8;
  Intervals out{.sets = std::vector<std::uint8_t>(probabilities.rows * scores_.classes, 1)};
  std::vector<std::string> rare;
  for (Index k = 0; k < scores_.classes; ++k) {
    const auto pools = by_class_.find(k);
    bool is_rare = pools == by_class_.end();
    std::string warning;
    const Cutoffs q =
        is_rare ? Cutoffs{{HUGE_VAL}} : pools->second.quantiles(alpha, probabilities.rows, strata, warning);
    for (Index i = 0; i < probabilities.rows; ++i) {
      out.sets[i * scores_.classes + k] = 1 - probabilities(i, k) <= q[i] ? 1 : 0;
      is_rare = is_rare || std::isinf(q[i]);
    }
    if (is_rare) rare.push_back(fmt::format("'{:.60}'", Groups{{}, names}.name_of(k)));
    if (!is_rare && out.warning.empty()) out.warning = warning;
  }
  if (rare.empty()) return out;
  if (rare.size() > most_named) {
    rare[most_named - 1] = fmt::format("and {} more", rare.size() + 1 - most_named);
    rare.resize(most_named);
  }
  out.warning = fmt::format(
      "at alpha {}, a class needs {:.0f} calibration rows{} to be covered by itself; one with fewer is never "
      "ruled out: {}",
      alpha, std::ceil(1 / alpha - 1 - 1e-9),
      fmt::format("{}{}", strata.weights.empty() ? "" : " (or their weight)",
                  strata.groups.codes.empty() ? "" : " in each group"),
      fmt::join(rare, ", "));
  return out;
}

}  // namespace tapegp
