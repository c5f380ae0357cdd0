// What every model must do.

#include <limits>
#include <thread>

#include "support.hpp"

extern "C" int omp_get_max_threads();
extern "C" void omp_set_num_threads(int);

namespace tapegp::testing {
namespace {

template <class Check>
void for_each_model(const Check& check) {
  for (const ModelKind kind : every_kind) {
    INFO(name_of(kind));
    check(quick(kind));
  }
}

TEST_SUITE("models") {
  TEST_CASE("each model learns a smooth function and its noise, in both precisions") {
    const Dataset data = smooth_data(200);
    const Dataset test = smooth_data(200, 2, 0.1, 2);
    for_each_model([&](ModelOptions options) {
      options.mlp = {.widths = {16, 16, 4}, .dropout = 0.02};
      options.inducing = options.local.neighbours = 16;
      options.training = {.epochs = 200, .batch_size = 25};
      for (const DType dtype : {DType::f64, DType::f32}) {
        options.dtype = dtype;
        const Model model = train(data.x(), data.y, options);
        const Prediction p = model.predict(test.x());
        CHECK(measure(test.y, p.mean, p.sd, gaussian_intervals(p.mean, p.sd, 0.1), 0.1).r2.value_or(0) >
              0.93);
        CHECK_NEAR(model.summary().noise_sd, 0.125, 0.075);
        if (options.model != ModelKind::automatic)
          CHECK_NEAR(p.sd[0], std::hypot(p.latent_sd[0], model.summary().noise_sd), 1e-12);
      }
    });
  }

  TEST_CASE("a query has one answer: repeated, alone, in a crowd, in either layout, from any thread") {
    const Dataset data = smooth_data(60);
    const Dataset queries = smooth_data(9000, 2, 0, 2);
    for_each_model([&](const ModelOptions& options) {
      const Model model = train(data.x(), data.y, options);
      const Prediction crowd = model.predict(queries.x());
      CHECK(model.predict(column_major(columns_of(queries.x()), 2)).mean == crowd.mean);
      const Prediction alone = model.predict(queries.x().row_range(8999, 1));
      CHECK(error(Numbers{alone.mean[0], alone.sd[0]}, Numbers{crowd.mean[8999], crowd.sd[8999]}) < 1e-10);
      for (int i = 0; i < 100; ++i) CHECK(model.predict(queries.x().row_range(8999, 1)).mean == alone.mean);
      CHECK(model.predict(queries.x().row_range(0, 0)).mean.empty());

      std::vector<Prediction> results(4);
      {
        std::vector<std::jthread> callers;
        for (Prediction& result : results) callers.emplace_back([&] { result = model.predict(queries.x()); });
      }
      for (const Prediction& result : results) CHECK(result.sd == crowd.sd);
    });
  }

  TEST_CASE("a seed fixes every bit, and a new fit leaves an old one alone") {
    const Dataset data = smooth_data(300);
    for_each_model([&](ModelOptions options) {
      options.training = {.epochs = 2, .batch_size = options.model == ModelKind::local_gp ? 0 : 200};
      const auto bits = [&](const Model& model) { return read(backend(), model.parameters().values()); };
      const Model first = train(data.x(), data.y, options);
      const Numbers before = first.predict(data.x()).mean;
      CHECK(bits(train(data.x(), data.y, options)) == bits(first));
      options.seed = 43;
      const Model second = train(data.x(), data.y, options);
      CHECK(second.predict(data.x()).mean != before);
      CHECK(first.predict(data.x()).mean == before);
    });
  }

  TEST_CASE("the data's units do not matter") {
    const Dataset data = smooth_data(40);
    for_each_model([&](const ModelOptions& options) {
      const Prediction plain = train(data.x(), data.y, options).predict(data.x());
      for (const double unit : {0x1p-700, 0x1p700}) {
        Dataset scaled = data;
        for (double& value : scaled.inputs) value /= unit;
        for (double& value : scaled.y) value *= unit;
        const Prediction p = train(scaled.x(), scaled.y, options).predict(scaled.x());
        CHECK(error(Numbers{p.mean[3] / unit, p.sd[3] / unit}, Numbers{plain.mean[3], plain.sd[3]}) < 1e-9);
      }
    });
  }

  TEST_CASE("a constant column is reported and ignored") {
    Dataset data = smooth_data(40, 3);
    for (Index i = 0; i < 40; ++i) data.inputs[3 * i + 2] = 0.1;
    for_each_model([&](const ModelOptions& options) {
      const Model model = train(data.x(), data.y, options);
      CHECK(model.summary().unused_columns == std::vector<Index>{2});
      CHECK(model.predict(row_major(Numbers{1, 1, 0.2}, 3)).mean ==
            model.predict(row_major(Numbers{1, 1, 0.1}, 3)).mean);
      CHECK(model.predict(row_major(Numbers{1, 1, 0.1, 1, 1, 0.2, 9, 1, 0.1}, 3)).far ==
            std::vector<std::uint8_t>{0, 1, 1});
      if (model.abilities().exact)
        CHECK_FAILS(InputError, "column 3 was constant",
                    model.with_rows({row_major(Numbers{1, 1, 0.2}, 3), Numbers{1}}));
    });
  }

  TEST_CASE("degenerate data and far queries give finite answers") {
    const Dataset data = smooth_data(30);
    const Numbers far{1e300, -1e300, 1e30, 0};
    for_each_model([&](ModelOptions options) {
      for (const DType dtype : {DType::f64, DType::f32}) {
        options.dtype = dtype;
        CHECK(error(train(data.x(), Numbers(30, 7), options).predict(data.x()).mean, Numbers(30, 7)) < 0.01);
        CHECK(train(row_major(Numbers(60, 1), 2), data.y, options).predict(data.x()).sd[0] > 0);
        CHECK(train(data.x().row_range(0, 1), Numbers{1}, options).predict(data.x()).sd[0] > 0);
        CHECK(train(data.x(), data.y, options).predict(row_major(far, 2)).latent_sd[0] > 0.1);
      }
    });
  }

  TEST_CASE("an exact GP trains on batches only when it is large, or told to") {
    const auto batch_size = [](Index rows, std::optional<Index> asked) {
      const Dataset data = smooth_data(rows);
      ModelOptions options = quick(ModelKind::ne_gp);
      options.training = {.epochs = 0, .batch_size = asked};
      return train(data.x(), data.y, options).summary().training.batch_size;
    };
    CHECK(batch_size(300, {}) == 300);
    CHECK(batch_size(300, 64) == 64);
    CHECK(batch_size(1025, {}) == 256);
    CHECK(batch_size(1025, 0) == 1025);
  }

  TEST_CASE("a kernel whose result has the wrong shape is refused") {
    struct Sideways : Kernel {
      [[nodiscard]] Var matrix(Var a, Var b) const override { return matmul(a, transpose(b)); }
      [[nodiscard]] Var diagonal(Var a) const override { return transpose(sum_of_squares(a, Per::row)); }
    };
    const Dataset data = smooth_data(20);
    for_each_model([&](ModelOptions options) {
      options.kernel = [](Parameters&, const KernelInputs&) { return std::make_unique<Sideways>(); };
      CHECK_FAILS(InputError, "the kernel's diagonal() gave 1 x ", fit(data.x(), data.y, options));
    });
    struct Batched : Sideways {
      [[nodiscard]] Var matrix(Var a, Var b) const override {
        return Sideways::matrix(a, b) * a.tape().constant(1, {1, 1, 3});
      }
    };
    for_each_model([&](ModelOptions options) {
      options.kernel = [](Parameters&, const KernelInputs&) { return std::make_unique<Batched>(); };
      CHECK_FAILS(InputError, "in a batch of 3, where", fit(data.x(), data.y, options));
    });
  }

  TEST_CASE("the host program's OpenMP and floating-point settings stay as they were") {
    const int before = omp_get_max_threads();
    omp_set_num_threads(5);
    const Dataset data = smooth_data(200);
    ModelOptions options = quick(ModelKind::ne_gp);
    options.threads = 2;
    (void)train(data.x(), data.y, options);
    CHECK(omp_get_max_threads() == 5);
    const volatile double least = std::numeric_limits<double>::min();
    CHECK(least / 4 * 4 == std::numeric_limits<double>::min());
    omp_set_num_threads(before);
  }

  TEST_CASE("bad input gets an error that names the cause") {
    const Dataset data = smooth_data(20);
    ModelOptions options = quick(ModelKind::ne_gp);
    const CalibratedModel model = fit(data.x(), data.y, options);
    for (const double bad : {std::nan(""), std::numeric_limits<double>::infinity()}) {
      Dataset spoilt = data;
      spoilt.inputs[7] = spoilt.y[5] = bad;
      CHECK_FAILS(InputError, "inputs: row 4, column 2", fit(spoilt.x(), data.y, options));
      CHECK_FAILS(InputError, "targets: row 6", train(data.x(), spoilt.y, options));
      CHECK_FAILS(InputError, "calibration targets: row 6",
                  CalibratedModel(model.model(), data.x(), spoilt.y));
      CHECK_FAILS(InputError, "queries: row 4, column 2", model.predict(spoilt.x()));
    }
    CHECK_FAILS(InputError, "20 rows, but there are 3 targets", fit(data.x(), Numbers(3), options));
    CHECK_FAILS(InputError, "2 input columns, but the queries have 4",
                model.predict(row_major(data.inputs, 4)));
    CHECK_FAILS(InputError, "within 20 rows", data.x().row_range(15, 6));
    CHECK_FAILS(InputError, "whole rows", row_major(data.inputs, 3));
    CHECK_FAILS(InputError, "too few", fit(data.x().row_range(0, 2), Numbers(2), options));
    CHECK_FAILS(InputError, "no training rows", train(data.x().row_range(0, 0), {}, options));
    for (const double alpha : {0.0, 1.0, -0.1, std::nan("")})
      CHECK_FAILS(OptionError, "alpha", model.predict(data.x(), {.alpha = alpha}));

    const auto train_with = [&](const auto& change) {
      ModelOptions changed = options;
      change(changed);
      return train(data.x(), data.y, changed);
    };
    CHECK_FAILS(OptionError, "epochs", train_with([](auto& o) { o.training.epochs = -1; }));
    CHECK_FAILS(OptionError, "batch size", train_with([](auto& o) { o.training.batch_size = -1; }));
    CHECK_FAILS(OptionError, "learning rate", train_with([](auto& o) { o.training.learning_rate = 0; }));
    CHECK_FAILS(OptionError, "inducing", train_with([](auto& o) { o.inducing = 0; }));
    CHECK_FAILS(OptionError, "noise", train_with([](auto& o) { o.parameters["noise"].value = {-1}; }));
    CHECK_FAILS(OptionError, "threads", train_with([](auto& o) { o.threads = -1; }));
    CHECK_FAILS(OptionError, "width", train_with([](auto& o) { o.mlp.widths = {4, 0}; }));

    options.standardise.target = false;
    CHECK_FAILS(InputError, "must be standardised", train(data.x(), Numbers(20, 1e40), options));

    const Numbers million(1'000'000, 1);
    CHECK_FAILS(DeviceError, "ne-gp on 1000000 rows needs 8000.",
                train(row_major(million, 1), million, options));
  }
}

}  // namespace
}  // namespace tapegp::testing
