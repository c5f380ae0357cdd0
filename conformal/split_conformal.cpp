#include <map>
#include <mutex>

#include <tapegp/conformal/ruler.hpp>
#include <tapegp/engine/backend.hpp>
#include <tapegp/engine/matrix.hpp>
#include <tapegp/engine/require.hpp>
#include <tapegp/engine/vectors.hpp>

namespace tapegp {

struct SplitConformal::State {
  [[nodiscard]] std::vector<double> scores(Tail tail, Score score, double z) const {
    require(tail == Tail::both || errors.has_signs,
            "this calibration did not keep the signs of its errors, so it gives two-sided intervals only; "
            "fit the model again");
    std::vector<double> all = copied<double>(errors.values);
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i] = Ruler(score, z, errors.sd.empty() ? 0 : errors.sd[i]).score(all[i], tail);
    return all;
  }

  template <class Key, class Value, class Make>
  Value remembered(std::map<Key, Value>& kept, std::size_t most, const Key& key, const Make& make) const {
    const std::scoped_lock lock(mutex);
    if (const auto found = kept.find(key); found != kept.end()) return found->second;
    if (kept.size() == most) kept.clear();
    return kept[key] = make();
  }

  std::shared_ptr<const ScorePools> pools(Tail tail, Score score, double z) const {
    return remembered(kept_pools, 6, {tail, score, score == Score::interval ? z : 0}, [&] {
      return std::make_shared<const ScorePools>(scores(tail, score, z),
                                                Strata{{errors.groups}, errors.weights});
    });
  }

  Cutoffs quantiles(Tail tail, Score score, double z, double alpha, Index queries, const Strata& strata,
                    std::string& warning) const {
    if (has_strata() || !strata.groups.codes.empty() || !strata.weights.empty())
      return pools(tail, score, z)->quantiles(alpha, queries, strata, warning);
    // One quantile for all needs no sorting.
    if (warning.empty()) warning = calibration_shortfall(std::ssize(errors.values), alpha);
    return {{remembered(kept_quantiles, 256, {tail, score, z, alpha}, [&] {
      std::vector<double> all = scores(tail, score, z);
      require_finite(all, "calibration scores");
      return conformal_quantile(all, alpha);
    })}};
  }

  [[nodiscard]] bool has_strata() const { return !errors.groups.empty() || !errors.weights.empty(); }

  Errors errors;
  mutable std::mutex mutex;
  mutable std::map<std::tuple<Tail, Score, double>, std::shared_ptr<const ScorePools>> kept_pools;
  mutable std::map<std::tuple<Tail, Score, double, double>, double> kept_quantiles;
};

namespace {

SplitConformal::Errors errors_of(std::span<const double> y, const Predicted& rows, Score score) {
  const Bands bands(rows, score);
  std::vector<double> spreads = filled(bands.has_spreads() ? bands.rows() : 0);
  for (Index i = 0; i < std::ssize(spreads); ++i) spreads[i] = bands.spread(i);
  return {score, bands.errors(y), std::move(spreads), copied(rows.groups.codes), copied(rows.weights), true};
}

}  // namespace

SplitConformal::SplitConformal(std::span<const double> y, const Predicted& rows, Score score)
    : SplitConformal(errors_of(y, rows, score)) {}

SplitConformal::SplitConformal(Errors errors) {
  require(errors.sd.size() == errors.values.size() || (errors.sd.empty() && errors.score == Score::absolute),
          "there are {} errors but {} standard deviations", errors.values.size(), errors.sd.size());
  const auto state = std::make_shared<State>();
  state->errors = std::move(errors);
  if (state->has_strata())
    (void)state->pools(Tail::both, state->errors.score,
                       normal_half_width(PredictOptions().alpha));  // checks them
  state_ = state;
}

const SplitConformal::Errors& SplitConformal::errors() const { return state_->errors; }

double SplitConformal::quantile(double alpha) const {
  std::string warning;
  return state_->quantiles(Tail::both, errors().score, normal_half_width(alpha), alpha, 1, {}, warning)[0];
}

Intervals SplitConformal::intervals(const Predicted& queries, const PredictOptions& options) const {
  const Bands bands(queries, errors().score);
  const Strata strata{queries.groups, queries.weights};
  Answers answers(options, bands.rows());
  Intervals& out = answers.out;
  const double z = normal_half_width(options.alpha);
  // A band suits the ends of one level. The predictive distribution is of the errors themselves.
  const Score unbanded = errors().score == Score::normalized ? Score::normalized : Score::absolute;
  const auto ruler = [&](Score score, Index row) { return Ruler(score, z, bands.spread(row)); };
  for (const Answers::Bound& bound : answers.bounds()) {
    const Score score = bound.is_end ? errors().score : unbanded;
    const Cutoffs q = state_->quantiles(bound.tail, score, z, bound.alpha, bands.rows(), strata, out.warning);
    open_backend(Device::cpu, options.threads)
        .for_each_chunk(bands.rows(), 32, 0, [&](Backend&, Index first, Index count) {
          for (Index i = first; i < first + count; ++i) {
            const Interval ends = ruler(score, i).ends(bands.centre(i), q[i]);

            if (bound.lower != nullptr) bound.lower[i] = ends.lower;
            if (bound.upper != nullptr) bound.upper[i] = ends.upper;
            if (bound.is_end) answers.uncross(i);
          }
        });
  }

  for (std::size_t column = 0; column < options.thresholds.size(); ++column) {
    std::vector<double>& scores = out.exceedances[column];
    for (Index i = 0; i < bands.rows(); ++i)
      scores[i] = ruler(unbanded, i).score(options.thresholds[column] - bands.centre(i), Tail::above);
    // Just past the threshold, as a target that equals it does not exceed it.
    for (double& score : scores) score = std::nextafter(score, std::numeric_limits<double>::infinity());
    scores = state_->pools(Tail::above, unbanded, z)->p_values(std::move(scores), strata, 0.5);
  }
  return std::move(out);
}

std::vector<double> SplitConformal::p_values(std::span<const double> y, const Predicted& rows,
                                             double alpha) const {
  return state_->pools(Tail::both, errors().score, normal_half_width(alpha))
      ->p_values(scores_of(y, rows, errors().score, alpha), {rows.groups, rows.weights});
}

}  // namespace tapegp
