#include <algorithm>

#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/io/anomaly_table.hpp>
#include <tapegp/io/page.hpp>

namespace tapegp {
namespace {

/// With the target as a last input.
Dataset whole_rows(const Dataset& rows) {
  Dataset whole{.y = rows.y, .columns = rows.columns + 1};
  for (Index i = 0; i < rows.rows(); ++i) {
    whole.inputs.insert(whole.inputs.end(), rows.inputs.begin() + i * rows.columns,
                        rows.inputs.begin() + (i + 1) * rows.columns);
    whole.inputs.push_back(rows.y[i]);
  }
  return whole;
}

/// Also marks any value that the encoding would hide: a category that training never saw, or a first gap.
Dataset with_surprises(const Encoder& encoder, const Dataset& rows) {
  Dataset encoded = encoder.encode(rows);
  for (Index i = 0; i < rows.rows(); ++i) encoded.y[i] = encoder.has_unseen(rows.x(), i) ? 1 : 0;
  return whole_rows(encoded);
}

}  // namespace

TableAnomalies::TableAnomalies(const Columns& columns, const Split& usual, Table queries, Unusual what,
                               const AnomalyOptions& options, const ModelOptions& model, Score score)
    : table(std::move(queries)), alarm_level(-std::log10(options.false_alarm_rate)) {
  (void)find_anomalies({}, {}, options);  // checks the options before the long work
  const Dataset& rows = table.rows;
  require(rows.rows() > 0, "there are no new rows");
  std::vector<double> calibration;
  if (what == Unusual::target) {
    require<OptionError>(score != Score::quantile,
                         "anomalies take the normalized, absolute or interval score");
    const auto gap = std::ranges::find_if(rows.y, [](double y) { return std::isnan(y); });
    require(gap == rows.y.end(),
            "new row {} has no '{}'; fill it in, remove the row, or give --unusual inputs",
            gap - rows.y.begin() + 1, columns.target.name);
    const Encoder encoder = Encoder::learn(columns, usual.train);
    const Predictor predict = candidate(model).trained(encoder.encode(usual.train), model.seed);
    const Prediction held = predict(encoder.encode(usual.calibration).x());
    prediction = predict(encoder.encode(rows).x());
    // A model's smallest sds are its least trustworthy, and they would fill the tail that anomalies must
    // beat. The floor treats old and new rows alike, so the p-values hold.
    std::vector<double> all = held.sd;
    all.insert(all.end(), prediction.sd.begin(), prediction.sd.end());
    const double floor = median(all);
    const auto judged = [&](std::span<const double> y, Prediction p) {
      for (double& sd : p.sd) sd = std::max(sd, floor);
      return scores_of(y, {p.mean, p.sd}, score);
    };
    calibration = judged(usual.calibration.y, held);
    scores = judged(rows.y, prediction);
  } else {
    Columns used = columns;
    if (what == Unusual::row) used.inputs.push_back(columns.target);
    const auto chosen = [&](const Dataset& some) { return what == Unusual::row ? whole_rows(some) : some; };
    const Encoder encoder = Encoder::learn(used, chosen(usual.train));
    const Novelty novelty(with_surprises(encoder, chosen(usual.train)).x());
    calibration = novelty.scores(with_surprises(encoder, chosen(usual.calibration)).x(), model.threads);
    scores = novelty.scores(with_surprises(encoder, chosen(rows)).x(), model.threads);
  }
  static_cast<Anomalies&>(*this) = find_anomalies(calibration, scores, options);
  summary.push_back(
      fmt::format("Flagged {} of {} rows. On average, at most {:g}% of those flagged are usual rows.",
                  std::ranges::count(flagged, 1), rows.rows(), 100 * options.false_discovery_rate));
  if (!warning.empty()) summary.push_back(fmt::format("Note: {}.", warning));
  if (const auto worst = std::ranges::max_element(scores);
      flagged[worst - scores.begin()] == 0 && *worst > std::ranges::max(calibration))
    summary.push_back(
        fmt::format("Row {} scores {:.4g}, above the highest usual row's {:.4g}, but there are too few "
                    "calibration rows to flag it.",
                    worst - scores.begin() + 1, *worst, std::ranges::max(calibration)));
  summary.push_back(change ? fmt::format("By row {}, the new rows had stopped resembling the old. The chance "
                                         "of such a false alarm is at most {:g}%.",
                                         *change + 1, 100 * options.false_alarm_rate)
                           : "Taken in order, the new rows show no lasting change from the old.");
}

void TableAnomalies::write_csv(std::span<const std::string> keep, const Write& write) const {
  const std::vector<double> flags(flagged.begin(), flagged.end());
  ResultTable results;
  results.add("p_value", p_values);
  results.add("anomaly", flags);
  results.add("score", scores);
  results.add("log10_martingale", log_martingale);
  if (!prediction.mean.empty()) {
    results.add("mean", prediction.mean);
    results.add("sd", prediction.sd);
  }
  results.add_kept(keep, table.kept);
  write(results.header());
  results.write_rows(std::ssize(scores), write);
}

std::string TableAnomalies::html(const std::string& title, std::vector<std::string> notes) const {
  const bool of_target = !prediction.mean.empty();
  const std::array<std::size_t, 2> strides{
      scores.size() / 3000 + 1, static_cast<std::size_t>(std::ranges::count(flagged, 1)) / 3000 + 1};
  std::array<std::vector<double>, 2> x, y;
  std::array<std::size_t, 2> seen{};
  std::vector<double> rows, capital;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (i % strides[0] == 0) {
      rows.push_back(static_cast<double>(i + 1));
      capital.push_back(log_martingale[i]);
    }
    if (seen.at(flagged[i])++ % strides.at(flagged[i]) != 0) continue;
    x.at(flagged[i]).push_back(of_target ? prediction.mean[i] : static_cast<double>(i + 1));
    y.at(flagged[i]).push_back(of_target ? table.rows.y[i] : -std::log10(p_values[i]));
  }
  const std::string& target = table.columns.target.name;
  Plot found(Axis{of_target ? "predicted " + target : "row"}.hold(x[0]).hold(x[1]),
             Axis{of_target ? "actual " + target : "−log₁₀ p"}.hold(y[0]).hold(y[1]), half);
  found.points(x[0], y[0], "hit", 1.5);
  found.points(x[1], y[1], "miss", 2.8);
  found.key("hit", "usual", true);
  found.key("miss", "flagged", true);
  Plot evidence(Axis{"row"}.hold(rows), Axis{"log₁₀ martingale"}.hold(capital).hold(std::vector{alarm_level}),
                half);
  evidence.line(std::vector{rows.front(), rows.back()}, std::vector(2, alarm_level), "guide-line");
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
