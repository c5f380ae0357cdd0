#include <fmt/ranges.h>

#include <algorithm>

#include <tapegp/report/anomaly_report.hpp>
#include <tapegp/report/page.hpp>

namespace tapegp {

std::string describe_distances(Unusual what, const Columns& columns) {
  return fmt::format("Judging rows by their distance from the usual ones, {} {}.",
                     what == Unusual::row ? "in the inputs and" : "in the inputs alone, without",
                     columns.target.name);
}

std::vector<std::string> describe_anomalies(const TableAnomalies& judged) {
  std::vector<std::string> summary;
  constexpr std::size_t most_named = 10;
  const std::vector<Index>& numbers = judged.table.rows.row_numbers;
  summary.push_back(fmt::format(
      "Flagged {} of {} rows. On average, at most {:g}% of those flagged by their p-values are usual rows.",
      std::ranges::count(judged.flagged, 1), judged.scores.size(), 100 * judged.rates.false_discovery_rate));
  if (!judged.warning.empty()) summary.push_back(fmt::format("Note: {}.", judged.warning));
  std::vector<Index> far = picked(
      numbers, places_where(std::ssize(judged.scores), [&](Index i) { return judged.far_beyond[i] != 0; }));
  if (const std::size_t count = far.size(); count > 0) {
    far.resize(std::min(count, most_named));
    summary.push_back(
        fmt::format("Flagged for lying far beyond every calibration score, and not by a p-value: row{} {}{}.",
                    count == 1 ? "" : "s", fmt::join(far, ", "), count > most_named ? ", ..." : ""));
  }
  if (const Index odd = std::ssize(judged.input_flags) - std::ranges::count(judged.input_flags, ""); odd > 0)
    summary.push_back(fmt::format(
        "Rows with an unusual input, which their flag names: {}. To judge those too, give `unusual = row`.",
        odd));
  summary.push_back(judged.change
                        ? fmt::format("By row {}, the new rows had stopped resembling the old. The chance "
                                      "of such a false alarm is at most {:g}%.",
                                      numbers[*judged.change], 100 * judged.rates.false_alarm_rate)
                        : "Taken in order, the new rows show no lasting change from the old.");
  if (!judged.clocks.empty())
    summary.push_back(fmt::format("Not judged, as it only tells the time, which has moved on: {}.",
                                  fmt::join(judged.clocks, ", ")));
  return summary;
}

std::string format_html(const TableAnomalies& judged, const std::string& title,
                        std::vector<std::string> notes) {
  const std::vector<std::string> summary = describe_anomalies(judged);
  const double alarm = -std::log10(judged.rates.false_alarm_rate);
  const bool of_target = !judged.prediction.mean.empty();
  const std::array<std::size_t, 2> strides{
      judged.scores.size() / 3000 + 1,
      static_cast<std::size_t>(std::ranges::count(judged.flagged, 1)) / 3000 + 1};
  std::array<std::vector<double>, 2> x, y;
  std::array<std::size_t, 2> seen{};
  std::vector<double> rows, capital;
  for (std::size_t i = 0; i < judged.scores.size(); ++i) {
    if (i % strides[0] == 0) {
      rows.push_back(static_cast<double>(i + 1));
      capital.push_back(judged.log_martingale[i]);
    }
    if (seen.at(judged.flagged[i])++ % strides.at(judged.flagged[i]) != 0) continue;
    x.at(judged.flagged[i]).push_back(of_target ? judged.prediction.mean[i] : static_cast<double>(i + 1));
    y.at(judged.flagged[i]).push_back(of_target ? judged.table.rows.y[i] : -std::log10(judged.p_values[i]));
  }
  const std::string& target = judged.table.columns.target.name;
  Plot found(Axis{of_target ? "predicted " + target : "row"}.hold(x[0]).hold(x[1]),
             Axis{of_target ? "actual " + target : "−log₁₀ p"}.hold(y[0]).hold(y[1]), half);
  found.points(x[0], y[0], "hit", 1.5);
  found.points(x[1], y[1], "miss", 2.8);
  found.key("hit", "usual", true);
  found.key("miss", "flagged", true);
  Plot evidence(Axis{"row"}.hold(rows), Axis{"log₁₀ martingale"}.hold(capital).hold(std::vector{alarm}),
                half);
  evidence.line(std::vector{rows.front(), rows.back()}, std::vector(2, alarm), "guide-line");
  evidence.line(rows, capital, "conformal-line");
  evidence.key("guide-line", "alarm");
  notes.insert(notes.end(), summary.begin() + 1, summary.end());
  return page(title, summary[0], notes,
              fmt::format("<div class=\"figures\">\n{}{}</div>\n",
                          figure(found, "The new rows", strides[0] > 1 ? "A sample of them." : ""),
                          figure(evidence, "Evidence of a change",
                                 "The capital of a gambler who bets that the rows are not like the old.")));
}

}  // namespace tapegp
