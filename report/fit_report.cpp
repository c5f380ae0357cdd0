#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include <tapegp/report/fit_report.hpp>
#include <tapegp/report/sentences.hpp>

namespace tapegp {

namespace {

Notes describe_classes(const Table& table) {
  constexpr std::size_t most_named = 12;
  const std::vector<double>& y = table.rows.y;
  const Column& target = table.columns.target;
  if (target.categories.empty()) {
    const bool is_binary = !y.empty() && table.columns.outputs.empty() &&
                           std::ranges::count(y, 0) + std::ranges::count(y, 1) == std::ssize(y);
    return is_binary
               ? Notes{"The target is 0 or 1, and is taken as a number. To classify it, give it to `text`."}
               : Notes();
  }
  Notes counted;
  for (std::size_t k = 0; k < std::min(most_named, target.categories.size()); ++k)
    counted.push_back(
        fmt::format("{:.60} ({})", target.categories[k], std::ranges::count(y, static_cast<double>(k))));
  if (target.categories.size() > most_named)
    counted.push_back(fmt::format("and {} more", target.categories.size() - most_named));
  return {fmt::format("Classes: {}.", fmt::join(counted, ", "))};
}

}  // namespace

Notes describe_inputs(const Table& table, const Encoder& encoder) {
  constexpr std::size_t most_named = 30;
  Notes inputs = table.columns.input_names();
  Notes times;
  for (const Column& column : table.columns.inputs) {
    if (column.kind == ColumnKind::time)
      times.push_back(fmt::format("{} ({})", column.name,
                                  column.date_format.empty() ? "time of day" : column.date_format));
  }
  const std::size_t count = inputs.size();
  if (count > most_named) inputs = {inputs[0], inputs[1], "...", inputs.back()};
  Notes notes{fmt::format("Predicting {} from {} input{}: {}.", table.columns.target_names(), count,
                          count == 1 ? "" : "s", fmt::join(inputs, ", "))};
  extend(notes, describe_classes(table));
  if (!times.empty()) notes.push_back(fmt::format("Read as time: {}.", fmt::join(times, ", ")));
  extend(notes, encoder.describe());
  extend(notes, table.notes);
  return notes;
}

Notes describe_unused_inputs(const Encoder& encoder, const ModelSummary& summary) {
  const Notes names = encoder.encode({.columns = std::ssize(encoder.inputs)}).names;
  std::set<std::string> used;
  for (Index j = 0; j < std::ssize(names); ++j) {
    if (!std::ranges::binary_search(summary.unused_columns, j)) used.insert(names[j]);
  }
  Notes unused;
  for (const Encoder::Input& input : encoder.inputs) {
    if (!used.contains(input.name)) unused.push_back(input.name);
  }
  return unused.empty()
             ? unused
             : Notes{fmt::format("Not used, being constant or never repeated in the training rows: {}.",
                                 fmt::join(unused, ", "))};
}

Notes describe_capping(const ModelOptions& asked, const ModelSummary& summary) {
  const Index wanted = asked.inducing.value_or(ModelOptions::usual_inducing);
  const bool chose_for_itself = !summary.trials.empty() && !asked.inducing;
  if (chose_for_itself || summary.inducing == 0 || summary.inducing >= wanted) return {};
  return {fmt::format(
      "`inducing` is {}, but the training rows have only {} distinct points, so that many are used.", wanted,
      summary.inducing)};
}

Index training_rows(const CalibratedModel& model, Index rows) {
  return model.method() == Conformal::cross ? rows : rows - model.calibration_rows();
}

Notes describe_fit(const TableModel& fitted, const ModelOptions& asked, double alpha, Index rows,
                   const Dataset& shifted, std::string_view unit) {
  const CalibratedModel& model = fitted.model;
  const ModelSummary& summary = model.model().summary();
  Notes lines = describe_unused_inputs(fitted.encoder, summary);
  lines.push_back(fmt::format("{} on {} of {} rows: {}", name_of(asked.model), summary.rows, rows,
                              describe_training({&summary, 1})));
  extend(lines, describe_target(summary));
  extend(lines, describe_capping(asked, summary));
  if (!summary.outliers.empty()) lines.push_back(describe_outliers(summary.outliers, unit));
  if (const Index copies = training_rows(model, rows) - summary.rows - std::ssize(summary.outliers);
      copies > 0) {
    lines.push_back(fmt::format(
        "Training rows that are exact copies of another: {}. Each set of copies counts once{}.", copies,
        !model.promise().recalls_targets
            ? ""
            : ", and a query that repeats a training row's inputs gets its target"));
  }
  extend(lines, describe_scope(model.promise()));
  lines.push_back(describe_precision(model.promise(), alpha,
                                     summary.classes > 0   ? "sets"
                                     : summary.outputs > 1 ? "boxes, of all the outputs together,"
                                                           : "intervals"));
  if (summary.classes > 0)
    lines.emplace_back(
        "That is over all classes, and a rare one may be covered far less. To cover each, predict with `sets "
        "= by-class`.");
  if (model.method() == Conformal::cross) {
    lines.push_back(fmt::format("That is usual for CV+; what it guarantees is {:.1f}% on average.",
                                100 * guarantee_of_cross_conformal(model.promise().units, alpha)));
  }
  if (model.promise().has_flat_heads)
    lines.emplace_back(
        "The quantile heads found nothing that holds on unseen rows, so the band follows the sd.");
  if (shifted.rows() > 0 && !fitted.columns.group) {
    const std::vector<double> ends = fitted.predict(shifted, {alpha, asked.threads}).upper;
    if (const auto count = std::ranges::count(ends, HUGE_VAL); count > 0)
      lines.push_back(
          fmt::format("Warning: {} of the {} shifted rows get unbounded intervals, as too few calibration "
                      "rows are like them.",
                      count, ends.size()));
  }
  return lines;
}

std::string describe_flags(Index flagged, Index rows) {
  return fmt::format(
      "Flagged rows: {} of {}. For a new category the coverage is approximate, and for a far "
      "value or an unusual gap there is no promise.",
      flagged, rows);
}

}  // namespace tapegp
