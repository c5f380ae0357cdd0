#include <tapegp/conformal/held_out.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {
namespace {

MatrixView probabilities_of(const Prediction& p) { return row_major(p.probabilities, std::ssize(p.classes)); }

Prediction picked(const Prediction& all, std::span<const Index> rows) {
  Prediction some;
  for (const Index row : rows) {
    some.mean.push_back(all.mean.at(row));
    some.sd.push_back(all.sd.at(row));
  }
  return some;
}

HeldOut calibrate_with(const std::shared_ptr<const QuantileHeads>& heads, const Dataset& rows,
                       const Prediction& p, MatrixView training, const CalibrationOptions& options,
                       const CommitteeOptions& learning) {
  std::vector<Index> groups = rows.groups;
  const Bins bins = options.bins != 0 ? Bins::of(p.mean, options.bins, groups) : Bins();
  const auto shift = options.shifted.cols > 0
                         ? std::make_shared<DensityRatio>(training, options.shifted, learning)
                         : nullptr;
  const std::vector<double> weights =
      shift ? shift->weights(rows.x(), learning.threads) : std::vector<double>();
  const Intervals band = heads ? heads->predict(rows.x(), p.mean, p.sd, learning.threads) : Intervals();
  using Either = decltype(HeldOut::conformal);
  HeldOut held{p.classes.empty()
                   ? Either(SplitConformal(rows.y, {p.mean, p.sd, band.lower, band.upper, {groups}, weights},
                                           options.score))
                   : Either(OrdinalConformal(rows.y, p.classes, probabilities_of(p), {{groups}, weights})),
               {},
               heads,
               shift};
  if (options.bins != 0) held.bins = bins;
  return held;
}

}  // namespace

HeldOut HeldOut::calibrate(const Dataset& rows, const Prediction& prediction, MatrixView training,
                           const CalibrationOptions& options, const CommitteeOptions& learning,
                           std::shared_ptr<const Partition> regions) {
  if (regions) {
    Dataset located = rows;
    located.groups = regions->locate(rows.x());
    HeldOut held = calibrate(located, prediction, training, options, learning);
    held.regions = std::move(regions);
    return held;
  }
  require(rows.groups.empty() || rows.groups.size() == rows.y.size(),
          "there are {} calibration rows, but {} have a group", rows.y.size(), rows.groups.size());
  require<OptionError>(options.bins == 0 || rows.groups.empty(), "give groups or bins, not both");
  if (options.score != Score::quantile)
    return calibrate_with(nullptr, rows, prediction, training, options, learning);
  // The heads learn from half of the rows, which then cannot calibrate.
  const std::vector<Index> order = Random(learning.seed, Random::Purpose::ties).permutation(rows.rows());
  const std::span first = std::span(order).first(order.size() / 2);
  const std::span second = std::span(order).subspan(first.size());
  const Dataset taught = rows.take(first);
  const Prediction p = picked(prediction, first);
  return calibrate_with(
      std::make_shared<QuantileHeads>(taught.x(), taught.y, p.mean, p.sd, options.alpha, learning),
      rows.take(second), picked(prediction, second), training, options, learning);
}

std::vector<CalibratedPrediction> HeldOut::around(const Prediction& prediction, MatrixView x,
                                                  const Groups& groups,
                                                  std::span<const PredictOptions> requests,
                                                  int threads) const {
  const Prediction& p = prediction;
  require(!(bins || regions) || groups.codes.empty(),
          "the queries have groups, but the calibration is by bins or regions");
  const std::vector<Index> codes = bins      ? bins->codes(p.mean)
                                   : regions ? regions->locate(x)
                                             : std::vector<Index>();
  std::vector<std::string> names = bins ? bins->names() : std::vector<std::string>();
  while (regions && std::ssize(names) < regions->leaves())
    names.push_back(fmt::format("region {}", names.size()));
  const std::vector<double> weights = shift ? shift->weights(x, threads) : std::vector<double>();
  const Strata strata{bins || regions ? Groups{codes, names} : groups, weights};
  const Intervals band = heads ? heads->predict(x, p.mean, p.sd, threads) : Intervals();
  std::vector<CalibratedPrediction> out;
  for (const PredictOptions& request : requests) {
    if (const auto* const split = std::get_if<SplitConformal>(&conformal)) {
      out.push_back(
          {p, split->intervals({p.mean, p.sd, band.lower, band.upper, strata.groups, weights}, request)});
      continue;
    }
    require<OptionError>(
        request.sides == Sides::both && request.quantiles.empty() && request.thresholds.empty(),
        "an ordinal model gives sets and class probabilities, but no sides, quantiles or thresholds");
    out.push_back(
        {p, std::get<OrdinalConformal>(conformal).sets(probabilities_of(p), request.alpha, strata)});
  }
  for (CalibratedPrediction& one : out) {
    if (!regions) break;
    one.region = codes;
    if (!one.warning.empty()) one.warning += "; fit with this alpha, for larger regions, or with no regions";
  }
  return out;
}

Index HeldOut::rows() const {
  return std::visit([](const auto& kind) { return kind.rows(); }, conformal);
}

Strata HeldOut::strata() const {
  if (const auto* const split = std::get_if<SplitConformal>(&conformal))
    return {{split->errors().groups}, split->errors().weights};
  const OrdinalConformal::Scores& scores = std::get<OrdinalConformal>(conformal).scores();
  return {{scores.groups}, scores.weights};
}

}  // namespace tapegp
