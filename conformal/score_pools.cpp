#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include <tapegp/conformal/score_pools.hpp>
#include <tapegp/data/familiarity.hpp>
#include <tapegp/engine/matrix.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {

namespace {

constexpr Index every = -2;             // in place of a group or a kind
constexpr Index fewest_to_compare = 9;  // which give a p-value of 0.1

Index group_of(const Strata& strata, Index row) {
  return strata.groups.codes.empty() ? 0 : strata.groups.codes[row];
}
double weight_of(const Strata& strata, Index row) { return strata.weights.empty() ? 1 : strata.weights[row]; }

}  // namespace

ChosenStrata::ChosenStrata(const Strata& all, Index rows, std::span<const Index> chosen) {
  for (const Index row : chosen) {
    if (!all.groups.codes.empty()) groups.push_back(all.groups.codes[row]);
    if (!all.kinds.empty()) kinds.push_back(all.kinds[row]);
    if (!all.weights.empty()) weights.push_back(all.weights[row]);
    stand_ins += row >= rows - all.stand_ins ? 1 : 0;
  }
}

ComparableRows::ComparableRows(Index rows, const Strata& strata) {
  for (Index row = 0; row < rows; ++row) {
    if (row < rows - strata.stand_ins) rows_[{group_of(strata, row), every}].push_back(row);
    if (strata.kinds.empty()) continue;
    for (const Index group : {group_of(strata, row), every}) rows_[{group, strata.kinds[row]}].push_back(row);
  }
}

const std::vector<Index>& ComparableRows::of(const Strata& queries, Index query) const {
  static const std::vector<Index> none;
  const auto rows_of = [&](Index group, Index kind) -> const std::vector<Index>& {
    const auto found = rows_.find({group, kind});
    return found == rows_.end() ? none : found->second;
  };
  for (const Index group : {group_of(queries, query), every}) {
    const std::vector<Index>& alike = queries.kinds.empty() ? none : rows_of(group, queries.kinds[query]);
    if (std::ssize(alike) >= fewest_to_compare) return alike;
  }
  return rows_of(group_of(queries, query), every);
}

ScorePools::ScorePools(std::vector<double> scores, const Strata& strata)
    : grouped_(!strata.groups.codes.empty()), weighted_(!strata.weights.empty()) {
  if (!strata.kinds.empty() || strata.stand_ins != 0) pool_by_kind(scores, strata);
  require_strata(std::ssize(scores), strata);
  require(!weighted_ || std::ranges::max(strata.weights) > 0, "every calibration row has a weight of 0");
  scores.resize(scores.size() - strata.stand_ins);
  const std::span<const Index> codes = strata.groups.codes.first(grouped_ ? scores.size() : 0);
  const std::span<const double> row_weights = strata.weights.first(weighted_ ? scores.size() : 0);
  if (!grouped_) {
    pools_.emplace_back(std::move(scores), row_weights);
    return;
  }
  std::vector<std::size_t> sizes;
  for (const Index code : codes) {
    if (static_cast<std::size_t>(code) >= sizes.size()) [[unlikely]] {
      if (code == no_group) continue;
      require(code >= 0 && code < most_groups, "a group's number is {}; number them from 0 to at most {}",
              code, most_groups - 1);
      sizes.resize(code + 1);
    }
    ++sizes[code];
  }
  const auto by_group = [&](std::span<const double> values) {
    std::vector<std::vector<double>> parts(sizes.size());
    for (std::size_t group = 0; group < sizes.size() && !values.empty(); ++group)
      parts[group].reserve(sizes[group]);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (codes[i] != no_group) parts[codes[i]].push_back(values[i]);
    }
    return parts;
  };
  const auto weights = by_group(row_weights);
  for (std::vector<double>& part : by_group(scores))
    pools_.emplace_back(std::move(part), weights[pools_.size()]);
  pools_.emplace_back();
}

void ScorePools::pool_by_kind(std::span<const double> scores, const Strata& strata) {
  const Index rows = std::ssize(scores);
  require(std::ssize(strata.kinds) == rows && strata.stand_ins >= 0 && strata.stand_ins <= rows,
          "there are {} scores, but {} kinds and {} stand-ins", rows, strata.kinds.size(), strata.stand_ins);
  require_strata(rows, {strata.groups, strata.weights});
  std::map<std::pair<Index, Index>, std::pair<std::vector<double>, std::vector<double>>> parts;
  for (Index row = 0; row < rows; ++row) {
    if (group_of(strata, row) == no_group) continue;
    for (const Index group : {group_of(strata, row), every}) {
      auto& [values, weights] = parts[{group, strata.kinds[row]}];
      values.push_back(scores[row]);
      if (weighted_) weights.push_back(strata.weights[row]);
    }
  }
  for (auto& [key, part] : parts) by_kind_.try_emplace(key, std::move(part.first), part.second);
}

void ScorePools::require_strata(Index rows, const Strata& strata) const {
  for (const auto& [name, used, count] : {std::tuple("groups", grouped_, std::ssize(strata.groups.codes)),
                                          {"weights", weighted_, std::ssize(strata.weights)},
                                          {"kinds", !by_kind_.empty(), std::ssize(strata.kinds)}}) {
    require(used || count == 0, "the queries have {}, but the calibration rows had none", name);
    require(!used || count == rows, "the calibration has {0}, so {1} rows need as many {0}, but have {2}",
            name, rows, count);
  }
  for (Index row = 0; const double weight : strata.weights) {
    ++row;
    require(weight >= 0 && std::isfinite(weight),
            "the weight of row {} is {}; it must be finite, and not negative", row, weight);
  }
}

std::size_t ScorePools::pool_of(const Strata& strata, Index row) const {
  return grouped_ ? std::min(static_cast<std::size_t>(strata.groups.codes[row]), pools_.size() - 1) : 0;
}

const ConformalQuantiles& ScorePools::pool_of_kind(Index group, Index kind) const {
  static const ConformalQuantiles none;
  const auto found = by_kind_.find({group, kind});
  return found == by_kind_.end() ? none : found->second;
}

Cutoffs ScorePools::quantiles_by_kind(double alpha, Index queries, const Strata& strata,
                                      std::string& warning) const {
  Cutoffs q{reserved(queries), 1};
  bool short_of_scores = false;
  for (Index i = 0; i < queries; ++i) {
    const ConformalQuantiles& own = pool_of_kind(group_of(strata, i), strata.kinds[i]);
    double& value = q.values.emplace_back(own.at(alpha, weight_of(strata, i)));
    if (std::isfinite(value)) continue;
    const ConformalQuantiles& alike = pool_of_kind(every, strata.kinds[i]);
    const double of_kind = alike.at(alpha, weight_of(strata, i));
    value =
        std::max({own.beyond_largest(alpha), std::isfinite(of_kind) ? of_kind : alike.beyond_largest(alpha),
                  pools_[pool_of(strata, i)].at(alpha, weight_of(strata, i))});
    short_of_scores = short_of_scores || strata.kinds[i] != familiarity::repeat;
  }
  if (warning.empty()) warning = why_unbounded(q, queries, alpha, strata);
  if (warning.empty() && short_of_scores) {
    warning = fmt::format(
        "some queries are new in a way that too few rows, subjects or levels can show at alpha {}; their "
        "intervals are an estimate, and may still miss more often",
        alpha);
  }
  return q;
}

Cutoffs ScorePools::quantiles(double alpha, Index queries, const Strata& strata, std::string& warning) const {
  require_strata(queries, strata);
  if (!by_kind_.empty()) return quantiles_by_kind(alpha, queries, strata, warning);
  Cutoffs q;
  if (weighted_) {
    q = {reserved(queries), 1};
    for (Index i = 0; i < queries; ++i)
      q.values.push_back(pools_[pool_of(strata, i)].at(alpha, strata.weights[i]));
  } else {
    q.groups = strata.groups.codes;
    for (const ConformalQuantiles& pool : pools_) q.values.push_back(pool.at(alpha));
  }
  if (warning.empty()) warning = why_unbounded(q, queries, alpha, strata);
  return q;
}

std::string ScorePools::why_unbounded(const Cutoffs& quantiles, Index queries, double alpha,
                                      const Strata& strata) const {
  constexpr std::size_t most_named = 5;
  std::set<Index> short_groups;
  bool outweighed = false;
  for (Index i = 0; i < queries; ++i) {
    if (std::isfinite(quantiles[i])) continue;
    const Index rows = pools_[pool_of(strata, i)].size();
    if (conformal_rank(rows, alpha) <= rows) {
      outweighed = true;
    } else if (!grouped_) {
      return calibration_shortfall(rows, alpha);
    } else {
      short_groups.insert(strata.groups.codes[i]);
    }
  }
  std::vector<std::string> reasons;
  for (const Index code : short_groups) {
    if (reasons.size() == most_named) break;
    const Index rows = pools_[std::min(static_cast<std::size_t>(code), pools_.size() - 1)].size();
    reasons.push_back(fmt::format("in the group '{:.60}', {}", strata.groups.name_of(code),
                                  calibration_shortfall(rows, alpha)));
  }
  if (short_groups.size() > most_named)
    reasons.push_back(fmt::format("likewise in {} more groups", short_groups.size() - most_named));
  if (outweighed)
    reasons.push_back(fmt::format(
        "some rows weigh more than a share {} of the calibration rows, too few of which are like them",
        alpha));
  return fmt::format("{}", fmt::join(reasons, "; "));
}

std::vector<double> ScorePools::p_values(std::vector<double> scores, const Strata& strata,
                                         double tie_share) const {
  require_strata(std::ssize(scores), strata);
  for (Index i = 0; i < std::ssize(scores); ++i) {
    const ConformalQuantiles* pool = &pools_[pool_of(strata, i)];
    for (const Index group : {every, group_of(strata, i)}) {
      if (!by_kind_.empty() && pool_of_kind(group, strata.kinds[i]).size() >= fewest_to_compare)
        pool = &pool_of_kind(group, strata.kinds[i]);
    }
    scores[i] = pool->p_value(scores[i], weight_of(strata, i), tie_share);
  }
  return scores;
}

}  // namespace tapegp
