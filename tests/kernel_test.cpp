#include <nlohmann/json.hpp>

#include <fstream>

#include "support.hpp"

namespace tapegp::testing {
namespace {

constexpr std::array expressions{
    "rbf(ard)",
    "matern12(ard)",
    "matern32",
    "matern52(columns=[3, 1], ard)",
    "rational_quadratic(ard)",
    "periodic",
    "periodic(ard, columns=[1, 2])",
    "linear(ard) + constant",
    "rbf + periodic(columns=1) * (matern32 + linear) + matern12(columns=[2, 3])"};

TEST_SUITE("kernels") {
  TEST_CASE("every kernel's matrix, likelihood and prediction agree with scikit-learn to 1e-8") {
    std::ifstream file("reference/sklearn.json");
    const nlohmann::json reference = nlohmann::json::parse(file);
    const Numbers x = reference.at("x");
    const Numbers y = reference.at("y");
    const Numbers known_noise = reference.at("known_noise");
    const Numbers queries = reference.at("queries");
    REQUIRE(reference.at("cases").size() == 12);
    for (const auto& c : reference.at("cases")) {
      const std::string expression = c.at("kernel");
      INFO(expression);
      const Model model = train({row_major(x, 3), y, known_noise},
                                {.model = ModelKind::gp,
                                 .kernel = parse_kernel(expression),
                                 .mean = Mean::zero,
                                 .parameters = {{"noise", {.value = reference.at("noise").get<Numbers>()}}},
                                 .standardise = {.inputs = c.at("standardise_inputs")},
                                 .training = {.epochs = 0},
                                 .device = device()});
      const auto agrees = [&](const Numbers& ours, const char* key) {
        CHECK_MESSAGE(error(ours, c.at(key).get<Numbers>()) < 1e-8, key);
      };
      agrees(model.predict_jointly(row_major(queries, 3), Given::nothing).latent_covariance, "matrix");
      agrees({model.marginal_likelihood().value}, "log_likelihood");
      agrees(model.predict(row_major(queries, 3)).mean, "mean");
      agrees(model.predict(row_major(queries, 3)).latent_sd, "latent_sd");
      agrees(model.predict_jointly(row_major(queries, 3)).latent_covariance, "covariance");
    }
  }

  TEST_CASE("every kernel, mean and activation passes the gradient check in every model, with known noise") {
    const Dataset data = smooth_data(9, 3);
    const Numbers known_noise{0, 0.1, 0.2, 0, 0.3, 0.1, 0.5, 0, 0.2};
    int turn = 0;
    for (const char* expression : expressions) {
      for (const ModelKind kind : all_models) {
        ModelOptions options = quick(kind);
        options.kernel = parse_kernel(expression);
        options.mean = static_cast<Mean>(turn % 3);
        options.mlp = {.widths = {4, 3}, .activation = static_cast<Activation>(turn++ / 4 % 4)};
        options.inducing = 3;
        Regressor regressor({data.x(), data.y, known_noise}, options);
        const Objective objective = regressor.objective();
        minimise(regressor.parameters(), objective, {.epochs = 5});
        const GradientCheck check = check_gradient(regressor.parameters(), [&](Tape& tape) {
          return objective.loss({.tape = tape, .jitter = 1e-3});
        });
        CHECK_MESSAGE(check.passed, std::string(expression), " in ", name_of(kind), ": ", check.worst_entry,
                      " is off by ", check.worst_error);
      }
    }
  }

  TEST_CASE("every kernel takes a batch, and its diagonal and triangle are those of its matrix") {
    for (const char* expression : expressions) {
      INFO(std::string(expression));
      Parameters parameters(backend());
      const auto kernel = parse_kernel(expression)(parameters, {std::vector<KernelInputs::Column>(3)});
      Tape tape(parameters);
      const Var points = standard_normal(tape, {7, 3, 2});
      const Var matrix = kernel->matrix(points, points);
      CHECK(matrix.shape() == Shape{7, 7, 2});
      CHECK(error(kernel->diagonal(points).read(), diagonal(matrix).read()) < 1e-13);
      CHECK(error(tril(kernel->gram(points)).read(), tril(matrix).read()) < 1e-13);
    }
  }

  TEST_CASE("a fit finds a period, a slope and the noise, and gives them in the data's units") {
    Dataset data{.columns = 2};
    Random random(1);
    for (int i = 0; i < 150; ++i) {
      const double day = data.inputs.emplace_back(1000 + 70 * random.uniform());
      const double dose = data.inputs.emplace_back(random.uniform() / 100);
      data.y.push_back(50 * std::sin(day * 2 * std::acos(-1) / 7) + 8000 * dose + 3 * random.normal());
    }
    ModelOptions options{.model = ModelKind::gp,
                         .kernel = on_columns({0}, periodic({.period = {7.05}})),
                         .mean = Mean::linear,
                         .device = device()};
    const Model model = train(data.x(), data.y, options);
    CHECK(model.summary().training.method == Method::lbfgs);
    CHECK_NEAR(model.parameters().get("periodic.period")[0], 7, 0.01);
    CHECK_NEAR(model.parameters().get("mean.slopes")[1], 8000, 300);
    CHECK_NEAR(model.parameters().get("noise")[0], 9, 3);
    CHECK_NEAR(
        model.marginal_likelihood().value,
        -150 * (model.summary().training.losses.back() + std::log(Scaler::of(row_major(data.y, 1)).scale)),
        1e-7);

    options.parameters = {{"noise", {.lower = 25}}, {"periodic.period", {.value = {7.01}, .frozen = true}}};
    const Model held = train(data.x(), data.y, options);
    CHECK_NEAR(held.parameters().get("noise")[0], 25, 1e-9);
    CHECK_NEAR(held.parameters().get("periodic.period")[0], 7.01, 1e-12);
  }

  TEST_CASE("a malformed expression is pointed at, with the choices") {
    const std::vector<std::string> names{"year", "price, usd"};
    const Dataset data = smooth_data(5);
    for (const auto& [expression, expected] :
         {std::pair("rbf + matern", "character 7: expected a kernel: rbf, matern12, matern32"),
          {"rbf + matern", "\n  rbf + matern\n        ^"},
          {"", "character 1: expected a kernel"},
          {"rbf +", "character 6: expected a kernel"},
          {"(rbf", "character 5: expected '+', '*' or ')'"},
          {"rbf rbf", "character 5: expected '+', '*' or the end"},
          {"rbf)", "character 4: expected '+', '*' or the end"},
          {"rbf(period=1)", "character 5: expected a setting of rbf: lengthscale, variance, ard, columns"},
          {"rbf(variance=-1)", "character 14: expected a number above 0"},
          {"rbf(variance=nan)", "character 14: expected a number above 0"},
          {"rbf(variance=1, variance=2)", "character 17: this is set twice"},
          {"rbf(lengthscale=[1, 2)", "character 22: expected ',' or ']'"},
          {"rbf(columns=[1, 3])",
           "character 17: expected an input's number from 1 to 2, or its name: year"}}) {
      const char* text = expression;
      CHECK_FAILS(
          OptionError, expected,
          Regressor({data.x(), data.y, {}, names}, {.model = ModelKind::gp, .kernel = parse_kernel(text)}));
    }
    CHECK_FAILS(OptionError, "at most 200", parse_kernel(std::string(100'000, '(')));
  }

  TEST_CASE("random text either parses or is refused") {
    const std::vector<std::string> pieces{"rbf",     "periodic", "(", ")",     "+",   "*",
                                          ",",       "=",        "[", "]",     " ",   "ard",
                                          "columns", "variance", "1", "1e999", "\xff"};
    Random random(1);
    int parsed = 0;
    for (int trial = 0; trial < 3000; ++trial) {
      std::string text;
      for (Index i = random.below(8); i >= 0; --i) text += pieces[random.below(std::ssize(pieces))];
      const std::string message = message_of<OptionError>([&] { parsed += parse_kernel(text) ? 1 : 0; });
      CHECK((message.ends_with('^') || message == "nothing was thrown"));
    }
    CHECK(parsed > 20);
  }

  TEST_CASE("a shared length's unit does not depend on constant columns, and a shared period is refused") {
    const Numbers x{0, 10, 20, 30, 7, 7, 7, 7};
    const Numbers y{1, 2, 4, 3};
    const ModelOptions options{.model = ModelKind::gp,
                               .kernel = periodic({.period = {25}}),
                               .training = {.epochs = 0},
                               .device = device()};
    const auto fitted = [&](MatrixView inputs) { return train(inputs, y, options).predict(inputs).mean; };
    CHECK(error(fitted(column_major(x, 2)), fitted(row_major(std::span(x).first(4), 1))) < 1e-12);
    CHECK_FAILS(OptionError, "choose one with columns=", fitted(row_major(x, 2)));
  }

  TEST_CASE("in a product, only one variance of a later factor is frozen") {
    Parameters parameters(backend());
    (rbf() * (matern32() + matern52()))(parameters, {{{}}});
    CHECK(parameters.entry(parameters.find("matern32.variance")).frozen);
    CHECK_FALSE(parameters.entry(parameters.find("matern52.variance")).frozen);
  }

  TEST_CASE("a kernel that does not fit the data is refused") {
    const Dataset data = smooth_data(10);
    const auto train_with = [&](const KernelRecipe& kernel, const std::string& name = "noise") {
      return train(
          data.x(), data.y,
          {.model = ModelKind::gp, .kernel = kernel, .parameters = {{name, {}}}, .device = device()});
    };
    CHECK_FAILS(OptionError, "indices 0 to 1", train_with(on_columns({2}, rbf())));
    CHECK_FAILS(OptionError, "add ard", train_with(rbf({.lengthscale = {1, 2}})));
    CHECK_FAILS(OptionError, "has 2 entries, but 3",
                train_with(rbf({.lengthscale = {1, 2, 3}, .ard = true})));
    CHECK_FAILS(OptionError, "no parameter 'rbf.alpha'", train_with(rbf({.alpha = {1}})));
    CHECK_FAILS(OptionError, "rbf.variance rbf_2.lengthscale", train_with(rbf() + rbf(), "lengthscale"));
  }
}

}  // namespace
}  // namespace tapegp::testing
