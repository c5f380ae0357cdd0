#include <algorithm>
#include <numeric>
#include <set>

#include <tapegp/engine/require.hpp>
#include <tapegp/tasks/forecast.hpp>

namespace tapegp {
namespace {

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

/// Each gap takes the last value before it. Those at the start stay.
std::vector<double> carried_forward(std::span<const double> y) {
  std::vector<double> filled(y.begin(), y.end());
  for (std::size_t i = 1; i < filled.size(); ++i) {
    if (std::isnan(filled[i])) filled[i] = filled[i - 1];
  }
  return filled;
}

/// The first two lags, and then in turn the one that most improves a linear forecast, while one does.
std::vector<Index> choose_lags(std::span<const double> y) {
  constexpr std::size_t most_lags = 10;
  const Index longest = std::min<Index>(400, std::ssize(y) / 5);
  const Index rows = std::min<Index>(std::ssize(y) - longest, 5000);
  const Scaler scaler = Scaler::of(row_major(y, 1));
  std::vector<std::vector<double>> left(longest + 1);  // of each lag, what the chosen ones do not explain
  for (Index lag = 0; lag <= longest; ++lag) {
    const std::span part = y.subspan(y.size() - rows - lag, rows);
    const Scaler centred{Scaler::of(row_major(part, 1)).centre, scaler.scale};
    left[lag] = standardise(row_major(part, 1), {&centred, 1});
  }
  const auto dot = [&](Index a, Index b) {
    return std::transform_reduce(left[a].begin(), left[a].end(), left[b].begin(), 0.0);
  };
  const auto gain = [&](Index lag) {
    return dot(lag, lag) > 1e-9 ? dot(0, lag) * dot(0, lag) / dot(lag, lag) : 0;
  };
  std::vector<Index> chosen;
  while (chosen.size() < most_lags) {
    Index best = std::ssize(chosen) + 1;
    if (chosen.size() >= 2) {
      std::vector<double> gains{0};
      for (Index lag = 1; lag <= longest; ++lag) gains.push_back(gain(lag));
      best = std::ranges::max_element(gains) - gains.begin();
      if (gains[best] <= dot(0, 0) * std::max(0.005, 2 * std::log(longest) / static_cast<double>(rows)))
        break;
    }
    chosen.push_back(best);
    const double size = dot(best, best);
    for (Index lag = 0; lag <= longest && size > 1e-9; ++lag) {
      const double share = lag == best ? 0 : dot(lag, best) / size;
      for (Index i = 0; i < rows; ++i) left[lag][i] -= share * left[best][i];
    }
    std::ranges::fill(left[best], 0);
  }
  std::ranges::sort(chosen);
  return chosen;
}

/// What is known of each row, `step` rows before it. Targets are relative to the latest known one, so that a
/// trend does not carry them out of the training range.
struct Lagged {
  Lagged(MatrixView inputs, std::span<const double> filled, std::span<const Index> asked, Index steps,
         std::span<const Index> known_inputs)
      : x(inputs), history(filled), step(steps), delays(x.cols, step) {
    std::set<Index> all{step};
    for (const Index lag : asked) all.insert(lag < step ? lag + step - 1 : lag);
    lags.assign(all.begin(), all.end());
    for (const Index j : known_inputs) delays[j] = 0;
  }

  [[nodiscard]] double anchor(Index row) const { return history[row - step]; }
  [[nodiscard]] Dataset none() const { return {.columns = std::ssize(lags) + x.cols}; }
  void add(Index row, double y, Dataset& rows) const {
    for (const Index lag : lags)
      rows.inputs.push_back(lag == step ? anchor(row) : history[row - lag] - anchor(row));
    for (Index j = 0; j < x.cols; ++j) rows.inputs.push_back(x(row - delays[j], j));
    rows.y.push_back(y - anchor(row));
  }

  MatrixView x;
  std::span<const double> history;
  Index step;
  std::vector<Index> lags, delays;
};

Forecast forecast_step(const Lagged& lagged, std::span<const double> y, Index start, const Timeline& ends,
                       const ForecastOptions& options) {
  const Index step = lagged.step;
  const auto target = [&](Index row) { return row < std::ssize(y) ? y[row] : unknown; };
  Dataset training = lagged.none();
  for (Index row = start + lagged.lags.back(); row < ends.training; ++row) {
    if (!std::isnan(y[row])) lagged.add(row, y[row], training);
  }
  require(training.rows() >= 10, "too few rows: a lag of {} leaves {} to train on, of the first {}",
          lagged.lags.back(), training.rows(), ends.training);
  const Predictor predict = options.model.trained(training, options.seed);

  // A forecast is made `step` rows early, when neither the model nor the scores may yet know of later rows.
  const Index first_scored = ends.training + step - 1;
  const Index end = options.known.empty() ? ends.known + step : std::min(ends.known + step, std::ssize(y));
  Forecast out{.step = step, .first_row = ends.calibration + step - 1, .lags = lagged.lags};
  require(first_scored < ends.calibration && out.first_row < end,
          "too few rows to forecast {} steps ahead: {} calibrate, and {} follow", step,
          ends.calibration - ends.training, ends.known - ends.calibration);
  Dataset later = lagged.none();
  for (Index row = first_scored; row < end; ++row) lagged.add(row, 0, later);
  const Prediction p = predict(later.x());
  require(std::ssize(p.mean) == later.rows() && p.sd.size() == p.mean.size(),
          "the model must give a mean and an sd for each row");
  Forecast scored;
  for (Index row = first_scored; row < end; ++row) {
    if (row < out.first_row && (row >= ends.calibration || std::isnan(y[row]))) continue;
    Forecast& part = row < out.first_row ? scored : out;
    part.mean.push_back(lagged.anchor(row) + p.mean[row - first_scored]);
    part.sd.push_back(p.sd[row - first_scored]);
    part.y.push_back(target(row));
  }
  const std::string shortfall = calibration_shortfall(std::ssize(scored.y), options.online.alpha);
  require(shortfall.empty(), "too few rows: {}; add rows, or raise alpha or the calibration share",
          shortfall);
  OnlineConformal online(scored.y, {scored.mean, scored.sd}, options.online);
  static_cast<Intervals&>(out) = online.run(out.y, {out.mean, out.sd}, step);
  out.calibration = online.state();
  return out;
}

}  // namespace

std::vector<double> Forecast::row_numbers() const {
  const std::vector<Index> numbers = index_range(first_row + 1, std::ssize(y));
  return {numbers.begin(), numbers.end()};
}

Timeline::Timeline(std::span<const double> y, const ForecastOptions& options) : known(std::ssize(y)) {
  while (known > 0 && std::isnan(y[known - 1])) --known;
  require<OptionError>(options.train_share > 0 && options.calibration_share > 0 &&
                           options.train_share + options.calibration_share <= 1,
                       "the shares that train and calibrate must be above 0, and at most 1 together");
  training = std::llround(options.train_share * static_cast<double>(known));
  calibration = std::llround((options.train_share + options.calibration_share) * static_cast<double>(known));
}

void require_fit_to_forecast(const ModelOptions& model) {
  require<OptionError>(
      !model.transform && !model.target_range && !model.cycles,
      "a forecast models the changes in a series, so it takes no `transform`, `target_range` or `cycles`");
}

std::vector<Forecast> forecast(MatrixView x, std::span<const double> y, const ForecastOptions& options) {
  require<OptionError>(options.horizon > 0, "the horizon is {}; it must be at least 1", options.horizon);
  require<OptionError>(options.online.score != Score::quantile,
                       "a forecast takes the normalized, absolute or interval score");
  if (options.model.options) require_fit_to_forecast(*options.model.options);
  (void)OnlineConformal({options.online, {0}});  // checks its options before the long work
  for (const Index lag : options.lags)
    require<OptionError>(lag > 0 && lag < std::ssize(y),
                         "a lag is {}; it must be at least 1, and less than the {} rows", lag, y.size());
  for (const Index j : options.known)
    require<OptionError>(j >= 0 && j < x.cols, "there is no input {} among {}", j, x.cols);
  require(x.cols == 0 || x.rows == std::ssize(y), "the inputs have {} rows, but there are {} targets", x.rows,
          y.size());
  if (x.cols > 0) require_finite(x, "inputs");
  require(std::ranges::none_of(y, [](double value) { return std::isinf(value); }), "a target is infinite");
  const Timeline ends(y, options);
  const std::vector<double> history = carried_forward(y);
  const Index start = std::ranges::count_if(history, [](double value) { return std::isnan(value); });
  require(ends.training - start >= 12, "too few rows: only {} would train",
          std::max<Index>(0, ends.training - start));
  require(options.horizon <= ends.calibration - ends.training,
          "too few rows to forecast {} steps ahead: {} calibrate", options.horizon,
          ends.calibration - ends.training);
  const std::vector<Index> lags = options.lags.empty()
                                      ? choose_lags(std::span(history).subspan(start, ends.training - start))
                                      : options.lags;
  std::vector<Forecast> steps;
  for (Index step = 1; step <= options.horizon; ++step)
    steps.push_back(forecast_step({x, history, lags, step, options.known}, y, start, ends, options));
  return steps;
}

ForecastMetrics measure(const Forecast& forecast, double alpha, Index window) {
  require<OptionError>(window > 0, "the window is {}; it must be at least 1", window);
  const auto [y, ends, groups] = Labelled(forecast.y, forecast);
  std::vector<double> hits{0};
  for (std::size_t i = 0; i < y.size(); ++i)
    hits.push_back(hits.back() + (ends.lower[i] <= y[i] && y[i] <= ends.upper[i] ? 1 : 0));
  double error = 0;
  for (std::size_t i = 0; i < forecast.y.size(); ++i)
    error += std::isnan(forecast.y[i]) ? 0 : std::abs(forecast.y[i] - forecast.mean[i]);
  if (y.empty()) return {};
  ForecastMetrics m{measure(y, ends, alpha), std::ssize(y), error / static_cast<double>(y.size()), false,
                    std::min(window, std::ssize(y))};
  constexpr double standard_errors = 2.5;
  m.is_short =
      m.coverage < 1 - alpha - standard_errors * std::sqrt(alpha * (1 - alpha) / static_cast<double>(m.rows));
  for (Index end = m.window; end <= m.rows; ++end)
    m.rolling_coverage.push_back((hits[end] - hits[end - m.window]) / static_cast<double>(m.window));
  m.worst_coverage = std::ranges::min(m.rolling_coverage);
  return m;
}

}  // namespace tapegp
