#include <numeric>

#include <tapegp/models/composites/class_pool.hpp>
#include <tapegp/models/default/candidates.hpp>
#include <tapegp/models/default/classifier.hpp>
#include <tapegp/models/default/joint_gp.hpp>
#include <tapegp/models/default/networks.hpp>
#include <tapegp/models/likelihoods/classes.hpp>
#include <tapegp/models/presets.hpp>

namespace tapegp {
namespace {

/// A candidate, with what it adds to the log of each class's share in the last rows, which it did not see.
struct ClassCandidate {
  std::string name;
  std::shared_ptr<const FoldNetworks> networks;  ///< none for the GP
  std::vector<double> evidence;
  double late_gain = 0;
};

/// Trains the networks, and scores any evidence on the last rows.
class ClassContest {
 public:
  ClassContest(const Dataset& rows, const ModelOptions& options)
      : shares_(shares_of_classes(rows, std::ssize(rows.class_names))),
        expansion_(Expansion::learn(rows.view(), options.cycles, numbers_)),
        rows_(rows),
        options_(options),
        classes_(std::ssize(shares_)) {
    for (const double share : shares_) log_shares_.push_back(std::log(share));
  }

  [[nodiscard]] ClassCandidate train_network(std::string name, const DefaultPolicy::Network& size) const {
    const Index n = rows_.rows();
    const CommitteeOptions where{options_.device, options_.threads, options_.seed};
    NetworkTraining training = network_training(n, numbers_.x().cols, size, options_);
    if (size.depth == 0) training.hidden.widths.clear();
    const DefaultPolicy::ClassPrices& prices =
        size.depth == 0 ? default_policy.additive_prices : default_policy.network_prices;
    training.gate_price = prices.gates;
    training.weight_price = prices.weights;
    training.hidden.dropout = training.hidden.dropout.value_or(default_policy.class_dropout);
    training.hidden.activation = training.hidden.activation.value_or(Activation::relu);
    training.steps = size.steps;  // even a few rows teach it more than the shares
    training.held = std::min(n, default_policy.most_held) / FoldNetworks::folds * FoldNetworks::folds;
    FoldNetworks networks({training.hidden, Ramps::of(numbers_.x(), training.most_ramps), classes_}, where);
    Arena arena(networks.parameters().backend());
    const Tensor log_shares = arena.copy_of(log_shares_, {1, classes_}, DType::f32);
    const auto loss = [&](Var evidence, Var y) {
      return log_loss(evidence + y.tape().constant(log_shares), y);
    };
    const std::vector<double> equal(n, 1);
    OutOfFold found =
        cross_fit(networks, {numbers_.x(), rows_.y, equal, std::identity(), loss}, training, options_.seed);
    return {std::move(name), std::make_shared<FoldNetworks>(networks.form(), networks.weights(), where),
            std::move(found.predicted), found.late_gain};
  }

  /// The weights under which their pool has the least log loss, on the rows that all have judged; and that
  /// loss.
  [[nodiscard]] std::pair<std::vector<double>, double> pooled(
      std::span<const ClassCandidate> candidates) const {
    const Index count = std::ssize(candidates);
    Index judged = rows_.rows();
    for (const ClassCandidate& candidate : candidates)
      judged = std::min(judged, std::ssize(candidate.evidence) / classes_);
    std::vector<double> all;
    for (const ClassCandidate& candidate : candidates)
      extend(all, columns_of(row_major(std::span(candidate.evidence).last(judged * classes_), classes_)));
    Parameters parameters(open_backend(options_.device, options_.threads));
    const double equal = 1 / static_cast<double>(count);
    const Parameter weights = parameters.add("weights", {1, 1, count}, std::vector(count, equal));
    parameters.change(weights, {.lower = 0});
    Arena arena(parameters.backend());
    const Tensor evidence = arena.copy_of(all, {judged, classes_, count}, DType::f64);
    const Tensor log_shares = arena.copy_of(log_shares_, {1, classes_}, DType::f64);
    const Tensor y = arena.copy_of(std::span(rows_.y).last(judged), {judged}, DType::f64);
    const auto loss = [&](const Batch& batch) {
      Tape& tape = batch.tape;
      const Var logits = tape.constant(log_shares) + sum(tape(weights) * tape.constant(evidence), Per::entry);
      const Var prior =
          default_policy.pull_to_equal_weights * sum_of_squares(tape(weights) - mean(tape(weights))) +
          default_policy.pull_to_a_total_of_1 * square(sum(tape(weights)) - 1);
      return mean(log_loss(logits, tape.constant(y))) + prior / static_cast<double>(judged);
    };
    const TrainingSummary found =
        minimise(parameters, {loss}, {.epochs = default_policy.evaluations, .method = Method::lbfgs});
    return {parameters.get(weights), found.losses.back()};
  }
  [[nodiscard]] double loss_of(const ClassCandidate& candidate) const {
    return pooled({&candidate, 1}).second;
  }
  [[nodiscard]] const std::vector<double>& shares() const { return shares_; }
  [[nodiscard]] const Expansion& expansion() const { return expansion_; }

 private:
  [[nodiscard]] Var log_loss(Var logits, Var y) const {
    return logsumexp(logits, Per::row) - sum(one_hot(y, classes_) * logits, Per::row);
  }

  Expanded numbers_;
  std::vector<double> shares_;
  Expansion expansion_;
  const Dataset& rows_;
  const ModelOptions& options_;
  Index classes_;
  std::vector<double> log_shares_;
};

Base class_gp(const Dataset& rows, ModelOptions options) {
  const bool has_few_classes = std::ssize(rows.class_names) <= default_policy.class_gps.most_classes;
  if (has_few_classes && rows.rows() >= default_policy.fewest_rows_for_a_stack)
    return train_class_gps(rows, options);
  options.likelihood = likelihood_of_classes(rows.view());
  const JointGp joint(rows, options);
  return {joint.model, {}, joint.out_of_sample, "an SVGP"};
}

}  // namespace

Model train_default_classifier(const Dataset& rows, const ModelOptions& options) {
  const DefaultPolicy& policy = default_policy;
  const Base gp = class_gp(rows, options);
  ModelSummary summary = gp.model.summary();
  if (rows.rows() < policy.fewest_rows_for_a_stack) {
    summary.trials = {{summary.choice = gp.name, 1, 1}};
    return {gp.model.component(), std::move(summary)};
  }
  const ClassContest contest(rows, options);
  std::vector<ClassCandidate> candidates{
      {gp.name, nullptr, ClassPool::evidence_of(gp.out_of_sample, contest.shares())}};
  candidates.push_back(contest.train_network("an additive model", policy.additive_classifier));
  candidates.push_back(contest.train_network("a network", policy.small_network));
  if (rows.rows() >= policy.fewest_rows_for_a_large_network &&
      candidates.back().late_gain > policy.least_late_gain)
    candidates.push_back(contest.train_network("a large network", policy.large_network));

  // Those that add little leave one at a time, as one may have stood in for another.
  const double of_gp = contest.loss_of(candidates[0]);
  for (const ClassCandidate& candidate : candidates)
    summary.trials.push_back({candidate.name, contest.loss_of(candidate) / of_gp});
  std::vector<double> weights = contest.pooled(candidates).first;
  while (weights.size() > 1 && std::ranges::min(weights) < policy.least_pooled_weight) {
    candidates.erase(candidates.begin() + (std::ranges::min_element(weights) - weights.begin()));
    weights = contest.pooled(candidates).first;
  }

  ClassPool::Form form{contest.expansion(), contest.shares(), 0,
                       policy.rows_of_doubt / static_cast<double>(rows.rows())};
  std::vector<ClassPool::Member> members;
  for (std::size_t k = 0; k < candidates.size(); ++k) {
    const ClassCandidate& candidate = candidates[k];
    if (candidate.networks)
      members.push_back({candidate.networks, weights[k]});
    else
      form.gp_weight = weights[k];
    std::ranges::find(summary.trials, candidate.name, &Trial::candidate)->weight = weights[k];
    summary.choice +=
        fmt::format("{}{} at a weight of {:.2f}", k == 0 ? "" : ", pooled with ", candidate.name, weights[k]);
  }
  return {std::make_shared<ClassPool>(gp.model.component(), std::move(form), std::move(members)),
          std::move(summary)};
}

}  // namespace tapegp
