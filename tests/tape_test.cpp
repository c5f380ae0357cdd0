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
