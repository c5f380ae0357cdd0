#include <algorithm>
#include <numbers>
#include <numeric>

#include <tapegp/conformal/anomalies.hpp>
#include <tapegp/conformal/running_scores.hpp>
#include <tapegp/data/dataset.hpp>
#include <tapegp/data/neighbour_index.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

void require_rate(double rate, std::string_view name) {
  require<OptionError>(rate > 0 && rate < 1, "the {} rate is {}; it must lie between 0 and 1", name, rate);
}

void require_p_values(std::span<const double> p_values) {
  for (const double p : p_values) require(p >= 0 && p <= 1, "a p-value is {}; it must lie from 0 to 1", p);
}

/// The score above which a row is flagged whatever its p-value: three times as far from the median as the
/// highest usual one, and so far that a Pareto tail, fitted to the highest tenth, gives only that chance of
/// passing it.
double far_beyond_all(std::vector<double> usual, double chance) {
  constexpr double times_the_highest = 3;
  constexpr Index fewest = 5;
  const Index n = std::ssize(usual);
  if (n < fewest) return HUGE_VAL;
  sort_ascending(usual);
  const double middle = usual[n / 2];
  const double floor = std::min(0.0, usual[0]);  // scores on a band can be negative
  const Index tail = std::max<Index>(2, n / 10);
  const double start = usual[n - 1 - tail] - floor;
  double index = 0;  // Hill's estimator
  for (Index i = n - tail; i < n && start > 0; ++i)
    index += std::log((usual[i] - floor) / start) / static_cast<double>(tail);
  index *= 1 + 1 / std::sqrt(tail);  // and its standard error
  const double by_tail =
      floor + start * std::pow(static_cast<double>(tail) / static_cast<double>(n) / chance, index);
  return std::max(by_tail, middle + times_the_highest * (usual.back() - middle));
}

}  // namespace

Novelty::Novelty(MatrixView training, Index neighbours) : neighbours_(std::min(neighbours, training.rows)) {
  require<OptionError>(neighbours > 0, "the count of neighbours is {}; it must be at least 1", neighbours);
  require(training.rows > 0 && training.cols > 0, "there are no training rows");
  require_finite(training, "training inputs");
  for (Index j = 0; j < training.cols; ++j) {
    Scaler& scaler = scalers_.emplace_back(Scaler::of(training, j));
    // Any change in a constant column is as unusual as can be.
    if (scaler.scale == 0) scaler.scale = 1e-9 * (scaler.centre == 0 ? 1 : std::abs(scaler.centre));
  }
  index_ = std::make_shared<NeighbourIndex>(points(training), training.cols);
}

std::vector<double> Novelty::points(MatrixView x) const {
  return rows_of(column_major(standardise(x, scalers_), x.cols));
}

std::vector<double> Novelty::scores(MatrixView x, int threads) const {
  require(x.cols == std::ssize(scalers_), "the training rows had {} inputs, but these have {}",
          scalers_.size(), x.cols);
  require_finite(x, "inputs");
  std::vector<double> out(x.rows);
  open_backend(Device::cpu, threads).for_each_chunk(x.rows, 4096, 0, [&](Backend&, Index first, Index count) {
    const std::vector<double> queries = points(x.row_range(first, count));
    std::vector<Index> nearest(neighbours_);
    for (Index i = 0; i < count; ++i) {
      for (const double squared : index_->find_nearest(&queries[i * x.cols], nearest))
        out[first + i] += std::sqrt(squared) / static_cast<double>(neighbours_);
    }
  });
  return out;
}

std::vector<std::uint8_t> discoveries(std::span<const double> p_values, double rate) {
  require_rate(rate, "false discovery");
  require_p_values(p_values);
  std::vector<double> sorted(p_values.begin(), p_values.end());
  sort_ascending(sorted);
  std::size_t count = sorted.size();
  while (count > 0 &&
         sorted[count - 1] * static_cast<double>(sorted.size()) > rate * static_cast<double>(count))
    --count;
  std::vector<std::uint8_t> flagged;
  for (const double p : p_values) flagged.push_back(count > 0 && p <= sorted[count - 1] ? 1 : 0);
  return flagged;
}

std::vector<double> online_p_values(std::span<const double> earlier, std::span<const double> scores,
                                    std::uint64_t seed) {
  require_finite(scores, "scores");
  RunningScores pool(earlier);
  Random random(seed, Random::Purpose::ties);
  std::vector<double> p_values;
  for (const double score : scores) {
    p_values.push_back(pool.p_value(score, random.uniform()));
    pool.insert(score);
  }
  return p_values;
}

std::vector<double> log_martingale(std::span<const double> p_values, const std::vector<double>& jump_rates,
                                   const std::vector<double>& bets) {
  require_p_values(p_values);
  require<OptionError>(!jump_rates.empty() &&
                           std::ranges::all_of(jump_rates, [](double rate) { return rate > 0 && rate <= 1; }),
                       "give at least one jump rate, each above 0 and at most 1");
  require<OptionError>(
      !bets.empty() && std::ranges::all_of(bets, [](double bet) { return std::abs(bet) < 2; }),
      "give at least one bet, each between -2 and 2");
  const double even = 1 / static_cast<double>(bets.size());
  // A jumper's capital is kept as a logarithm and shares, because it can leave a double's range and come
  // back.
  struct Jumper {
    double rate;
    std::vector<double> shares;
    double log_capital = 0;
  };
  std::vector<Jumper> jumpers;
  for (const double rate : jump_rates) jumpers.push_back({rate, std::vector(bets.size(), even)});
  std::vector<double> out;
  for (const double p : p_values) {
    for (Jumper& jumper : jumpers) {
      for (std::size_t i = 0; i < bets.size(); ++i) jumper.shares[i] *= 1 + bets[i] * (p - 0.5);
      const double gain = std::reduce(jumper.shares.begin(), jumper.shares.end());
      for (double& share : jumper.shares) share = (1 - jumper.rate) * share / gain + jumper.rate * even;
      jumper.log_capital += std::log(gain);
    }
    const double most = std::ranges::max(jumpers, {}, &Jumper::log_capital).log_capital;
    double sum = 0;
    for (const Jumper& jumper : jumpers) sum += std::exp(jumper.log_capital - most);
    out.push_back((most + std::log(sum / static_cast<double>(jumpers.size()))) / std::numbers::ln10);
  }
  return out;
}

Anomalies find_anomalies(std::span<const double> calibration, std::span<const double> scores,
                         const AnomalyOptions& options, const AnomalyStrata& strata) {
  require_rate(options.false_alarm_rate, "false alarm");
  const std::vector<double> usual(calibration.begin(), calibration.end());
  const std::vector<double> judged(scores.begin(), scores.end());
  require_finite(judged, "scores");
  Anomalies found{.p_values = ScorePools(usual, strata.calibration).p_values(judged, strata.queries)};
  found.flagged = discoveries(found.p_values, options.false_discovery_rate);
  found.far_beyond.resize(scores.size());

  constexpr double no_bet = 0.5;
  std::vector<double> online(scores.size(), no_bet);
  std::map<Index, std::vector<Index>> by_kind;
  for (Index i = 0; i < std::ssize(scores); ++i)
    by_kind[strata.queries.kinds.empty() ? 0 : strata.queries.kinds[i]].push_back(i);
  const ComparableRows comparable(std::ssize(usual), strata.calibration);
  for (auto& [kind, rows] : by_kind) {
    const std::vector<double> alike = picked(usual, comparable.of(strata.queries, rows[0]));
    const double limit =
        far_beyond_all(alike, options.false_discovery_rate / static_cast<double>(scores.size()));
    for (const Index row : rows) {
      if (scores[row] > limit && found.flagged[row] == 0) found.flagged[row] = found.far_beyond[row] = 1;
    }
    if (!strata.follows_another.empty())
      std::erase_if(rows, [&](Index row) { return strata.follows_another[row] != 0; });
    for (Index i = 0; const double p : online_p_values(alike, picked(judged, rows), options.seed + kind))
      online[rows[i++]] = p;
  }
  found.log_martingale = log_martingale(online);
  const auto alarm = std::ranges::find_if(
      found.log_martingale, [&](double value) { return value >= -std::log10(options.false_alarm_rate); });
  if (alarm != found.log_martingale.end()) found.change = alarm - found.log_martingale.begin();
  const Index held_out = std::ssize(calibration) - strata.calibration.stand_ins;
  const double fewest = std::ceil(static_cast<double>(scores.size()) / static_cast<double>(held_out + 1) /
                                  options.false_discovery_rate);
  if (fewest > 1) {
    found.warning = fmt::format(
        "with {} calibration rows no p-value is below 1/{}, so of these {} rows either none or at least {} "
        "can be flagged by their p-values",
        held_out, held_out + 1, scores.size(), fewest);
  }
  return found;
}

}  // namespace tapegp
