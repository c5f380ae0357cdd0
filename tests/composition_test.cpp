// Parts of models and of calibrations, in combination.
#include <sstream>

#include "support.hpp"

namespace tapegp::testing {
namespace {

/// The second of two groups is five times as noisy, which its inputs do not tell.
Dataset two_groups(Index rows, std::uint64_t seed) {
  Dataset data = smooth_data(rows, 2, 0, seed);
  const Numbers noise = normals(rows, seed + 100);
  for (Index i = 0; i < rows; ++i) {
    data.groups.push_back(i % 2);
    data.y[i] += (i % 2 == 0 ? 0.1 : 0.5) * noise[i];
  }
  return data;
}

TEST_SUITE("composition") {
  TEST_CASE("groups are each covered, beside bins, regions, weights and any method") {
    const Dataset data = two_groups(400, 1), test = two_groups(1000, 2);
    const std::vector<CalibrationOptions> calibrations{
        {.share = 0.8, .bins = 2},
        {.share = 0.8, .bins = 2, .regions = true, .shifted = test.x()},
        {.share = 0.8, .score = Score::quantile, .bins = 2},
        {.share = 0.7, .method = Conformal::full},
        {.share = 0.7, .method = Conformal::full, .shifted = test.x()},
        {.share = 0.8, .method = Conformal::full, .bins = 2, .regions = true},
        {.method = Conformal::cross, .folds = 3}};
    for (const CalibrationOptions& calibration : calibrations) {
      INFO((&calibration - calibrations.data()));
      const CalibratedModel model = fit(data, quick(ModelKind::gp), calibration);
      const CalibratedPrediction p = model.predict(test.x(), {.alpha = 0.2}, {test.groups});
      std::array<Tally, 2> covered;
      for (Index i = 0; i < test.rows(); ++i)
        covered.at(test.groups[i]).add(p.lower[i] <= test.y[i] && test.y[i] <= p.upper[i] ? 1 : 0);
      // One quantile for both would cover 98% and 62%.
      for (const Tally& group : covered) CHECK_NEAR(group.mean(), 0.82, 0.11);

      std::stringstream stream;
      save(stream, model);
      CHECK(load_calibrated_model(stream, {.device = device()})
                .predict(test.x(), {.alpha = 0.2}, {test.groups})
                .upper == p.upper);
    }
  }

  TEST_CASE("CV+ has no rows to spare for strata or weights that are learnt") {
    const Dataset data = smooth_data(40);
    for (const CalibrationOptions& calibration : {CalibrationOptions{.method = Conformal::cross, .bins = 2},
                                                  {.method = Conformal::cross, .regions = true},
                                                  {.method = Conformal::cross, .shifted = data.x()}})
      CHECK_FAILS(OptionError, "under CV+", fit(data, quick(ModelKind::gp), calibration));
  }

  TEST_CASE("the default model's network takes an option that is given, even at its usual value") {
    const Dataset data = smooth_data(70);
    const auto loss_with = [&](const MlpOptions& mlp) {
      return train(data.view(), {.mlp = mlp, .device = device()}).summary().trials.at(2).error;
    };
    const double unasked = loss_with({});
    CHECK(loss_with({.activation = Activation::silu, .dropout = 0}) == unasked);
    for (const MlpOptions& asked :
         {MlpOptions{.activation = Activation::relu}, {.dropout = 0.1}, {.widths = {8}}})
      CHECK(loss_with(asked) != unasked);
  }

  TEST_CASE("a model can do what it says that it can") {
    const Dataset data = smooth_data(40);
    for (const ModelKind kind : every_kind) {
      INFO(name_of(kind));
      const Model model = train(data.view(), quick(kind));
      const auto works = [](const auto& call) {
        return message_of<OptionError>(call) == "nothing was thrown";
      };
      CHECK(model.abilities().joint == works([&] { (void)model.predict_jointly(data.x()); }));
      CHECK(model.abilities().leave_one_out == works([&] { (void)model.leave_one_out(); }));
      CHECK(model.abilities().exact == works([&] { (void)model.marginal_likelihood(); }));
    }
  }

  TEST_CASE("a stream holds models one after another") {
    const Dataset data = smooth_data(30);
    const Model first = train(data.view(), quick(ModelKind::gp)),
                second = train(data.view(), quick(ModelKind::svgp));
    std::stringstream stream;
    save(stream, first);
    save(stream, second);
    for (const Model& model : {first, second})
      CHECK(load_model(stream, {.device = device()}).predict(data.x()).sd == model.predict(data.x()).sd);
    CHECK_FAILS(InputError, "the stream", load_model(stream));
  }
}

}  // namespace
}  // namespace tapegp::testing
