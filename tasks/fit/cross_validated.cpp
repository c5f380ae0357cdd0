#include <tapegp/tasks/fit/cross_validated.hpp>
#include <tapegp/tasks/fit/stored.hpp>

namespace tapegp {

std::vector<CalibratedPrediction> CrossValidated::predict(MatrixView x,
                                                          std::span<const PredictOptions> requests,
                                                          int threads, const StrataOfBoth& strata) const {
  std::vector<Prediction> each;
  std::vector<Predicted> by_fold;
  for (const Model& model : folds_) each.push_back(model.predict(x, threads));
  for (const Prediction& p : each) by_fold.push_back({.mean = p.mean, .sd = p.sd, .curves = p.curves});
  const Prediction whole = whole_.predict(x, threads);
  std::vector<CalibratedPrediction> out;
  for (const PredictOptions& request : requests)
    out.push_back({whole, conformal_.intervals(by_fold, request, strata)});
  return out;
}

void CrossValidated::save(Archive archive) const {
  archive.put("errors", conformal_.errors());
  for (auto model = folds_.begin(); const Archive& part : archive.member("folds").elements(folds_.size()))
    (model++)->save(part);
}

std::shared_ptr<const PerQueryConformal> CrossValidated::load(Archive archive, const Model& whole,
                                                              const LoadOptions& options) {
  std::vector<Model> folds;
  for (const Archive& part : archive.member("folds").elements()) folds.push_back(Model::load(part, options));
  return std::make_shared<CrossValidated>(whole, std::move(folds),
                                          CrossConformal(archive.get<SplitConformal::Errors>("errors")));
}

}  // namespace tapegp
