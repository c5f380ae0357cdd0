// The numerical gradient-check suite, and the other checks that the op cases serve.
#include "op_cases.hpp"
#include "support.hpp"

namespace tapegp::testing {
namespace {

/// The op's result, then the gradient of its loss.
std::pair<Numbers, Numbers> forward_and_backward(const OpRun& run) {
  Tape tape(run.parameters);
  const Numbers result = run.result(tape).read();
  tape.rewind();
  tape.backward(run.loss(tape));
  return {result, read(tape.backend(), run.parameters.gradients())};
}

void check_agreement(const OpRun& actual, const OpRun& expected, double tolerance) {
  const auto [result, gradient] = forward_and_backward(actual);
  const auto [expected_result, expected_gradient] = forward_and_backward(expected);
  CHECK(error(result, expected_result) <= tolerance);
  CHECK(error(gradient, expected_gradient) <= tolerance);
}

/// x³, with an adjoint that is right only if `slope` is 3.
Var cube(Var x, double slope) {
  Tape& tape = x.tape();
  const Tensor squared = tape.map(x.shape(), Formula::square, {x.value()});
  return tape.record(
      tape.map(x.shape(), Formula::multiply, {squared, x.value()}), {x}, [=, &tape](const Tensor& g) {
        x.add_gradient(Formula::multiply, {g, tape.map(x.shape(), Formula::multiply, {squared, slope})});
      });
}

TEST_SUITE("gradients") {
  TEST_CASE("every op's adjoint matches central differences") {
    for (const OpCase& definition : op_cases()) {
      for (const Shape size : {Shape{1, 1, 1}, {5, 3, 1}, {1, 4, 2}, {3, 7, 3}}) {
        OpRun run(definition, size, backend(), DType::f64);
        const GradientCheck check =
            check_gradient(run.parameters, [&](Tape& tape) { return run.loss(tape); });
        CHECK_MESSAGE(check.passed, definition.name, " on ", size.rows, " x ", size.cols, " x ", size.batch,
                      ": input ", check.worst_entry, " is off by ", check.worst_error);
      }
    }
  }

  TEST_CASE(
      "at sizes that tile, recurse and thread, every adjoint matches a difference along a random direction") {
    for (const OpCase& definition : op_cases()) {
      OpRun run(definition, {201, 135, 1}, backend(), DType::f64);
      const Numbers gradient = forward_and_backward(run).second;
      const Numbers start = read(backend(), run.parameters.values());
      const Numbers direction = normals(std::ssize(start));
      const auto loss_at = [&](double step) {
        Numbers moved = start;
        for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += step * direction[i];
        write(backend(), run.parameters.values(), moved);
        Tape tape(run.parameters);
        tape.restart(1);
        return run.loss(tape).item();
      };
      double slope = 0;
      double norm = 0;
      for (std::size_t i = 0; i < start.size(); ++i)
        slope += gradient[i] * direction[i], norm = std::hypot(norm, gradient[i]);
      CHECK_MESSAGE(std::abs((loss_at(1e-7) - loss_at(-1e-7)) / 2e-7 - slope) <= 1e-6 * norm,
                    definition.name);
    }
  }

  TEST_CASE("every op agrees with the one-thread f64 CPU backend") {
    for (const OpCase& definition : op_cases()) {
      for (const Shape size : {Shape{33, 31, 2}, {4, 3, 70}, {260, 129, 1}}) {
        INFO(definition.name, " on ", size.rows, " rows");
        const OpRun reference(definition, size, open_backend(Device::cpu, 1), DType::f64);
        check_agreement({definition, size, open_backend(device(), 3), DType::f64}, reference, 1e-12);
        check_agreement({definition, size, backend(), DType::f32}, reference, 1e-4);
      }
    }
  }

  TEST_CASE("each fused op equals its unfused composition") {
    for (const OpCase& definition : op_cases()) {
      if (!definition.unfused) continue;
      for (const Shape size : {Shape{1, 5, 1}, {7, 5, 3}, {150, 67, 1}}) {
        INFO(definition.name, " on ", size.rows, " rows");
        OpRun composed(definition, size, backend(), DType::f64);
        composed.op = definition.unfused;
        check_agreement({definition, size, backend(), DType::f64}, composed, 1e-11);
      }
    }
  }

  TEST_CASE("all four objectives match central differences, whole and on a batch") {
    const Dataset data = smooth_data(13, 3);
    for (const ModelKind kind : all_models) {
      ModelOptions options = quick(kind);
      options.inducing = 5;
      Regressor regressor({data.x(), data.y}, options);
      const Objective objective = regressor.objective();
      minimise(regressor.parameters(), objective,
               {.epochs = 5});  // away from q(u) = prior, where terms vanish
      Arena arena(backend());
      const RowIndices some = row_indices(arena, std::vector<Index>{11, 0, 7, 3, 4});
      for (const std::optional<RowIndices>& rows : {std::optional<RowIndices>(), std::optional(some)}) {
        const GradientCheck check = check_gradient(regressor.parameters(), [&](Tape& tape) {
          return objective.loss({tape, rows, objective.jitter});
        });
        CHECK_MESSAGE(check.passed, name_of(kind), ": ", check.worst_entry, " is off by ", check.worst_error);
      }
    }
  }

  TEST_CASE("a wrong adjoint fails the check, which names the entry") {
    Parameters parameters(backend());
    const Parameter right = parameters.add("right", 0.7);
    const Parameter x = parameters.add("x", {3}, Numbers{0, 1.5, 0});
    const auto check_with = [&](double slope) {
      return check_gradient(parameters,
                            [&](Tape& tape) { return sum(cube(tape(x), slope)) + square(tape(right)); });
    };
    CHECK(check_with(3).passed);
    CHECK_FALSE(check_with(3.0001).passed);
    CHECK(check_with(2).worst_entry == "x[1]");
    CHECK_FALSE(check_with(std::nan("")).passed);
    CHECK(parameters.get(x) == Numbers{0, 1.5, 0});
  }

  TEST_CASE("a right gradient passes at an optimum, where it is tiny") {
    Parameters parameters(backend());
    const Parameter x = parameters.add("x", 0.3 + 1e-7);
    CHECK(check_gradient(parameters, [&](Tape& tape) { return square(tape(x) - 0.3) + 5; }).passed);
  }

  TEST_CASE("a rough kernel's gradient is right for nearly repeated points") {
    for (const auto& [dtype, gap] : {std::pair(DType::f64, 1e-15), {DType::f32, 1e-6}}) {
      Parameters parameters(backend(), dtype);
      const Parameter a = parameters.add("a", 3.3);
      const Parameter b = parameters.add("b", {3}, Numbers{3.3 + gap, 2.3, 2.8});
      Tape tape(parameters);
      tape.backward(sum(covariance(Profile::matern12, tape.constant(1), tape.constant(1), tape(a), tape(b))));
      CHECK_NEAR(parameters.get_gradient(a)[0], 1 - std::exp(-1) - std::exp(-0.5), 1e-5);
      CHECK(error(parameters.get_gradient(b), Numbers{-1, std::exp(-1), std::exp(-0.5)}) < 1e-5);
    }
  }

  TEST_CASE("gradients are finite at distance zero") {
    Parameters parameters(backend());
    const Parameter x = parameters.add("x", 0);
    const Parameter l = parameters.add("l", 1);
    const auto kernel_and_slopes = [&](Profile profile, double at) {
      parameters.set(x, {&at, 1});
      Tape tape(parameters);
      const Var k = covariance(profile, tape.constant(1), tape(l), tape(x), tape.constant(0));
      tape.backward(k);
      return Numbers{k.item(), parameters.get_gradient(x)[0], parameters.get_gradient(l)[0]};
    };
    CHECK(kernel_and_slopes(Profile::matern12, 0) == Numbers{1, 0, 0});
    CHECK(kernel_and_slopes(Profile::matern32, 0) == Numbers{1, 0, 0});
    CHECK(error(kernel_and_slopes(Profile::matern32, 1), Numbers{0.483358, -0.530764, 0.530764}) < 1e-6);

    const Numbers repeated{0, 0, 1, 1, 2};
    for (const ModelKind kind : {ModelKind::gp, ModelKind::svgp}) {  // the inducing points start on rows
      ModelOptions options = quick(kind);
      options.kernel = matern12();
      const Model model = train(row_major(repeated, 1), normals(5), options);
      CHECK_NOTHROW(require_finite(read(backend(), model.parameters().values()), "parameters"));
    }
  }
}

}  // namespace
}  // namespace tapegp::testing
