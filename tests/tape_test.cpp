#include "support.hpp"

namespace tapegp::testing {
namespace {

TEST_SUITE("tape") {
  TEST_CASE("element-wise functions give the values of the standard library") {
    const Parameters none(backend());
    Tape tape(none);
    const Numbers points{-800, -30, -2.5, -1e-9, 0, 0.3, 1, 4, 30, 100, 800};
    const auto compare = [&](Var (*op)(Var), double (*expected)(double), std::span<const double> at) {
      const Numbers actual = op(tape.constant(row_major(at, 1))).read();
      for (std::size_t i = 0; i < at.size(); ++i)
        CHECK_NEAR(actual[i], expected(at[i]), 1e-14 * std::abs(expected(at[i])));
    };
    compare(exp, [](double x) { return std::exp(x); }, std::span(points).first(10));
    compare(log, [](double x) { return std::log(x); }, std::span(points).last(6));
    compare(sqrt, [](double x) { return std::sqrt(x); }, std::span(points).last(7));
    compare(sin, [](double x) { return std::sin(x); }, points);
    compare(cos, [](double x) { return std::cos(x); }, points);
    compare(tanh, [](double x) { return std::tanh(x); }, points);
    compare(abs, [](double x) { return std::abs(x); }, points);
    compare(relu, [](double x) { return std::max(x, 0.0); }, points);
    compare(sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, points);
    compare(silu, [](double x) { return x / (1 + std::exp(-x)); }, points);
    compare(asinh, [](double x) { return std::asinh(x); }, points);
    compare(softplus, [](double x) { return x > 700 ? x : std::log1p(std::exp(x)); }, points);
  }

  TEST_CASE("the functions of likelihoods are right in their tails too") {
    const Parameters none(backend());
    Tape tape(none);
    const auto column = [&](const Numbers& values) { return tape.constant(row_major(values, 1)); };
    const auto slopes = [&](Var (*op)(Var), const Numbers& at) {
      Tape own(none);
      const Var x = own.variable(own.constant(row_major(at, 1)).value());
      own.backward(sum(op(x)));
      return own.gradient_of(x).read();
    };
    const auto near = [](const Numbers& actual, const Numbers& expected) {
      return std::ranges::equal(actual, expected,
                                [](double a, double b) { return std::abs(a - b) <= 1e-12 * std::abs(b); });
    };
    // From SciPy.
    CHECK(near(lgamma(column({-1.5, 0.001, 0.5, 100})).read(),
               {0.860047015376481, 6.907178885383853, 0.5723649429247, 359.1342053695754}));
    CHECK(near(slopes(lgamma, {-1.5, 0.001, 1, 100}),
               {0.7031566406452434, -1000.5755719318103, -0.5772156649015329, 4.600161852738088}));
    CHECK(near(erf(column({-2, 0.1})).read(), {-0.9953222650189527, 0.1124629160182849}));
    CHECK(near(log_normal_cdf(column({-1000, -31, -29, 0, 9})).read(),
               {-500007.8266948122, -484.8539636271794, -424.78741990973026, -0.6931471805599453,
                -1.1285884059538324e-19}));
    CHECK(near(slopes(log_normal_cdf, {-1000, -31, -29, 0, 9}),
               {1000.0009999979998, 31.032191276777727, 29.034401237736326, 0.7978845608028654,
                1.0279773571668915e-18}));

    const Var x = column({1000, 0, 0}) + log(tape.constant(row_major(Numbers{1, 1, 0, 0, 1, 0}, 2)));
    CHECK(logsumexp(x, Per::row).read() == Numbers{1000 + std::log(2), -HUGE_VAL, 0});
    CHECK(near(softmax(column({-800, -800 + std::log(3)}), Per::all).read(), {0.25, 0.75}));
    CHECK(where(column({1, 0, -1}), 5, column({6, 7, 8})).read() == Numbers{5, 7, 8});
    CHECK(clamp(column({-3, 0.5, 3}), 0, 1).read() == Numbers{0, 0.5, 1});
    CHECK(std::isnan(maximum(0, sqrt(column({-1}))).item()));
    CHECK(pow(column({-2, 0, 3}), 2).read() == Numbers{4, 0, 9});
    CHECK(cumsum(column({1, 2, 3, 4, 5})).read() == Numbers{1, 3, 6, 10, 15});
    CHECK(sum(reshape(column({1, 2, 3, 4, 5, 6}), {1, 2, 3}), Per::entry).read() == Numbers{9, 12});
    CHECK_FAILS(InputError, "cannot be reshaped", reshape(x, {4, 2}));
  }

  TEST_CASE("rearranging and reducing") {
    const Parameters none(backend());
    Tape tape(none);
    const Var x = tape.constant(row_major(Numbers{1, 2, 3, 4, 5, 6}, 2));
    CHECK(transpose(x).read() == Numbers{1, 2, 3, 4, 5, 6});
    CHECK(tril(x).read() == Numbers{1, 3, 5, 0, 4, 6});
    CHECK(diagonal(block(x, 1, 0, 2, 2)).read() == Numbers{3, 6});
    CHECK(stacked(x, sum(x)).read() == Numbers{1, 3, 5, 21, 2, 4, 6, 0});
    CHECK(side_by_side(sum(x), block(x, 0, 0, 2, 1)).read() == Numbers{21, 0, 1, 3});
    CHECK(sum(x, Per::row).read() == Numbers{3, 7, 11});
    CHECK(error(mean(x, Per::column).read(), Numbers{3, 4}) < 1e-15);
    CHECK(sum_of_squares(x).item() == 91);
    CHECK(gather(x, row_indices(tape.arena(), std::vector<Index>{2, 0, 1, 1}, 2)).read() ==
          Numbers{5, 1, 6, 2, 3, 3, 4, 4});
  }

  TEST_CASE("a temporary is factorised in place, and a named value is left alone") {
    const Parameters none(backend());
    Tape tape(none);
    const Var x = tape.constant(row_major(Numbers{2, 0, 1, 1}, 2));
    Var k = matmul(x, transpose(x));
    CHECK(cholesky(k).matrix.read() == Numbers{2, 1, 0, 1});
    CHECK(k.read() == Numbers{4, 2, 2, 2});

    k = matmul(x, transpose(x));
    cholesky(Var(k));
    CHECK_FAILS(InputError, "consumed", k.read());
  }

  TEST_CASE("two tapes coexist") {
    Parameters first(backend());
    Parameters second(backend());
    const Parameter a = first.add("a", 3);
    const Parameter b = second.add("b", 5);
    Tape one(first);
    Tape other(second);
    const Var x = square(one(a));
    const Var y = square(other(b));
    one.backward(x);
    other.backward(y);
    CHECK(first.get_gradient(a) == Numbers{6});
    CHECK(second.get_gradient(b) == Numbers{10});
    CHECK_FAILS(InputError, "different tapes", x + y);
  }

  TEST_CASE("misuse gets an error that names the cause") {
    Parameters parameters(backend());
    parameters.add("weight", 1);
    CHECK_FAILS(InputError, "two parameters", parameters.add("weight", 2));
    CHECK_FAILS(OptionError, "the names are: weight", parameters.find("height"));
    Tape tape(parameters);
    const Var wide = tape.constant(1, {2, 3});
    const Var tall = tape.constant(1, {3, 2});
    CHECK_FAILS(InputError, "2 x 3 and 3 x 2", wide + tall);
    CHECK_FAILS(InputError, "before it was given a value", wide * Var());
    CHECK_FAILS(InputError, "other Parameters", tape(Parameters(backend()).add("foreign", 1)));
    CHECK_FAILS(InputError, "cannot be multiplied", matmul(wide, wide));
    CHECK_FAILS(InputError, "square", cholesky(wide));
    CHECK_FAILS(InputError, "square", solve(tall, lower(wide)));
    CHECK_FAILS(InputError, "does not lie within", block(wide, 1, 1, 2, 2));
    CHECK_FAILS(InputError, "row 2", gather(wide, row_indices(tape.arena(), std::vector<Index>{2})));
    CHECK_FAILS(InputError, "same columns", covariance(Profile::rbf, sum(wide), sum(wide), wide, tall));
    CHECK_FAILS(InputError, "2 residuals", gaussian_log_density(matmul(wide, tall), 1, tall));
    CHECK_FAILS(OptionError, "dropout rate", dropout(wide, 1));
    CHECK_FAILS(InputError, "single number", tape.backward(wide));
    tape.backward(sum(wide));
    CHECK_FAILS(InputError, "once a step", tape.backward(sum(wide)));
    CHECK_FAILS(NumericalError, "not positive definite", log_determinant(cholesky(tape.constant(-1))).item());
    tape.restart();
    CHECK_FAILS(InputError, "rewound", wide.read());
    CHECK(tape.constant(2).item() == 2);
  }

  TEST_CASE("SGD and Adam take their textbook steps, at each parameter's pace") {
    for (const auto method : {Optimiser::Rule::sgd, Optimiser::Rule::adam}) {
      Parameters parameters(backend());
      const Parameter x = parameters.add("x", 1, {.pace = 2});
      Optimiser optimiser(parameters, method, 0.05);
      Tape tape(parameters);
      double expected = 1;
      double m = 0;
      double v = 0;
      for (int t = 1; t <= 20; ++t) {
        tape.rewind();
        tape.backward(square(tape(x)));
        optimiser.save();
        optimiser.update();
        optimiser.restore();
        optimiser.update();
        const double g = 2 * expected;
        m = 0.9 * m + 0.1 * g;
        v = 0.999 * v + 0.001 * g * g;
        const double adam = m / (1 - std::pow(0.9, t)) / (std::sqrt(v / (1 - std::pow(0.999, t))) + 1e-8);
        expected -= 0.1 * (method == Optimiser::Rule::adam ? adam : g);
      }
      CHECK_NEAR(parameters.get(x)[0], expected, 1e-12);
    }
  }
}

}  // namespace
}  // namespace tapegp::testing
