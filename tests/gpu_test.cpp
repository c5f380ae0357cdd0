// CUDA against the CPU, and replay against running op by op. For a GPU, real or emulated.
#include "op_cases.hpp"
#include "support.hpp"

namespace tapegp::testing {
namespace {

TEST_SUITE("gpu" * doctest::skip()) {
  TEST_CASE("replay gives the bits of running op by op, as the learning rate changes") {
    const Dataset data = smooth_data(70);
    for (const ModelKind kind : all_models) {
      INFO(name_of(kind));
      const auto run = [&](bool replayable) {
        ModelOptions options = quick(kind);
        options.device = Device::cuda;
        Regressor regressor({data.x(), data.y}, options);
        Objective objective = regressor.objective();
        objective.replayable = replayable;
        const TrainingSummary summary =
            minimise(regressor.parameters(), objective, {.epochs = 21, .patience = 0, .batch_size = 16});
        CHECK_MESSAGE(summary.replayed == replayable, summary.replay_refusal);
        return std::pair(summary.losses,
                         read(regressor.parameters().backend(), regressor.parameters().values()));
      };
      CHECK(run(true) == run(false));
    }
  }

  TEST_CASE("a step that breaks its promise not to touch the host is not replayed") {
    Parameters parameters(open_backend(Device::cuda));
    const Parameter x = parameters.add("x", 0);
    double target = 0;
    const auto loss = [&](const Batch& batch) {
      return square(batch.tape(x) - batch.tape.constant(row_major({&target, 1}, 1)));
    };
    const auto move_target = [&](const Progress&) { return (target += 1) > 0; };
    const TrainingSummary summary = minimise(parameters, {.loss = loss, .replayable = true},
                                             {.epochs = 3, .learning_rate = 1e-12, .progress = move_target});
    CHECK_FALSE(summary.replayed);
    CHECK(summary.replay_refusal.find("to or from the host") != std::string::npos);
    CHECK(error(summary.losses, Numbers{0, 1, 4}) < 1e-9);
  }

  TEST_CASE("a short fit of every model agrees with the CPU's") {
    const Dataset data = smooth_data(300, 3);
    const Dataset queries = smooth_data(40, 3, 0, 2);
    for (const ModelKind kind : all_models) {
      for (const auto& [dtype, tolerance] : {std::pair(DType::f64, 1e-7), {DType::f32, 2e-3}}) {
        INFO(name_of(kind), " in ", size_of(dtype), " bytes");
        const auto run = [&](Device on) {
          return fit(data.x(), data.y,
                     {.model = kind,
                      .inducing = 32,
                      .training = {.epochs = 3, .batch_size = 100},
                      .device = on,
                      .dtype = dtype})
              .predict(queries.x());
        };
        const CalibratedPrediction gpu = run(Device::cuda);
        const CalibratedPrediction cpu = run(Device::cpu);
        CHECK(error(gpu.mean, cpu.mean) < tolerance);
        CHECK(error(gpu.upper, cpu.upper) < tolerance);
      }
    }
  }

  TEST_CASE("ops agree with the CPU, captured and replayed, at the sizes where CUDA changes its method") {
    const std::vector<std::pair<std::string, Shape>> runs{{"gaussian_log_density", {1025, 1, 1}},
                                                          {"gaussian_log_density", {2049, 1, 2}},
                                                          {"gaussian_log_density", {2, 1, 70'000}},
                                                          {"solve_right_upper", {33, 65, 2}},
                                                          {"times_lower", {33, 65, 2}},
                                                          {"times_lower", {2, 2, 70'000}},
                                                          {"lower_covariance_sum_matern12", {2100, 1, 1}},
                                                          {"covariance_rbf", {3, 2100, 2}},
                                                          {"add_row", {2100, 1025, 1}}};
    for (const auto& [name, size] : runs) {
      INFO(name, " on ", size.rows, " x ", size.cols, " x ", size.batch);
      const auto gradient = [&](Device on) {
        const OpRun run(*std::ranges::find(op_cases(), name, &OpCase::name), size, open_backend(on),
                        DType::f64);
        Tape tape(run.parameters);
        const auto step = [&] {
          tape.rewind();
          tape.backward(run.loss(tape));
        };
        step();
        const std::function<void()> replay = tape.backend().capture(step);
        CHECK(static_cast<bool>(replay) == (on == Device::cuda));
        replay ? replay() : step();
        return read(tape.backend(), run.parameters.gradients());
      };
      CHECK(error(gradient(Device::cuda), gradient(Device::cpu)) < 1e-11);
    }
  }

  TEST_CASE("device memory stays flat from fit to fit") {
    const Dataset data = smooth_data(100);
    std::vector<Index> available;
    for (int i = 0; i < 20; ++i) {
      (void)train(
          data.x(), data.y,
          {.model = ModelKind::ne_svgp, .inducing = 16, .training = {.epochs = 2}, .device = Device::cuda})
          .predict(data.x());
      available.push_back(open_backend(Device::cuda).available_bytes());
    }
    CHECK(available.back() >= available[1] - 2'200'000);  // the driver's own use moves in pages of 2 MiB
  }
}

}  // namespace
}  // namespace tapegp::testing
