// Rows with predictions that did not see them: what every calibration starts from.
#pragma once

#include <tapegp/conformal/split_conformal.hpp>
#include <tapegp/data/familiarity.hpp>
#include <tapegp/models/model.hpp>

namespace tapegp {

using Trainer = std::function<Predictor(const Dataset&)>;

/// Turns a model's prediction into the one that is scored, alike for calibration rows and queries.
struct Familiarity {
  /// Puts in any recalled means, and returns each row's kind.
  std::vector<Index> judge(MatrixView x, Prediction& prediction) const;
  /// With the spreads that scores are taken in.
  [[nodiscard]] Prediction for_scoring(std::span<const Index> kinds, Prediction prediction) const;

  SeenInputs seen;
  /// Kinds whose scores came from other fits. One fit's sd far from its rows says little of the next one's,
  /// so these are all scored in `flat_sd`.
  std::vector<Index> refitted;
  double flat_sd = 1;
  std::vector<double> flat_sds_of_outputs;  ///< if there are several
};

struct ScoredRows {
  /// Held-out rows. Each named subject weighs 1, shared among its rows.
  static ScoredRows of(Dataset rows, Prediction prediction, const Familiarity& familiarity);

  [[nodiscard]] Index held_out() const { return rows.rows() - stand_ins; }
  /// In ascending order, so that stand-ins stay last.
  [[nodiscard]] ScoredRows take(std::span<const Index> chosen) const;
  void append(const ScoredRows& more);

  Dataset rows;
  Prediction prediction;
  std::vector<Index> kinds;     ///< empty if there is only one
  std::vector<double> weights;  ///< empty if each is 1
  Index stand_ins = 0;          ///< as in Strata
};

/// Where a kind of new query has too few held-out rows for α, adds rows that stand in for it, and notes that
/// in `familiarity`. A new level is had by hiding a known one from `predict`. New subjects and new inputs are
/// had by leaving whole ones out of `retrain`, which every rank calls alike, on the rows of all.
void add_stand_ins(ScoredRows& scored, Familiarity& familiarity, const Split& split, const Predictor& predict,
                   const Trainer& retrain, double alpha, const Ranks& ranks = {});

/// The training rows, with one of each set of copies if those agree.
std::optional<Dataset> without_copies(const Dataset& training, const Copies& copies, const Ranks& ranks = {});

/// A split's held-out rows, as a model of its training rows predicts them.
struct Scores {
  /// `alpha` decides which kinds of query need stand-ins. The ranks each predict their own rows, and all get
  /// everyone's.
  static Scores of(const Split& split, const Copies& copies, const Predictor& predict, const Trainer& retrain,
                   double alpha, const Ranks& ranks = {});

  Familiarity familiarity;
  ScoredRows scored;
};

/// Any model, trained on a split's training rows, with its scores.
struct ScoredModel : Scores {
  ScoredModel(const Split& split, const Trainer& train, double alpha);

  Predictor predict;
};

}  // namespace tapegp
