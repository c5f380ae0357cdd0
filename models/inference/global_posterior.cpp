#include <tapegp/data/archive.hpp>
#include <tapegp/models/inference/global_posterior.hpp>

namespace tapegp {
namespace {

Var targets_and_noise(const Rows& rows, Var noise) { return side_by_side(rows.y, 0 * rows.y + noise); }

}  // namespace

GlobalPosterior::GlobalPosterior(Conditioning trained, const Make& make)
    : GaussianProcess(std::move(trained)) {
  Posterior found = make(conditioning_, summary.jitter);
  while (conditioning_.failed()) {
    summary.jitter = raised_jitter(summary.jitter, conditioning_.dtype());
    conditioning_.restart();
    found = make(conditioning_, summary.jitter);
  }
  anchors_ = found.anchors.value();
  factor_ = found.factor.matrix.value();
  weights_ = found.weights.value();
  if (found.root.matrix) root_ = found.root.matrix.value();
  if (!root_) summary.rows = anchors_.rows();
  numbers_per_query_ += (root_ ? 1 + weights_.cols() : 1) * anchors_.rows();
  shared_bytes_ = factor_.bytes();
  summarise();
}

std::shared_ptr<const GlobalPosterior> GlobalPosterior::exact(Conditioning trained) {
  const Regressor& regressor = *trained.regressor;
  const int threads = trained.threads;
  Archive* const saved = trained.saved;
  Tensor observed;
  auto gp = std::make_shared<GlobalPosterior>(std::move(trained), [&](Tape& tape, double jitter) {
    const Rows rows = regressor.training_rows(tape);
    const Var noise = noise_of(regressor.likelihood(), rows) + jitter;
    observed = targets_and_noise(rows, noise).value();
    return exact_posterior(regressor.prior(), rows, noise);
  });
  gp->observed_ = observed;
  if (saved == nullptr) return gp;
  for (StandardRows& rows : saved->get<std::vector<StandardRows>>("added")) {
    require(!rows.y.empty(), "its added rows do not fit it");
    gp = gp->with_rows(std::move(rows), threads);
  }
  return gp;
}

std::shared_ptr<GlobalPosterior> GlobalPosterior::with_rows(StandardRows rows, int threads) const {
  Tensor observed;
  auto gp = std::make_shared<GlobalPosterior>(
      Conditioning{regressor, summary, threads}, [&](Tape& tape, double jitter) {
        const Rows further = regressor->rows(tape, rows);
        const Var noise = noise_of(regressor->likelihood(), further) + jitter;
        observed = stacked(tape.constant(observed_), targets_and_noise(further, noise)).value();
        return extended(regressor->prior(), posterior(tape), further, noise);
      });
  gp->observed_ = observed;
  gp->conditioning_threads = conditioning_threads;
  gp->added_ = added_;
  gp->added_.push_back(std::make_shared<StandardRows>(std::move(rows)));
  return gp;
}

void GlobalPosterior::save_posterior(Archive archive) const {
  std::vector<StandardRows> added;
  for (const auto& rows : added_) added.push_back(*rows);
  archive.put("added", added);
}

Posterior GlobalPosterior::posterior(Tape& tape) const {
  return {tape.constant(anchors_), lower(tape.constant(factor_)), tape.constant(weights_),
          lower(root_ ? tape.constant(root_) : Var())};
}

// With P = K⁻¹ and α = P r, a row has variance 1 / Pᵢᵢ and mean yᵢ − αᵢ / Pᵢᵢ (Rasmussen and
// Williams, 5.4.2).
Prediction GlobalPosterior::leave_out_last(Index count, int threads) const {
  Tape tape = open_tape(threads);
  const Posterior last = last_rows(tape, count);
  const Var variance = 1 / inverse_diagonal(last.factor);
  const Var y = tape.constant(observed_.block(summary.rows - count, 0, count, 1));
  const Var noise = tape.constant(observed_.block(summary.rows - count, 1, count, 1));
  Prediction out = Prediction::of_size(count);
  report_with_noise({y - solve(last.factor.t(), last.weights) * variance, variance - noise}, noise, 0, out);
  return out;
}

Posterior GlobalPosterior::last_rows(Tape& tape, Index count) const {
  const Index first = summary.rows - count;
  return {.factor = lower(tape.constant(factor_.block(first, first, count, count))),
          .weights = tape.constant(weights_.row_range(first, count))};
}

}  // namespace tapegp
