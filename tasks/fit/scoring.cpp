#include <tapegp/conformal/box_conformal.hpp>
#include <tapegp/conformal/class_conformal.hpp>
#include <tapegp/conformal/ordinal_conformal.hpp>
#include <tapegp/data/keys.hpp>
#include <tapegp/models/corrections/quantile_heads.hpp>
#include <tapegp/models/corrections/stored.hpp>
#include <tapegp/tasks/fit/scoring.hpp>
#include <tapegp/tasks/fit/stored.hpp>

namespace tapegp {

// NOLINTBEGIN(misc-use-anonymous-namespace): Archive finds these by argument-dependent lookup
static void fields(Archive& a, QuantileHeads::Record& h) {
  a("features", h.features)("weights", h.weights)("lower", h.lower)("upper", h.upper);
}
static void fields(Archive& a, OrdinalConformal::Scores& s) {
  a("classes", s.classes)("scores", s.values)("groups", s.groups)("weights", s.weights)("kinds", s.kinds)(
      "stand_ins", s.stand_ins);
}
static void fields(Archive& a, ClassConformal::Scores& s) {
  a("classes", s.classes)("labels", s.labels)("doubts", s.doubts)("likelier", s.likelier);
  a("groups", s.groups)("weights", s.weights)("kinds", s.kinds)("stand_ins", s.stand_ins);
}
static void fields(Archive& a, BoxConformal::Scores& s) {
  a("of_outputs", s.of_outputs)("groups", s.groups)("weights", s.weights)("kinds", s.kinds)("stand_ins",
                                                                                            s.stand_ins);
}
// NOLINTEND(misc-use-anonymous-namespace)

namespace {

MatrixView probabilities_of(const Prediction& p) { return row_major(p.probabilities, std::ssize(p.classes)); }

/// Quantile heads learn from half of the held-out rows or subjects, which are taken out of `scored`.
std::shared_ptr<const QuantileHeads> learn_heads(ScoredRows& scored, const Expansion& expansion, double alpha,
                                                 const CommitteeOptions& learning) {
  const std::vector<Index>& subjects = scored.rows.subjects;
  const Sets units(keys_of(subjects.empty() ? index_range(0, scored.held_out())
                                            : picked(subjects, index_range(0, scored.held_out()))));
  const std::vector<Index> places = Random(learning.seed, Random::Purpose::ties).permutation(units.count());
  const auto teaches = [&](Index row) {
    return row < scored.held_out() && places[units.of_row[row]] < units.count() / 2;
  };
  const ScoredRows taught = scored.take(places_where(scored.rows.rows(), teaches));
  scored = scored.take(places_where(scored.rows.rows(), std::not_fn(teaches)));
  return std::make_shared<QuantileHeads>(expansion(taught.rows.x()).x(), taught.rows.y,
                                         taught.prediction.mean, taught.prediction.sd, alpha, learning);
}

Predicted predicted(const Prediction& p, const Band& band, const Strata& strata) {
  return {p.mean,         p.sd,         band.lower,       band.upper, strata.groups,
          strata.weights, strata.kinds, strata.stand_ins, p.curves,   p.range};
}

class ErrorScoring final : public Scoring {
 public:
  ErrorScoring(SplitConformal conformal, std::shared_ptr<const QuantileHeads> heads)
      : conformal_(std::move(conformal)), heads_(std::move(heads)) {}

  [[nodiscard]] std::vector<Intervals> intervals(MatrixView x, const Prediction& p, const Strata& strata,
                                                 std::span<const PredictOptions> requests,
                                                 int threads) const override {
    const Band band = heads_ ? heads_->predict(x, p.mean, p.sd, threads) : Band();
    std::vector<Intervals> out;
    for (const PredictOptions& request : requests)
      out.push_back(conformal_.intervals(predicted(p, band, strata), request));
    return out;
  }

  [[nodiscard]] Strata strata() const override { return conformal_.errors().strata(); }
  [[nodiscard]] Index rows() const override { return conformal_.rows(); }
  [[nodiscard]] bool has_tied_targets() const override {
    return !conformal_.errors().targets.empty() && !conformal_.errors().range.is_whole;
  }
  [[nodiscard]] bool has_flat_heads() const override { return heads_ && heads_->record().weights.empty(); }

  void save(Archive archive) const override {
    archive.put("errors", conformal_.errors())
        .put("heads", heads_ ? std::optional(heads_->record()) : std::nullopt)
        .member("classes");
  }

 private:
  SplitConformal conformal_;
  std::shared_ptr<const QuantileHeads> heads_;  ///< for the quantile score
};

class OrdinalScoring final : public Scoring {
 public:
  explicit OrdinalScoring(OrdinalConformal conformal) : conformal_(std::move(conformal)) {}

  [[nodiscard]] std::vector<Intervals> intervals(MatrixView /*x*/, const Prediction& p, const Strata& strata,
                                                 std::span<const PredictOptions> requests,
                                                 int /*threads*/) const override {
    std::vector<Intervals> out;
    for (const PredictOptions& request : requests) {
      require<OptionError>(
          request.sides == Sides::both && request.quantiles.empty() && request.thresholds.empty(),
          "an ordinal model gives sets and class probabilities, but no sides, quantiles or thresholds");
      out.push_back(conformal_.sets(probabilities_of(p), request.alpha, strata));
    }
    return out;
  }

  [[nodiscard]] Strata strata() const override { return conformal_.scores().strata(); }
  [[nodiscard]] Index rows() const override { return conformal_.rows(); }
  void save(Archive archive) const override { archive.put("classes", conformal_.scores()); }

 private:
  OrdinalConformal conformal_;
};

class LabelScoring final : public Scoring {
 public:
  LabelScoring(ClassConformal conformal, std::vector<std::string> names)
      : conformal_(std::move(conformal)), names_(std::move(names)) {}

  [[nodiscard]] std::vector<Intervals> intervals(MatrixView /*x*/, const Prediction& p, const Strata& strata,
                                                 std::span<const PredictOptions> requests,
                                                 int /*threads*/) const override {
    std::vector<Intervals> out;
    for (const PredictOptions& request : requests)
      out.push_back(conformal_.sets(probabilities_of(p), request, strata, names_));
    return out;
  }
  [[nodiscard]] Strata strata() const override { return conformal_.scores().strata(); }
  [[nodiscard]] Index rows() const override { return conformal_.rows(); }
  [[nodiscard]] Index rows_of_unknown_classes() const override {
    return conformal_.rows_of_unknown_classes();
  }
  void save(Archive archive) const override {
    archive.put("labels", conformal_.scores()).put("names", names_);
  }

 private:
  ClassConformal conformal_;
  std::vector<std::string> names_;
};

std::vector<Predicted> each_output(const Prediction& p) {
  std::vector<Predicted> outputs;
  for (const Prediction& output : p.outputs) outputs.push_back(predicted(output, {}, {}));
  return outputs;
}

class BoxScoring final : public Scoring {
 public:
  explicit BoxScoring(BoxConformal conformal) : conformal_(std::move(conformal)) {}

  [[nodiscard]] std::vector<Intervals> intervals(MatrixView /*x*/, const Prediction& p, const Strata& strata,
                                                 std::span<const PredictOptions> requests,
                                                 int /*threads*/) const override {
    std::vector<Intervals> out;
    for (const PredictOptions& request : requests)
      out.push_back(conformal_.intervals(each_output(p), request, strata));
    return out;
  }
  [[nodiscard]] Strata strata() const override { return conformal_.scores().strata(); }
  [[nodiscard]] Index rows() const override { return conformal_.rows(); }
  [[nodiscard]] std::vector<Index> promising_rows() const override { return conformal_.complete_rows(); }
  void save(Archive archive) const override { archive.put("boxes", conformal_.scores()); }

 private:
  BoxConformal conformal_;
};

}  // namespace

std::shared_ptr<const Scoring> score_rows(ScoredRows& scored, const Expansion& expansion,
                                          const Stratify& stratify, const CalibrationOptions& options,
                                          const CommitteeOptions& learning) {
  const Prediction& p = scored.prediction;
  if (p.has_labels)
    return std::make_shared<LabelScoring>(
        ClassConformal(scored.rows.y, probabilities_of(p), stratify(scored)), scored.rows.class_names);
  if (!p.outputs.empty())
    return std::make_shared<BoxScoring>(
        BoxConformal(scored.rows.output_matrix(), each_output(p), stratify(scored)));
  if (!p.classes.empty())
    return std::make_shared<OrdinalScoring>(
        OrdinalConformal(scored.rows.y, p.classes, probabilities_of(p), stratify(scored)));
  const auto heads =
      options.score == Score::quantile ? learn_heads(scored, expansion, options.alpha, learning) : nullptr;
  const Band band =
      heads ? heads->predict(expansion(scored.rows.x()).x(), p.mean, p.sd, learning.threads) : Band();
  return std::make_shared<ErrorScoring>(
      SplitConformal(scored.rows.y, predicted(p, band, stratify(scored)), options.score), heads);
}

std::shared_ptr<const Scoring> load_scoring(Archive archive, const CommitteeOptions& where) {
  if (archive.has("labels"))
    return std::make_shared<LabelScoring>(ClassConformal(archive.get<ClassConformal::Scores>("labels")),
                                          archive.get<std::vector<std::string>>("names"));
  if (archive.has("boxes"))
    return std::make_shared<BoxScoring>(BoxConformal(archive.get<BoxConformal::Scores>("boxes")));
  if (auto scores = archive.get<std::optional<OrdinalConformal::Scores>>("classes"))
    return std::make_shared<OrdinalScoring>(OrdinalConformal(std::move(*scores)));
  const auto heads = archive.get<std::optional<QuantileHeads::Record>>("heads");
  return std::make_shared<ErrorScoring>(SplitConformal(archive.get<SplitConformal::Errors>("errors")),
                                        heads ? std::make_shared<QuantileHeads>(*heads, where) : nullptr);
}

}  // namespace tapegp
