#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <tapegp/report/html_report.hpp>
#include <tapegp/report/page.hpp>
#include <tapegp/report/study_report.hpp>

namespace tapegp {
namespace {

using Numbers = std::vector<double>;

Numbers at(const Numbers& values, std::span<const Index> rows) {
  Numbers picked;
  for (const Index row : rows) picked.push_back(values[row]);
  return picked;
}

Numbers counting(std::size_t count) {
  Numbers values(count);
  std::ranges::iota(values, 1);
  return values;
}

/// At most that many test rows, evenly spaced in order of their predictions.
std::vector<Index> shown_rows(const StudyDetails& details, std::size_t most) {
  std::vector<Index> order(details.test.rows());
  std::ranges::iota(order, 0);
  std::ranges::sort(order, {}, [&](Index row) { return std::pair(details.prediction.mean[row], row); });
  const std::size_t count = std::min(most, order.size());
  std::vector<Index> rows;
  for (std::size_t i = 0; i < count; ++i) rows.push_back(order[(2 * i + 1) * order.size() / (2 * count)]);
  return rows;
}

std::string how_many(std::span<const Index> rows, const StudyDetails& details) {
  return std::ssize(rows) == details.test.rows()
             ? fmt::format("All {} test rows", rows.size())
             : fmt::format("{} of the {} test rows", rows.size(), details.test.rows());
}

void mark_targets(Plot& plot, const Numbers& x, const Numbers& y, std::span<const Index> rows,
                  const StudyDetails& details, double radius) {
  std::array<std::vector<Index>, 2> by_miss;
  for (Index i = 0; const Index row : rows) {
    const double target = details.test.y[row];
    by_miss.at(target < details.prediction.lower[row] || target > details.prediction.upper[row] ? 1 : 0)
        .push_back(i++);
  }
  plot.points(at(x, by_miss[0]), at(y, by_miss[0]), "hit", radius);
  plot.points(at(x, by_miss[1]), at(y, by_miss[1]), "miss", radius + 0.7);
  plot.key("hit", "covered", true);
  plot.key("miss", "missed", true);
}

void draw_bands(Plot& plot, const Numbers& x, const CalibratedPrediction& p, const Intervals& raw) {
  plot.band(x, p.lower, p.upper, "band");
  for (const Numbers* end : {&raw.lower, &raw.upper}) plot.line(x, *end, "raw-line");
  plot.line(x, p.mean, "conformal-line");
  plot.key("conformal-line", "prediction");
  plot.key("band", "conformal interval");
  plot.key("raw-line", "raw interval");
}

std::string intervals_figure(const StudyDetails& details, double alpha, const std::string& target) {
  const std::vector<Index> rows = shown_rows(details, 200);
  const CalibratedPrediction& all = details.prediction;
  const CalibratedPrediction p{{at(all.mean, rows), at(all.sd, rows)},
                               {at(all.lower, rows), at(all.upper, rows)}};
  const Intervals raw = gaussian_intervals(p.mean, p.sd, alpha);
  const Numbers x = counting(rows.size());
  const Numbers y = at(details.test.y, rows);
  Plot plot(Axis{"test row, in order of prediction"}.hold(x),
            Axis{target}.hold(y).hold(p.lower).hold(p.upper).hold(raw.lower).hold(raw.upper), wide);
  draw_bands(plot, x, p, raw);
  mark_targets(plot, x, y, rows, details, 2.2);
  return figure(plot, "Intervals",
                how_many(rows, details) + ". A miss is a target outside its conformal interval.");
}

std::string curve_figure(const StudyDetails& details, double alpha, const ReportOptions& options) {
  if (details.curve_x.empty() || options.input.kind == ColumnKind::category) return {};
  const std::vector<Index> rows = shown_rows(details, 2000);
  Numbers x = at(details.test.inputs, rows);
  Numbers grid = details.curve_x;
  std::string label = options.input.name;
  if (options.input.kind == ColumnKind::time) {
    const bool clock = options.input.date_format.empty();
    const double first = std::floor(grid.front());
    const bool years = grid.back() - first > 1000;
    label += clock ? " (hour)" : years ? " (year)" : " (days from the first)";
    for (Numbers* days : {&x, &grid})
      std::ranges::for_each(*days, [&](double& day) {
        day = clock ? 24 * day : years ? 1970 + day / 365.2425 : day - first;
      });
  }
  const CalibratedPrediction& p = details.curve;
  const Numbers y = at(details.test.y, rows);
  Plot plot(Axis{label}.hold(grid), Axis{options.target.name}.hold(y).hold(p.lower).hold(p.upper), wide);
  draw_bands(plot, grid, p, gaussian_intervals(p.mean, p.sd, alpha));
  mark_targets(plot, x, y, rows, details, 2.2);
  return figure(plot, "Fitted curve", how_many(rows, details) + ".");
}

std::string levels_figure(const StudyRun& run, const StudyDetails& details) {
  Numbers nominal, raw, conformal, least, most;
  const double variance =
      1 / static_cast<double>(run.calibration_rows) + 1 / static_cast<double>(run.test_rows);
  for (const StudyDetails::Level& level : details.levels) {
    const double chance = 196 * std::sqrt(level.nominal * (1 - level.nominal) * variance);
    nominal.push_back(100 * level.nominal);
    raw.push_back(100 * level.raw);
    conformal.push_back(100 * level.conformal);
    least.push_back(std::max(0.0, nominal.back() - chance));
    most.push_back(std::min(100.0, nominal.back() + chance));
  }
  const Numbers ends{0, 100};
  Plot plot({"nominal coverage %", 0, 100}, {"achieved coverage %", 0, 100}, small);
  plot.band(nominal, least, most, "chance");
  plot.line(ends, ends, "guide-line");
  if (run.by_target.empty()) {
    plot.line(nominal, raw, "raw-line");
    plot.key("raw-line", "raw");
  }
  plot.line(nominal, conformal, "conformal-line");
  plot.key("conformal-line", "conformal");
  plot.key("chance", "chance");
  return figure(plot, "Coverage at each level",
                "Grey is about the 95% range of chance, for this many calibration and test rows.");
}

std::string agreement_figure(const StudyDetails& details, const std::string& target) {
  const std::vector<Index> rows = shown_rows(details, 1000);
  const Numbers actual = at(details.test.y, rows);
  const Numbers predicted = at(details.prediction.mean, rows);
  const Axis both = Axis{"actual " + target}.hold(actual).hold(predicted);
  const Numbers ends{both.lowest, both.highest};
  Plot plot(both, Axis{"predicted " + target}.hold(ends), small);
  plot.line(ends, ends, "guide-line");
  mark_targets(plot, actual, predicted, rows, details, 1.7);
  return figure(plot, "Predicted against actual", how_many(rows, details) + ".");
}

std::string loss_figure(const StudyRun& run) {
  if (!run.summary || run.summary->training.losses.empty()) return {};
  const Numbers& losses = run.summary->training.losses;
  const Numbers epochs = counting(losses.size());
  Plot plot(Axis{"epoch"}.hold(epochs), Axis{"loss per row"}.hold(losses), small);
  plot.line(epochs, losses, "line");
  return figure(plot, "Training loss", "On the standardised target.");
}

/// Raw beside conformal, for each model.
Plot comparison(const Study& study, const std::string& label, double IntervalMetrics::* metric, double unit,
                std::optional<double> goal) {
  const auto models = runs_by_model(study);
  Axis x{"", -0.5, static_cast<double>(models.size()) - 0.5};
  Axis y{label, 0, goal ? 100.0 : 0};
  for (const auto runs : models) x.names.push_back(runs[0].model);
  for (const StudyRun& run : study.runs)
    y.hold(Numbers{unit * (run.metrics.raw.*metric), unit * (run.metrics.conformal.*metric)});
  Plot plot(x, y, half);
  for (double place = 0; const auto runs : models) {
    for (const auto& [kind, name, side] :
         {std::tuple(&Metrics::raw, "raw", -0.17), {&Metrics::conformal, "conformal", 0.17}}) {
      Numbers values;
      for (const StudyRun& run : runs) values.push_back(unit * (run.metrics.*kind.*metric));
      plot.bar(place + side - 0.15, place + side + 0.15,
               std::reduce(values.begin(), values.end()) / static_cast<double>(values.size()), name);
      if (values.size() > 1) plot.points(Numbers(values.size(), place + side), values, "hit", 2);
      if (place == 0) plot.key(name, name);
    }
    ++place;
  }
  if (goal) plot.line(Numbers{x.lowest, x.highest}, Numbers(2, *goal), "guide-line");
  if (goal) plot.key("guide-line", "nominal");
  return plot;
}

/// Each slice's coverage, over the range that chance gives so few rows.
std::string slices_figure(const StudyRun& run, std::span<const Slice> slices, double alpha,
                          const std::string& by, bool own_calibration) {
  constexpr std::size_t most_named = 8;
  if (slices.size() < 2) return {};
  Axis x{by, -0.5, static_cast<double>(slices.size()) - 0.5};
  Numbers places, coverages, least, most;
  for (const Slice& slice : slices) {
    if (slices.size() <= most_named) x.names.push_back(fmt::format("{:.18}", slice.name));
    const Index calibrating =
        own_calibration ? run.calibration_rows * slice.rows / run.test_rows : run.calibration_rows;
    const Interval chance = likely_coverage(calibrating, slice.rows, alpha);
    places.push_back(static_cast<double>(places.size()));
    coverages.push_back(100 * slice.metrics.coverage);
    least.push_back(100 * chance.lower);
    most.push_back(100 * chance.upper);
  }
  Plot plot(x, Axis{"coverage %"}.hold(coverages).hold(least).hold(Numbers{100}), half);
  for (std::size_t i = 0; i < slices.size(); ++i)
    plot.band(Numbers{places[i] - 0.3, places[i] + 0.3}, Numbers(2, least[i]), Numbers(2, most[i]), "chance");
  plot.line(Numbers{x.lowest, x.highest}, Numbers(2, 100 * (1 - alpha)), "guide-line");
  plot.points(places, coverages, "conformal", 5);
  plot.key("conformal", "conformal", true);
  plot.key("chance", "chance");
  return figure(plot, "Coverage by " + by, "Grey is about the 90% range of chance, were the coverage even.");
}

/// How often a class is the true one, against the probability that it was given.
std::string reliability_figure(const StudyDetails& details) {
  constexpr Index bins = 10;
  constexpr double fewest = 10;
  const Prediction& p = details.prediction;
  const Index classes = std::ssize(p.classes);
  Numbers counts(bins), given(bins), met(bins);
  for (Index i = 0; i < std::ssize(p.probabilities); ++i) {
    const Index bin = std::min(bins - 1, static_cast<Index>(p.probabilities[i] * bins));
    ++counts[bin];
    given[bin] += 100 * p.probabilities[i];
    met[bin] += details.test.y[i / classes] == p.classes[i % classes] ? 100 : 0;
  }
  const std::vector<Index> shown = places_where(bins, [&](Index bin) { return counts[bin] >= fewest; });
  for (const Index bin : shown)
    std::tie(given[bin], met[bin]) = std::pair(given[bin] / counts[bin], met[bin] / counts[bin]);
  const Numbers ends{0, 100};
  Plot plot({"probability given %", 0, 100}, {"how often it was so %", 0, 100}, small);
  plot.line(ends, ends, "guide-line");
  plot.points(at(given, shown), at(met, shown), "conformal", 4);
  return figure(plot, "Probabilities", "Right ones lie on the line. Each dot is a bin of at least ten.");
}

/// For classes, or several outputs.
std::string section_by_target(const StudyRun& run, const StudyDetails& details, double alpha) {
  std::vector<Slice> slices = run.by_target;
  std::erase_if(slices, [](const Slice& slice) { return slice.rows == 0; });
  const std::string verdict = run.sets ? fmt::format(", {:.2f} classes in a set, {:.1f}% right",
                                                     run.sets->size(), 100 * run.sets->accuracy())
                                       : "";
  return fmt::format("<h2>{}, seed {}: {:.1f}% covered{}</h2><div class=\"figures\">\n{}{}{}</div>\n",
                     escaped(run.model), run.seed, 100 * run.metrics.conformal.coverage, verdict,
                     levels_figure(run, details), run.sets ? reliability_figure(details) : loss_figure(run),
                     run.sets ? slices_figure(run, slices, alpha, "class", true) : "");
}

}  // namespace

std::string format_html(const Study& study, const ReportOptions& options) {
  const StudyTable table = tabulate(study);
  const std::string& target = options.target.name;
  std::string html;
  for (const StudyRun& run : study.runs) {
    if (!run.details) continue;
    const StudyDetails& details = *run.details;
    if (!run.by_target.empty()) {
      html += section_by_target(run, details, study.alpha);
      continue;
    }
    const std::string by = !details.prediction.region.empty() ? "region"
                           : details.test.groups.empty()      ? "prediction"
                                                              : "group";
    html += fmt::format(
        "<h2>{}, seed {}: {:.1f}% covered, mean width {:.4g}</h2><div "
        "class=\"figures\">\n{}{}{}{}{}{}{}</div>\n",
        escaped(run.model), run.seed, 100 * run.metrics.conformal.coverage, run.metrics.conformal.width,
        curve_figure(details, study.alpha, options), intervals_figure(details, study.alpha, target),
        levels_figure(run, details), agreement_figure(details, target), loss_figure(run),
        slices_figure(run, run.by_group, study.alpha, by, by != "prediction"),
        slices_figure(run, run.by_width, study.alpha, "width", false));
  }
  if (!study.runs.empty() && study.runs[0].by_target.empty()) {
    const char* const caption =
        study.runs.size() > runs_by_model(study).size() ? "Bars are means, and dots are seeds." : "";
    html += "<h2>Raw against conformal</h2><div class=\"figures\">\n";
    html += figure(comparison(study, "coverage %", &IntervalMetrics::coverage, 100, 100 * (1 - study.alpha)),
                   "Coverage", caption);
    html += figure(comparison(study, "mean width of " + target, &IntervalMetrics::width, 1, {}), "Width",
                   caption);
    html += "</div>\n";
  }
  html += "<h2>Metrics</h2>" + table_of(table.rows) + list_of(table.notes);
  return page(options.title,
              table.heading + " Every figure is from test rows, which neither trained nor calibrated.",
              options.notes, html);
}

}  // namespace tapegp
