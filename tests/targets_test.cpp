// Classes, counts, heavy tails and several outputs.
#include <nlohmann/json.hpp>

#include <fstream>
#include <random>
#include <sstream>

#include <tapegp/conformal/set_metrics.hpp>
#include <tapegp/models/likelihoods/classes.hpp>
#include <tapegp/tasks/fit/scored_rows.hpp>

#include "support.hpp"

namespace tapegp::testing {
namespace {

nlohmann::json likelihood_reference() {
  std::ifstream file("reference/likelihoods.json");
  return nlohmann::json::parse(file);
}

/// With the reference's draws in place of fresh ones.
struct SoftmaxAtDraws : Likelihood {
  SoftmaxAtDraws(Parameters& parameters, const LikelihoodInputs& inputs, Numbers given)
      : Likelihood(parameters), softmax(parameters, inputs), draws(std::move(given)) {}
  [[nodiscard]] Index latents() const override { return 3; }
  [[nodiscard]] bool takes_raw_targets() const override { return true; }
  [[nodiscard]] Var log_density(const Rows& rows, Var f) const override {
    return softmax.log_density(rows, f);
  }
  [[nodiscard]] Moments given(Var z, Var f) const override { return softmax.given(z, f); }
  [[nodiscard]] Var expected_log_density(const Rows& rows, const Moments& f) const override {
    const Var fixed = reshape(f.mean.tape().constant(row_major(draws, 1)), {f.mean.rows(), 3, 4});
    return mean(log_density(rows, f.mean + sd_of(f) * fixed), Per::entry);
  }
  SoftmaxLikelihood softmax;
  Numbers draws;
};

/// With the case's rows and parameters.
std::unique_ptr<Regressor> regressor_of(const nlohmann::json& c, LikelihoodRecipe likelihood) {
  Numbers targets;
  for (const auto& value : c.at("y")) targets.push_back(value.is_null() ? std::nan("") : value.get<double>());
  Dataset rows = dataset_of(column_major(c.at("x").get<Numbers>(), 2), targets);
  if (c.at("likelihood") == "coregional") rows.set_outputs(column_major(targets, 3));
  auto regressor =
      std::make_unique<Regressor>(rows.view(), ModelOptions{.model = ModelKind::svgp,
                                                            .inducing = 5,
                                                            .standardise = {false, false},
                                                            .device = device(),
                                                            .likelihood = std::move(likelihood)});
  const Parameters& parameters = regressor->parameters();
  for (const auto& entry : parameters.entries())
    write(backend(), parameters.part_of(parameters.values(), entry.parameter),
          c.at("parameters").at(entry.name).get<Numbers>());
  return regressor;
}

/// Three classes, of which the last is rare, with their true probabilities.
struct Drawn {
  Drawn(Index count, Random& random) : rows{.columns = 2, .class_names = {"a", "b", "rare"}} {
    for (Index i = 0; i < count; ++i) {
      const double first = random.normal(), second = random.normal();
      rows.inputs.insert(rows.inputs.end(), {first, second});
      const Numbers odds{std::exp(2 * first), std::exp(-2 * first), std::exp(second - 1.5)};
      for (const double own : odds) p.push_back(own / (odds[0] + odds[1] + odds[2]));
      const double u = random.uniform();
      rows.y.push_back(u < p[3 * i] ? 0 : u < p[3 * i] + p[3 * i + 1] ? 1 : 2);
    }
  }
  [[nodiscard]] SetMetrics measured(const Numbers& probabilities, const Intervals& found) const {
    SetMetrics metrics;
    metrics.add(rows.y, row_major(probabilities, 3), found.sets);
    return metrics;
  }
  Dataset rows;
  Numbers p;
};

/// Outputs in unlike units, whose signals and noises both go together. The second lacks every `gap`-th value.
Dataset twin_outputs(Index count, std::uint64_t seed, Index gap = 0) {
  Dataset rows = smooth_data(count, 2, 0.2, seed);
  const Numbers own = normals(count, seed + 100);
  Numbers both;
  for (Index i = 0; i < count; ++i)
    both.insert(both.end(),
                {rows.y[i], gap > 0 && i % gap > 0 ? std::nan("") : 500 - 100 * rows.y[i] + 5 * own[i]});
  rows.set_outputs(row_major(both, 2));
  return rows;
}

ModelOptions small_svgp(const char* likelihood = "gaussian", double learning_rate = 0.03) {
  return {.model = ModelKind::svgp,
          .inducing = 12,
          .training = {.epochs = 60, .learning_rate = learning_rate},
          .device = device(),
          .likelihood = likelihood_chosen(likelihood)};
}

CalibratedModel reloaded_copy(const CalibratedModel& model) {
  std::stringstream file;
  save(file, model);
  return load_calibrated_model(file, {.device = device()});
}

TEST_SUITE("targets") {
  TEST_CASE(
      "each likelihood's ELBO and gradients are GPyTorch's with direct quadrature, and pass the gradient "
      "check") {
    const nlohmann::json cases = likelihood_reference().at("cases");
    REQUIRE(cases.size() == 8);
    for (const auto& c : cases) {
      const auto name = c.at("likelihood").get<std::string>();
      INFO(name);
      const LikelihoodRecipe at_draws = [&](Parameters& p, const LikelihoodInputs& inputs) {
        return std::make_unique<SoftmaxAtDraws>(p, inputs, c.at("draws").get<Numbers>());
      };
      const auto fixed = regressor_of(c, name == "softmax" ? at_draws : likelihood_named(name));
      const Parameters& parameters = fixed->parameters();
      Tape tape(parameters);
      const Var loss = fixed->objective().loss({.tape = tape, .jitter = 1e-6});
      tape.backward(loss);
      CHECK_NEAR(loss.item(), c.at("loss").get<double>(), 1e-7);
      for (const auto& entry : parameters.entries())
        CHECK_MESSAGE(error(parameters.get_gradient(entry.parameter),
                            c.at("gradients").at(entry.name).get<Numbers>()) < 1e-7,
                      entry.name);

      const auto real = regressor_of(c, likelihood_named(name));
      const GradientCheck check = check_gradient(real->parameters(), [&](Tape& own) {
        return real->objective().loss({.tape = own, .jitter = 1e-6});
      });
      CHECK_MESSAGE(check.passed, check.worst_entry);
    }
  }

  TEST_CASE("softmax's draws average to the integral") {
    // With two classes it is Bernoulli's, of their difference.
    Parameters parameters(backend());
    const LikelihoodInputs inputs{.distinct_targets = [] { return Numbers{0, 1}; }};
    const SoftmaxLikelihood softmax(parameters, inputs);
    const BernoulliLikelihood bernoulli(parameters, inputs);
    Tape tape(parameters);
    const Var ones = tape.constant(1, {4000});
    const Moments two{ones * tape.constant(row_major(Numbers{0.3, -0.4}, 2)),
                      ones * tape.constant(row_major(Numbers{0.5, 1.5}, 2))};
    const Moments one{tape.constant(-0.7), tape.constant(2)};
    const Tally draws{softmax.expected_log_density({.y = ones}, two).read()};
    CHECK_MEAN(draws, bernoulli.expected_log_density({.y = tape.constant(1)}, one).item());
    CHECK_NEAR(softmax.probabilities(ones, two).read().back(),
               bernoulli.probabilities(ones, one).read().back(), 0.02);
  }

  TEST_CASE("each likelihood learns its own kind of noise, at a high learning rate too") {
    const auto mean_at = [](double x) { return 5 * std::exp(std::sin(x)); };
    std::mt19937_64 engine(1);  // NOLINT(*-random-generator-seed): a test must repeat
    const auto gamma = [&](double mean) { return std::gamma_distribution(4.0, mean / 4)(engine); };
    const auto poisson = [&](double mean) {
      return static_cast<double>(std::poisson_distribution(mean)(engine));
    };
    const std::map<std::string, std::function<double(double)>> draws{
        {"student-t", [&](double mean) { return mean + 0.3 * std::cauchy_distribution()(engine); }},
        {"poisson", poisson},
        {"negative-binomial", [&](double mean) { return poisson(gamma(mean)); }},
        {"gamma", gamma}};
    for (const auto& [name, draw] : draws) {
      Dataset rows = smooth_data(700, 1);
      std::ranges::transform(rows.inputs, rows.y.begin(),
                             [&, &one = draw](double x) { return one(mean_at(x)); });
      for (const double learning_rate : {0.03, 0.1}) {
        INFO(name, learning_rate);
        const CalibratedModel model = reloaded_copy(fit(rows, small_svgp(name.c_str(), learning_rate)));
        const CalibratedPrediction p = model.predict(row_major(Numbers{-1, 1}, 1));
        CHECK_NEAR(p.mean[0] / mean_at(-1), 1, 0.2);
        CHECK_NEAR(p.mean[1] / mean_at(1), 1, 0.2);
        CHECK((name == "student-t" || p.lower[0] >= 0));
      }
    }
    CHECK_FAILS(InputError, "must be a whole number", train(smooth_data(30).view(), small_svgp("poisson")));
    CHECK_FAILS(InputError, "must be above 0", train(smooth_data(30).view(), small_svgp("gamma")));
  }

  TEST_CASE("sets of classes are MAPIE's and crepes's") {
    const nlohmann::json known = likelihood_reference().at("sets");
    const auto held = known.at("held").get<Numbers>(), queries = known.at("new").get<Numbers>();
    const ClassConformal conformal(known.at("y").get<Numbers>(), row_major(held, 4));
    for (const auto& [key, method] : {std::pair("mapie", SetMethod::smallest),
                                      {"smallest", SetMethod::smallest},
                                      {"adaptive", SetMethod::adaptive},
                                      {"by-class", SetMethod::by_class}})
      CHECK(conformal.sets(row_major(queries, 4), {.sets = method}).sets ==
            known.at(key).get<std::vector<std::uint8_t>>());
  }

  TEST_CASE("each kind of set keeps its promise, and only those by class cover a rare one") {
    Random random(1);
    Tally smallest, adaptive, rare, rare_by_class;
    for (int trial = 0; trial < 300; ++trial) {
      const Drawn held(299, random), test(300, random);
      const ClassConformal conformal(held.rows.y, row_major(held.p, 3));
      const auto by = [&](SetMethod method) {
        return test.measured(test.p, conformal.sets(row_major(test.p, 3), {.sets = method}));
      };
      smallest.add(by(SetMethod::smallest).coverage());
      adaptive.add(by(SetMethod::adaptive).coverage());
      rare.add(by(SetMethod::smallest).by_class({})[2].metrics.coverage);
      // Less what this many rows of the class promise.
      const Index count = std::ranges::count(held.rows.y, 2);
      rare_by_class.add(by(SetMethod::by_class).by_class({})[2].metrics.coverage -
                        static_cast<double>(conformal_rank(count, 0.1)) / static_cast<double>(count + 1));
    }
    CHECK_MEAN(smallest, 0.9);
    CHECK_MEAN(adaptive, 0.9);
    CHECK_MEAN(rare_by_class, 0);
    CHECK(rare.mean() < 0.6);
  }

  TEST_CASE("a class that is too rare is never ruled out, and an unknown one is a miss") {
    const Numbers p{0.9, 0.09, 0.01};
    const MatrixView all{p.data(), 20, 3, 0, 1};
    Numbers y(20);
    y[0] = 2;
    const std::vector<std::string> names{"a", "b", "c"};
    const Intervals found =
        ClassConformal(y, all).sets(all.row_range(0, 1), {.sets = SetMethod::by_class}, {}, names);
    CHECK(found.sets == std::vector<std::uint8_t>{1, 1, 1});
    CHECK(found.warning.ends_with(
        "needs 9 calibration rows to be covered by itself; one with fewer is never ruled out: 'b', 'c'"));
    CHECK(ClassConformal(y, all).sets(all.row_range(0, 1)).sets == std::vector<std::uint8_t>{1, 0, 0});
    y[1] = y[2] = new_category;
    CHECK(ClassConformal(y, all).sets(all).warning.find("does not know") != std::string::npos);
    CHECK_FAILS(InputError, "add up to 0.1", ClassConformal(y, {p.data() + 1, 20, 2, 0, 1}));
  }

  TEST_CASE("a box covers its outputs together, with gaps, limits and whole numbers") {
    Random random(1);
    Tally together, each, of_whole;
    const Numbers zeros(120), ones(120, 1), twos(120, 2);
    const std::array plain{Predicted{zeros, ones}, Predicted{zeros, twos}};
    const std::array limited{Predicted{zeros, ones},
                             Predicted{.mean = zeros, .sd = twos, .range = {.lowest = 0, .is_whole = true}}};
    const auto draw = [&](Index gaps, const TargetRange& range) {
      Numbers y;
      for (Index i = 0; i < 120; ++i)
        y.insert(y.end(), {random.normal(), i < gaps ? std::nan("") : range.nearest(2 * random.normal())});
      return y;
    };
    for (int trial = 0; trial < 400; ++trial) {
      const auto measured = [&](const std::array<Predicted, 2>& outputs, Cover cover) {
        const Intervals found = BoxConformal(row_major(draw(41, outputs[1].range), 2), outputs)
                                    .intervals(outputs, {.outputs = cover});
        BoxMetrics metrics;
        metrics.add(row_major(draw(0, outputs[1].range), 2), found.by_output);
        return metrics;
      };
      together.add(measured(plain, Cover::together).coverage());
      each.add(measured(plain, Cover::each).by_output({})[1].metrics.coverage);
      of_whole.add(measured(limited, Cover::together).coverage());
    }
    CHECK_MEAN(together, 0.9);
    CHECK_MEAN(each, 0.9);
    CHECK(of_whole.mean() > 0.9 - of_whole.margin());
    CHECK(of_whole.mean() < 0.93);
    const Intervals unbounded = BoxConformal(row_major(draw(120, {}), 2), plain).intervals(plain);
    CHECK(unbounded.by_output[0].upper[0] == HUGE_VAL);
    CHECK(unbounded.warning.find("`outputs = each`") != std::string::npos);
  }

  TEST_CASE("an SVGP learns classes, and reloads") {
    Random random(2);
    const Drawn train(500, random), test(600, random);
    const CalibratedModel model = fit(train.rows, small_svgp());
    const CalibratedPrediction p = model.predict(test.rows.x());
    CHECK(test.measured(p.probabilities, p).log_loss() < 1.15 * test.measured(test.p, p).log_loss());
    CHECK_NEAR(test.measured(p.probabilities, p).coverage(), 0.9, 0.07);
    CHECK(error(reloaded_copy(model).predict(test.rows.x().row_range(7, 1)).probabilities,
                std::span(p.probabilities).subspan(21, 3)) < 1e-9);
    CHECK(model.predict(test.rows.x().row_range(0, 0)).sets.empty());
    CHECK_FAILS(OptionError, "use svgp", fit(train.rows, {.model = ModelKind::gp}));
    CHECK_FAILS(OptionError, "bernoulli or softmax", fit(train.rows, small_svgp("poisson")));
    CHECK_FAILS(OptionError, "split conformal", fit(train.rows, small_svgp(), {.method = Conformal::cross}));
  }

  TEST_CASE("classes that only calibration rows have count as unknown") {
    Random random(5);
    Split split{Drawn(100, random).rows, Drawn(60, random).rows};
    CHECK(fit(split, small_svgp()).promise().of_unknown_classes == 0);
    for (Index i = 0; i < 12; ++i) {
      split.calibration.y[i] = static_cast<double>(split.calibration.class_names.size());
      split.calibration.class_names.push_back(std::to_string(i));
    }
    CHECK_FAILS(InputError, "list of classes", fit(split, small_svgp()));
    split.train.class_names = split.calibration.class_names;
    const CalibratedModel model = reloaded_copy(fit(split, small_svgp()));
    CHECK(model.promise().of_unknown_classes == 12);
    for (const SetMethod sets : {SetMethod::smallest, SetMethod::adaptive, SetMethod::by_class}) {
      CHECK(model.predict(split.train.x(), {.sets = sets}).warning.starts_with("12 of the 60"));
      CHECK(!model.predict(split.train.x(), {.alpha = 0.3, .sets = sets}).warning.starts_with("12 of"));
    }
  }

  TEST_CASE("kinds of query that refits stand in for are scored in each output's flat sd") {
    const Familiarity familiarity{.refitted = {1}, .flat_sds_of_outputs = {7, 8}};
    const Prediction output{.mean = {0, 0}, .sd = {1, 2}};
    const Prediction flat =
        familiarity.for_scoring(std::vector<Index>{0, 1}, Prediction::of_outputs({output, output}));
    CHECK(flat.outputs[0].sd == Numbers{1, 7});
    CHECK(flat.outputs[1].sd == Numbers{1, 8});
  }

  TEST_CASE("outputs inform each other where one is mostly missing") {
    const Dataset rows = twin_outputs(200, 1, 16), test = twin_outputs(400, 2);
    const Dataset alone = rows.take(places_where(rows.rows(), [](Index i) { return i % 16 == 0; }));
    const auto rmse = [&](const Prediction& p) {
      return rmse_where_present(test.output_matrix().column(1), p.mean);
    };
    const Prediction separate =
        train(alone.x(), columns_of(alone.output_matrix().column(1)), {.model = ModelKind::gp})
            .predict(test.x());
    CHECK(rmse(train(rows.view(), small_svgp()).predict(test.x()).outputs[1]) < 0.8 * rmse(separate));
    Tally coverage;
    for (std::uint64_t seed = 3; seed < 15; ++seed) {
      ModelOptions options = small_svgp();
      options.training.epochs = 10;
      const CalibratedModel model = reloaded_copy(fit(twin_outputs(400, seed, 2), options));
      BoxMetrics metrics;
      metrics.add(test.output_matrix(), model.predict(test.x()).by_output);
      coverage.add(metrics.coverage());
      CHECK(std::abs(model.promise().units - 50) < 10);  // only the half with both outputs calibrate
    }
    CHECK_MEAN(coverage, 0.91);  // as 50 rows give
  }

  TEST_CASE("a table's classes are sorted, and its outputs may have gaps") {
    const TemporaryFile file("x,\"u,v\",u,v,kind\n1,5,,2,Yes\n2,6,3,,no\n3,7,,,yes\n4,8,1,1,\n");
    const Table classes = read_table(file.path);
    CHECK(classes.rows.class_names == std::vector<std::string>{"Yes", "no"});
    CHECK(classes.rows.y == Numbers{0, 1, 0});
    CHECK(read_table(file.path, {.target = "u,v"}).rows.y == Numbers{5, 6, 7, 8});
    const Table outputs = read_table(file.path, {.target = "v,u"});
    CHECK(outputs.rows.y == Numbers{2, 3, 1});
    CHECK(std::isnan(outputs.rows.outputs[1]));
    CHECK(read_table(file.path, outputs.columns, {}).rows.y == outputs.rows.y);
    CHECK_FAILS(InputError, "'kind' holds labels", read_table(file.path, {.target = "u,kind"}));
    CHECK_FAILS(OptionError, "given twice", read_table(file.path, {.target = "u,u"}));
  }

  TEST_CASE("the kernels of several terms are their formulas, with right gradients") {
    const Numbers a{0.1, 0.5, -0.3, 1, 0.2, 0.7}, b{0.4, -0.2, 0.6};
    const auto gaussian = [&](Index j) { return std::exp(-std::pow(a[j] - b[j], 2) / 8); };
    const double pairs =
        (gaussian(0) * gaussian(1) + gaussian(0) * gaussian(2) + gaussian(1) * gaussian(2)) / 3;
    const double singles = (gaussian(0) + gaussian(1) + gaussian(2)) / 3;
    const auto wave = [&](double period) {
      return gaussian(1) * std::cos(2 * std::numbers::pi * (a[1] - b[1]) / period);
    };
    for (const auto& [expression, expected] :
         {std::pair("additive(lengthscale=2, variance=3)", 3 * singles),
          {"additive(order=2, lengthscale=2, variance=[3, 5])", 3 * singles + 5 * pairs},
          {"spectral_mixture(period=[1, 4], lengthscale=2, variance=[3, 5], columns=2)",
           3 * wave(1) + 5 * wave(4)},
          {"coregion(variance=[1, 2, 3])", 0.5 * 0.3 * 0.8 + 0.04 - 2 * 0.1 - 3 * 0.18}}) {
      const std::string text = expression;
      INFO(text);
      KernelInputs inputs{std::vector<KernelInputs::Column>(3)};
      for (Index j = 0; j < 3 && text.starts_with("coregion"); ++j)
        inputs.columns[j] = {.continues_input = j > 0, .is_indicator = true};
      Parameters parameters(backend());
      const auto kernel = parse_kernel(text)(parameters, inputs);
      Tape tape(parameters);
      const Var points = tape.constant(row_major(a, 3));
      CHECK_NEAR(kernel->matrix(points, tape.constant(row_major(b, 3))).read()[0], expected, 1e-12);
      CHECK(error(kernel->diagonal(points).read(), diagonal(kernel->gram(points)).read()) < 1e-12);
      CHECK(check_gradient(parameters, [&](Tape& own) {
              return sum(sin(kernel->matrix(own.constant(row_major(a, 3)), own.constant(row_major(b, 3)))));
            }).passed);
      Parameters again(backend());
      CHECK(parse_kernel(kernel->expression({}))(again, inputs)->expression({}) == kernel->expression({}));
      CHECK(again.values().size() == parameters.values().size());
    }
    CHECK_FAILS(OptionError, "needs one category",
                train(smooth_data(20).view(), {.model = ModelKind::gp, .kernel = coregion()}));
  }
}

TEST_SUITE("ordinary tables") {
  TEST_CASE("the default classifier is near the truth, claims nothing from noise, and reloads") {
    Random random(3);
    Drawn train(600, random);
    const Drawn test(2000, random);
    const CalibratedModel model = fit(train.rows);
    const CalibratedPrediction p = model.predict(test.rows.x());
    CHECK(test.measured(p.probabilities, p).log_loss() < 1.1 * test.measured(test.p, p).log_loss());
    CHECK(error(reloaded_copy(model).predict(test.rows.x()).probabilities, p.probabilities) < 1e-9);
    train.rows.inputs = normals(1200, 9);
    const CalibratedPrediction blind = fit(train.rows).predict(test.rows.x());
    CHECK(test.measured(blind.probabilities, blind).log_loss() < 0.95);  // the shares alone give 0.89
  }

  TEST_CASE("the default model of outputs gains on one that is often missing, and reloads") {
    const Dataset rows = twin_outputs(160, 1, 6), test = twin_outputs(500, 2);
    const Dataset alone = rows.take(places_where(rows.rows(), [](Index i) { return i % 6 == 0; }));
    const auto rmse = [&](const Prediction& p) {
      return rmse_where_present(test.output_matrix().column(1), p.mean);
    };
    const Model model = train(rows.view());
    CHECK(rmse(model.predict(test.x()).outputs[1]) <
          0.95 * rmse(train(alone.x(), columns_of(alone.output_matrix().column(1))).predict(test.x())));
    std::stringstream file;
    save(file, model);
    CHECK(error(load_model(file).predict(test.x()).outputs[1].mean, model.predict(test.x()).outputs[1].mean) <
          1e-9);
  }
}

}  // namespace
}  // namespace tapegp::testing
